"""Every table is read after an erasure, so a new one is covered as soon as a world fills it."""

import re
from hashlib import sha256

import pytest
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from celery import Task, current_app
from django.contrib.sessions.models import Session as Browser
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from apps.accounts import invitations
from apps.audit import checking
from apps.audit.models import Event
from apps.erasure import cascade, running, stages
from apps.tenants.models import Member, User
from apps.tenants.scope import scope
from tests.database import dump, tables_holding
from tests.erasure.helpers import close, erase, waiting, work
from tests.mandates.helpers import budget, buy, grant, then
from tests.people import Api, Person
from tests.walks.test_models import SCOPED
from tests.walks.world import World

# Sealing and erasing change the log's head and queue. The revision only empties caches.
MOVES_ON = {"audit_log", "audit_pending", "constitutions_issuer", "sqlite_sequence"}
FTS5 = "search_keys_"
IDS = re.compile(r"[a-z]+_\d{13}_[0-9a-f]{32}")


def missing(before, after):
    """Rows that were changed or deleted."""
    tables = (it for it in before if it not in MOVES_ON and not it.startswith(FTS5))
    return {it: rows for it in tables if (rows := set(before[it]) - set(after[it]))}


def hanging_on(rows):
    """Their ids, and those of all that hangs on them."""
    ids = {it for it in rows.values_list("pk", flat=True) if isinstance(it, str)}
    for key in cascade.keys_to(rows.model) if rows.exists() else ():
        if key.model is not rows.model:
            ids |= hanging_on(key.model._base_manager.filter(**{f"{key.name}__in": rows}))
    return ids


def passes_its_check(organisation):
    with scope(organisation.id):
        return checking.check_batch().fault == ""


def live_a_life(person, admin):
    world, user = World(person), person.member.user
    Authenticator.objects.create(user=user, type="webauthn", data={"name": world.private_text})
    SocialAccount.objects.create(user=user, provider="oidc", uid=world.private_text)
    person.post("/topics", {"title": "Retried"}, **{"Idempotency-Key": "once"})
    Client().force_login(user)
    Client().post("/login", {"email": user.email, "password": "a wrong guess"})
    with scope(person.organisation.id):
        invitations.offer(admin.actor, email=user.email, role="member", base_url="")
    return world


@pytest.mark.parametrize("slice_seconds", [60, 0])
def test_nothing_of_the_person_is_left_and_others_keep_everything(
    slice_seconds, admin, colleague, outsider, monkeypatch
):
    monkeypatch.setattr(running, "SLICE_SECONDS", slice_seconds)
    neighbour = World(colleague)
    World(outsider)
    work()
    before = dump()
    person = Person("leaver@example.org", "first", "member")
    world = live_a_life(person, admin)
    # Building a world changes some of the organisation's rows.
    before = {table: set(rows) & set(before[table]) for table, rows in dump().items()}
    with scope(person.organisation.id):
        theirs = hanging_on(Member.objects.filter(pk=person.member.id)) | {person.member.user_id}
    assert len(tables_holding(world.private_text)) > 8
    assert len(theirs) > 40
    guesses = sha256(b"leaver@example.org").hexdigest()
    assert tables_holding(guesses) == {"core_cache"}

    assert erase(person).status_code == 302
    assert not tables_holding("leaver@example.org")
    slices = work()

    assert slices == 1 if slice_seconds else slices > 30
    assert not waiting()
    assert tables_holding(world.private_text) == set()
    after = dump()
    left = {
        it: found for it, rows in after.items() if (found := theirs & set(IDS.findall(str(rows))))
    }
    assert left == {it: {person.member.id} for it in ("audit_event", "erasure_erasure")}
    assert not [
        it for it in Browser.objects.all() if person.member.user_id in str(it.get_decoded())
    ]
    assert not tables_holding(guesses)
    assert not User.objects.filter(email__endswith=".invalid")
    assert missing(before, after) == {}
    assert passes_its_check(person.organisation)
    assert colleague.get(f"/search?q={neighbour.private_text}")["results"]
    for page in ("/admin/", "/admin/audit/log/", "/activity"):
        assert admin.browser.get(page).status_code == 200


def test_the_organisations_books_keep_their_sums_under_a_pseudonym(admin, owner, monkeypatch):
    monkeypatch.setattr(running, "SLICE_SECONDS", 0)
    monkeypatch.setattr("apps.mandates.services.erasing.BATCH_SIZE", 1)
    fund = budget(admin, per_period_limit="100")
    agent = grant(owner, parent_id=fund, per_period_limit="100")
    for amount in ("7", "8"):
        then(agent, buy(agent, amount, description="Quokka"), "settle", amount=amount)
    buy(grant(owner), "5", vendor="Quokka's")
    remaining = admin.get(f"/mandates/{fund}")["remaining"]
    erase(owner)
    work()
    assert admin.get(f"/mandates/{fund}")["remaining"] == remaining
    statement = admin.browser.get(reverse("statement", args=[fund])).getvalue().decode()
    assert re.findall(r"erased-\w{8}.*,USD,(\d)", statement) == ["7", "8"]
    assert tables_holding("Quokka") == tables_holding(agent.id) == set()


def test_of_a_closed_organisation_only_its_log_and_books_are_left(
    admin, owner, outsider, monkeypatch, capsys
):
    monkeypatch.setattr(running, "SLICE_SECONDS", 0.01)
    World(outsider)
    elsewhere = Person("owner@example.org", "second", "member")
    work()
    ours = admin.organisation.id
    before = {table: [it for it in rows if ours not in it] for table, rows in dump().items()}
    before["tenants_user"] = [it for it in before["tenants_user"] if "admin@" not in it]
    worlds = World(owner), live_a_life(admin, admin)
    assert buy(grant(owner, parent_id=budget(admin)), "7")["decision"] == "allow"

    assert close(admin).url == f"/erased/{ours}"
    for world in worlds:
        assert {Api(it).get("/audit").status for it in world.tokens.values()} == {401}
    work()

    with scope(ours):
        kept = {model for model in SCOPED if model._base_manager.exists()}
        assert {it._meta.label for it in kept - set(stages.BOOKS)} == {
            *("tenants.Organisation", "erasure.Erasure"),
            *("audit.Log", "audit.Leaf", "audit.Event"),
        }
        actions = set(Event.objects.values_list("action", flat=True))
    assert actions == {"log.bodies_removed", "organisation.closed"}
    for text in (*(it.private_text for it in worlds), "admin@example.org", "'First'"):
        assert tables_holding(text) == set()
    assert missing(before, dump()) == {}
    assert elsewhere.get("/me").status == 200
    assert passes_its_check(admin.organisation)

    # No sweep stumbles over what is left.
    monkeypatch.setattr(Task, "delay", lambda task, *arguments: task(*arguments))
    current_app.loader.import_default_modules()
    for name in current_app.conf.beat_schedule:
        current_app.tasks[name]()

    call_command("closed", books=ours)
    _, line = capsys.readouterr().out.splitlines()
    assert re.search(r",erased-\w{8},.*,USD,7.00,", line)
    call_command("closed", forget=ours)
    assert tables_holding(ours) == set()
    with pytest.raises(CommandError, match="not a closed organisation"):
        call_command("closed", forget=outsider.organisation.id)
