from datetime import timedelta

import time_machine

from apps.accounts import members
from apps.audit.admin.site import site
from apps.tenants.models import Organisation
from apps.transfers import idleness
from tests.transfers.importing import imported


def in_trash(person):
    idleness.trash_slice()
    return {it["title"] for it in person.get("/sessions")["sessions"] if it["archived"]}


def test_only_idle_sessions_move_and_only_where_it_is_set(owner, admin, outsider, in_scope):
    idle, written, read = (owner.new_session(title=it, expires_in="never") for it in "IWR")
    outsider.new_session()
    with time_machine.travel(timedelta(9)):
        written.say("Hello")
        read.messages()
        old = {"id": "ses_1", "title": "Imported", "createdAt": "2020-01-01T00:00:00Z"}
        imported(owner, {"export_version": "0.1", "sessions": [old]})
    with time_machine.travel(timedelta(11)):
        assert in_trash(owner) == set()
        members.update_organisation(admin.actor, idle_session_days=10)
        assert (in_trash(owner), in_trash(outsider)) == ({"I"}, set())
        assert "10 days without activity" in owner.browser.get("/trash").text
        owner.patch(idle.admin_path, {"archived": False})
        assert in_trash(owner) == set()
    with time_machine.travel(timedelta(20)):
        assert in_trash(owner) == {"W", "R", "Imported"}


def test_a_setting_that_would_move_sessions_is_confirmed_first(admin, agent, in_scope):
    url = next(it.url for it in site.sections() if it.model is Organisation)

    def save(days, **more):
        form = {"name": "First", "trash_retention_days": 30, "idle_session_days": days, **more}
        return admin.browser.post(url, form).text, Organisation.objects.get().idle_session_days

    with time_machine.travel(timedelta(10)):
        assert (save(0)[1], save(11)[1]) == (None, 11)
        page, days = save(9)
        assert ("This moves 1 session " in page, days) == (True, 11)
        assert (save(9, trash_after_9="on")[1], save("")[1]) == (9, None)
