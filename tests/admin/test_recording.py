"""Topics, sessions and the overview."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from apps.audit.admin.overview import scale
from apps.audit.admin.site import site
from apps.core.errors import Forbidden
from apps.recording.access import readable_sessions
from apps.recording.models import Session, Topic
from apps.recording.services import oversight
from apps.tokens.models import Token
from tests.admin.visits import act, listed, reference
from tests.people import Api, dialogue

TOPICS, SESSIONS = site.pages_of(Topic), site.pages_of(Session)

pytestmark = pytest.mark.usefixtures("in_scope")


def url_of(agent, admin, page="change"):
    return f"{SESSIONS.url}{reference(Session, agent.session_id, admin)}/{page}/"


@pytest.mark.parametrize("how", ["stop sharing", "trash topic", "trash session", "move", "remove"])
def test_a_session_is_read_for_just_as_long_as_it_is_shared(how, owner, admin, shared):
    def readings():
        page = admin.browser.get(url_of(shared, admin)).text
        return {
            *(text in page for text in ("Céladon", "Cone ten.", shared.session_id)),
            listed(admin.browser, SESSIONS, q="CÉLA") == ["Céladon"],
            listed(admin.browser, SESSIONS, sharing="private") == [],
            readable_sessions(admin.actor).exists(),
        }

    assert readings() == {True}
    {
        "stop sharing": lambda: act(admin.browser, TOPICS, "stop_sharing", shared.topic_id),
        "trash topic": lambda: owner.post(f"/topics/{shared.topic_id}/archive"),
        "trash session": lambda: owner.post(f"{shared.admin_path}/archive"),
        "move": lambda: owner.patch(shared.admin_path, {"topic_id": None}),
        "remove": lambda: owner.set(removed_at=timezone.now()),
    }[how]()
    assert readings() == {False}


def test_a_public_link_finds_its_session_which_can_then_be_closed(owner, admin, agent, shared):
    owner.patch(agent.admin_path, {"public": True})
    public = f"/public/sessions/{agent.session_id}"
    assert Api().get(public).status == 200
    found = listed(admin.browser, SESSIONS, q=f"https://retinue.example/s/{agent.session_id}#m3")
    assert found == listed(admin.browser, SESSIONS, sharing="public") != []
    assert listed(admin.browser, SESSIONS, q=agent.session_id[:-1]) == []
    act(admin.browser, SESSIONS, "close_public_link", reference(Session, agent.session_id, admin))
    assert Api().get(public).status == 404


def test_a_private_session_is_found_by_its_tag_and_an_unused_one_sorts_as_oldest(
    admin, agent, shared
):
    label = f"Session #{agent.session_id.split('_')[1][-5:]}"
    assert listed(admin.browser, SESSIONS, q=label) == [label]
    assert listed(admin.browser, SESSIONS, o="-6") == ["Céladon", label]
    assert listed(admin.browser, SESSIONS, o="6") == [label, "Céladon"]


def test_oversight_is_for_admins(colleague, shared):
    with pytest.raises(Forbidden):
        oversight.stop_sharing(colleague.actor, shared.topic_id)
    with pytest.raises(Forbidden):
        oversight.close_public_link(colleague.actor, shared.session_id)


def test_a_sessions_page_has_its_latest_messages_and_its_history_is_paged(admin, shared):
    shared.ingest({"messages": dialogue(*(f"Turn {n}" for n in range(30)))})
    for number in range(50):
        shared.say(f"Turn {30 + number}")
    latest = admin.browser.get(url_of(shared, admin)).context["latest"]
    assert [message["text"] for message in latest] == [f"Turn {n}" for n in range(60, 80)]
    first = admin.browser.get(url_of(shared, admin, "history")).context
    rest = admin.browser.get(url_of(shared, admin, "history"), {"cursor": first["older"]}).context
    assert {entry.who.split(" #")[0] for entry in first["entries"]} == {"An agent of owner"}
    assert (len(first["entries"]), rest["older"]) == (50, None)
    assert rest["entries"][-1].what == "Session created"


def test_a_page_past_the_end_is_the_last(owner, admin, monkeypatch):
    monkeypatch.setattr(TOPICS, "list_per_page", 2)
    oldest, *_ = sorted(owner.new_topic() for _ in range(3))
    assert listed(admin.browser, TOPICS, p=9) == [f"Private topic #{oldest[-4:]}"]


def test_the_overview_counts_only_this_organisation(owner, admin, outsider, agent, shared):
    outsider.new_session().say("Elsewhere")
    agent.say("One", "Two", "Three")
    Session.objects.filter(pk=agent.session_id).update(created_at=timezone.now() - timedelta(2))
    parts = {part.title: part for part in admin.browser.get("/admin/").context["parts"]}
    figures = [parts[title].value for title in ("Members", "Active tokens", "Sessions", "Messages")]
    assert figures == [2, 4, 2, 5]
    assert [bar.value for bar in parts["Sessions started"].bars] == [0] * 27 + [1, 0, 1]
    by_day = parts["Messages, by their session's first day"].bars[-3:]
    assert [(bar.value, bar.share) for bar in by_day] == [(3, 75), (0, 0), (2, 50)]
    assert [bar.value for bar in parts["Messages by person"].bars] == [5]


@given(st.integers(0, 10**12))
def test_a_charts_scale_holds_its_bars_and_is_at_least_half_used(highest):
    assert highest <= scale(highest) <= max(2 * highest, 1)


def test_sqlite_reads_messages_and_events_only_through_a_narrow_index(owner, admin, shared):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL scans tables as small as a test's")
    urls = ["/admin/", *(pages.url for pages in site.sections())]
    urls.remove("/admin/audit/log/")  # It lists events, and reads one page of their index.
    urls += [url_of(shared, admin), url_of(shared, admin, "history")]
    urls += [f"{TOPICS.url}{shared.topic_id}/history/"]
    urls += [f"{site.pages_of(Token).url}{shared.token_id}/history/"]
    statements = []

    def note(execute, sql, parameters, *rest):
        statements.append((sql, parameters))
        return execute(sql, parameters, *rest)

    browser = admin.browser
    with connection.execute_wrapper(note):
        assert {browser.get(url).status_code for url in urls} == {200}
    with connection.cursor() as cursor:
        steps = [
            step[-1]
            for sql, parameters in statements
            for step in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", parameters).fetchall()
            if "audit_event" in step[-1] or "recording_message" in step[-1]
        ]
    narrow = ("(session_id=?", "(subject_id=?", "created_at>? AND created_at<?")
    assert len(steps) == 4
    assert [step for step in steps if not any(it in step for it in narrow)] == []
