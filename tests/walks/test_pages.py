"""Rules that hold for every page of a signed-in person, so that a new one is covered unasked."""

import pytest
from django.test import Client

from tests.database import dump
from tests.people import Person
from tests.walks.world import ROUTES, fill, names, table, url_patterns

PAGES = [
    pytest.param(method, path, entry.name, id=f"{method}-{entry.name}")
    for path, entry in url_patterns()
    for method in getattr(entry.callback, "methods", ())
]
each_page = pytest.mark.parametrize(("method", "path", "name"), PAGES)


def request_for(method, path, name, ids):
    form = table("FORMS").get(name, {}) if method == "POST" else {}
    query = table("QUERIES").get(name, "").format(**ids)
    return fill(path, ids) + (f"?{query}" if query else ""), form(ids) if callable(form) else form


def send(client, method, request, **options):
    return getattr(client, method.lower())(*request, **options)


def test_every_page_is_a_person_page_or_is_listed():
    known = {route.path for route in ROUTES} | {page.values[1] for page in PAGES}
    others = tuple(names("OTHER_PAGES"))
    assert [p for p, _ in url_patterns() if p not in known and not p.startswith(others)] == []


@each_page
def test_only_the_owner_reaches_their_objects(
    method, path, name, world, colleague, admin, outsider
):
    request = request_for(method, path, name, world.ids)
    missing = request_for(method, path, name, dict.fromkeys(world.ids, "ses_0_missing"))
    for person in (colleague, admin, outsider):
        if person is admin and name in names("ADMINS_MAY"):
            continue
        browser, before = person.browser, dump()
        response = send(browser, method, request)
        assert world.private_text not in response.getvalue().decode()
        if request != missing:
            assert response.status_code == 404
            assert dump() == before
    assert send(world.person.browser, method, request).status_code < 400


@each_page
def test_it_needs_a_person_and_a_csrf_token(method, path, name, world):
    request = request_for(method, path, name, world.ids)
    stakeholder = Person("coach@example.org", "first", "member")
    stakeholder.set(role="stakeholder")
    browser, forged = stakeholder.browser, Client(enforce_csrf_checks=True)
    forged.force_login(world.person.member.user)
    before = dump()
    assert send(Client(), method, request).url.startswith("/login")
    # A portal page is for stakeholders, but not for this one.
    refusal = 404 if path.startswith("/portal/") else 403
    assert send(browser, method, request, follow=True).status_code == refusal
    if method == "POST":
        assert send(forged, method, request).status_code == 403
    assert dump() == before
