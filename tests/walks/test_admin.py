"""Rules that hold for every page of the admin, so that a new one is covered unasked.

Beside what `world.py` lists, an app's `examples.py` may define:

- `populate_admin(world, admin)`: makes a row for each admin action to apply to.
- `ADMIN_FORMS`: by `<model>.<action>` or `<model>.add`, what its form takes.
"""

import re
from urllib.parse import urlencode

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection, transaction
from django.db.models import CharField, TextField
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.audit.admin.pages import Pages
from apps.audit.admin.site import site
from apps.audit.models import Event, Log
from apps.recording.models import Session, Topic
from apps.tenants.models import Organisation, User
from apps.tenants.scope import scope
from apps.tenants.scoped import ScopedModel
from apps.tokens.models import Token
from tests.admin.visits import act, rows_of
from tests.database import dump
from tests.people import Person
from tests.walks.world import EXAMPLES, World, table, url_patterns

SECTIONS = site.sections()
LISTS = [pages for pages in SECTIONS if pages.model not in (Organisation, Log)]
ACTIONS = [(pages, it) for pages in SECTIONS for it in pages.operations]


def furnish(world, admin):
    for module in EXAMPLES:
        if hasattr(module, "populate_admin"):
            module.populate_admin(world, admin)
    return world


@pytest.fixture
def world(world, admin):
    return furnish(world, admin)


def list_urls(pages, words):
    queries = [{}]
    if pages in LISTS:
        queries += [{"q": word} for word in words]
        queries += [
            {"o": f"{sign}{n}"} for sign in ("", "-") for n in range(len(pages.list_display) + 1)
        ]
        for it in pages.list_filter:
            queries += [{it.parameter_name: value} for value in getattr(it, "conditions", words)]
        yield from (f"{pages.url}autocomplete/?term={word}" for word in ("", *words))
    yield from (f"{pages.url}?{urlencode(query)}" for query in queries)
    if pages.add_form:
        yield f"{pages.url}add/"


def row_urls(pages, references):
    for reference in references:
        yield f"{pages.url}{reference}/history/"
        if pages in LISTS:
            yield f"{pages.url}{reference}/change/"


def filter_urls(pages, admin):
    """Its list, narrowed to each row of another."""
    for it in pages.list_filter:
        for reference in rows_of(site.pages_of(it.target), admin) if hasattr(it, "target") else ():
            yield f"{pages.url}?{it.parameter_name}={reference}"


def every_url(admin, words=("a",)):
    yield "/admin/"
    for pages in SECTIONS:
        yield from list_urls(pages, words)
        yield from filter_urls(pages, admin)
        yield from row_urls(pages, rows_of(pages, admin))


def read(client, url):
    response = client.get(url)
    assert response.status_code == 200, url
    return re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", response.text)


def target_of(pages, action, world):
    """A row that the action applies to, other than the admin's own membership."""
    rows = rows_of(pages, world.person).items()
    found = [it for it, row in rows if action.applies(row) and getattr(row, "role", "") != "admin"]
    assert found, f"No populate_admin makes a row for {action.name}"
    return found[0]


def form_of(pages, name):
    return table("ADMIN_FORMS").get(f"{pages.opts.model_name}.{name}", {})


def changes(world):
    """Each request that changes something, as a function of the client that sends it."""
    for pages, action in ACTIONS:
        arguments = (pages, action.name, target_of(pages, action, world))
        yield lambda client, a=arguments: act(client, *a, **form_of(*a[:2]))
    for pages in SECTIONS:
        if pages.add_form:
            yield lambda client, it=pages: client.post(f"{it.url}add/", form_of(it, "add"))
    settings = {"name": "Renamed", "trash_retention_days": 31}
    yield lambda client: client.post(site.pages_of(Organisation).url, settings)


def secrets_of(world):
    """Private text, logins' emails, credentials, and the ids that open unshared sessions."""
    with scope(world.person.organisation.id):
        return [
            world.private_text,
            *world.tokens.values(),
            *User.objects.values_list("email", flat=True),
            *Token.objects.values_list("digest", flat=True),
            *Session.objects.exclude(topic__shared=True).values_list("pk", flat=True),
        ]


def test_only_our_pages_are_served_and_each_is_of_a_tenants_table():
    assert all(isinstance(it, Pages) and issubclass(it.model, ScopedModel) for it in SECTIONS)
    assert site.check(None) == []
    own = ("/admin/login/", *(pages.url for pages in SECTIONS))
    paths = [path for path, _ in url_patterns() if path.startswith("/admin")]
    assert [path for path in paths if not path.startswith(own)] == ["/admin/"]


def test_an_admin_reads_every_page_and_meets_nothing_private(world, admin):
    User.objects.filter(pk=admin.member.user_id).update(is_superuser=True)  # It adds nothing.
    assert all(rows_of(pages, admin) for pages in SECTIONS)
    texts = [read(admin.browser, url) for url in every_url(admin)]
    for pages, action in ACTIONS:
        chosen = {"action": action.name, "_selected_action": list(rows_of(pages, admin))}
        asking = admin.browser.post(pages.url, chosen)
        assert 'name="confirmed"' in asking.text
        texts.append(asking.text)
    everything = "".join(texts)
    assert "Celadon" in everything
    assert [secret for secret in secrets_of(world) if secret in everything] == []
    assert not re.search(r"<script(?![^>]* src=)|<style| style=| on\w+=", everything)


def test_no_search_filter_or_order_depends_on_private_text(world, admin):
    words = [world.private_text, "aardvark"]
    urls = [url for pages in SECTIONS for url in list_urls(pages, words)]
    before = [read(admin.browser, url) for url in urls]
    with scope(admin.organisation.id):
        for model in (pages.model for pages in SECTIONS):
            for field in model._meta.concrete_fields:
                if isinstance(field, CharField | TextField) and not field.primary_key:
                    private = {f"{field.name}__contains": world.private_text}
                    if rows := model.objects.filter(**private):
                        rows.update(**{field.name: "aardvark"})
        assert Topic.objects.filter(title="aardvark", description="aardvark").exists()
    assert [
        url for url, text in zip(urls, before, strict=True) if read(admin.browser, url) != text
    ] == []


def test_a_list_takes_no_lookup_but_its_filters(admin):
    for pages in LISTS:
        names = {field.name for field in pages.model._meta.get_fields()} | {"label", "_to_field"}
        names -= {it.parameter_name for it in pages.list_filter}
        for name in (*names, *(f"{name}__startswith" for name in names), "user__email__gt"):
            response = admin.browser.get(pages.url, {name: "z"})
            assert (response.status_code, f"no filter `{name}`" in response.text) == (400, True)


def test_bad_input_is_never_a_server_error(world, admin):
    values = ["\x00", "a" * 251, "-" + "9" * 30, '" é%\\']
    for pages in LISTS:
        row = f"{pages.url}{next(iter(rows_of(pages, admin)))}/"
        places = [(pages.url, it.parameter_name) for it in pages.list_filter]
        places += [(pages.url, name) for name in "qop"]
        places += [(f"{pages.url}autocomplete/", "term"), (f"{row}history/", "cursor")]
        for value in values:
            for url, name in places:
                assert admin.browser.get(url, {name: value}).status_code in (200, 400)
            assert act(admin.browser, pages, value, value).status_code == 400
            for action in pages.operations:
                assert act(admin.browser, pages, action.name, value).status_code == 404


def test_another_organisations_admin_meets_none_of_it(world, admin, outsider):
    ours = {pages: rows_of(pages, admin) for pages in SECTIONS}
    urls = ["/admin/", *(url for pages in SECTIONS for url in list_urls(pages, ["a", "Celadon"]))]
    everything = "".join(read(outsider.browser, url) for url in urls)
    traces = [it for rows in ours.values() for key, row in rows.items() for it in (key, row.pk)]
    traces += [world.private_text, "owner #", "Glazes", "Helper"]
    assert [trace for trace in traces if trace in everything] == []
    for pages, rows in ours.items():
        for url in row_urls(pages, {*rows, *(row.pk for row in rows.values())}):
            assert outsider.browser.get(url).status_code == 404
        for url in filter_urls(pages, admin):
            assert "Nothing matches" in read(outsider.browser, url)
    before = dump()
    for pages, action in ACTIONS:
        reference, form = target_of(pages, action, world), form_of(pages, action.name)
        for name in (reference, ours[pages][reference].pk):
            assert act(outsider.browser, pages, action.name, name, **form).status_code == 404
    assert dump() == before


@pytest.mark.parametrize("who", ["member", "operator", "stakeholder", "removed admin", "nobody"])
def test_only_an_admin_enters(who, world, admin, colleague):
    client = Client() if who == "nobody" else colleague.browser
    if who == "operator":
        User.objects.filter(pk=colleague.member.user_id).update(is_superuser=True)
    elif who == "stakeholder":
        colleague.set(role="stakeholder")
    elif who == "removed admin":
        colleague.set(role="admin", removed_at=colleague.member.created_at)
    before = dump()
    responses = [client.get(url) for url in {url.split("?")[0] for url in every_url(admin)}]
    responses += [send(client) for send in changes(world)]
    answers = {(it.status_code, it.get("Location", "").split("?")[0]) for it in responses}
    assert answers == {(302, "/login") if who == "nobody" else (403, "")}
    assert dump() == before


def test_every_change_needs_a_csrf_token_and_is_audited(world, admin):
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(admin.member.user)
    with scope(admin.organisation.id):
        earlier = list(Event.objects.values_list("pk", flat=True))
    before = dump()
    for send in changes(world):
        assert send(forged).status_code == 403
        assert dump() == before
        with transaction.atomic():
            assert send(admin.browser).status_code in (200, 302)
            with scope(admin.organisation.id):
                actors = {it.actor_member_id for it in Event.objects.exclude(pk__in=earlier)}
            assert actors == {admin.member.id}
            assert not LogEntry.objects.exists()
            transaction.set_rollback(True)


def test_an_action_waits_for_its_confirmation(world, admin):
    before = dump()
    for pages, action in ACTIONS:
        chosen = {"action": action.name, "_selected_action": target_of(pages, action, world)}
        form = chosen | form_of(pages, action.name)
        assert admin.browser.post(pages.url, form).status_code == 200
        assert admin.browser.get(pages.url, form | {"confirmed": "1"}).status_code == 400
    assert dump() == before


def test_more_rows_cost_no_more_queries(world, admin):
    urls = ["/admin/", *(pages.url for pages in SECTIONS)]
    urls += [f"{pages.url}autocomplete/" for pages in LISTS]
    urls += [url for pages in SECTIONS for url in row_urls(pages, rows_of(pages, admin))]

    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            read(admin.browser, url)
        return len(captured)

    few = {url: queries(url) for url in urls}
    for number in range(2):
        furnish(World(Person(f"more{number}@example.org", "first", "member")), admin)
    assert {url: queries(url) for url in urls} == few
    assert max(few.values()) <= 14
