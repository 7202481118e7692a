"""Private context and raw state stay with their owner."""

import json
import logging
import re

from apps.audit.admin.site import site
from apps.audit.models import Event
from apps.context import tasks
from apps.context.models import Profile
from apps.context.services import changes
from apps.tenants.models import User
from apps.tenants.scope import scope
from tests.admin.visits import rows_of
from tests.database import tables_holding
from tests.instance import wait_for
from tests.walks.test_admin import list_urls, row_urls

KEY, FACT, DETAIL, TIE = "quokkakey", "quokkafact", "quokkadetail", "quokkatie"
# Standard values are private too, and so are the names of the dimensions that a person uses.
WORDS = ("quokka", "unwell", "hospital", "body_signals", "health_condition", "🩺", "🏥")
PROFILE = {"name": FACT, "private_context": {KEY: FACT, "health_condition": FACT}}
WIRE = f"📍🏥|🪢{TIE}:therapeutic‖🩺unwell:4:{DETAIL}"
HTMX = {"HX-Request": "true"}


def found_in(text):
    return [word for word in WORDS if word in text or json.dumps(word)[1:-1] in text]


def use_everything(owner, helper):
    """Gives what the agent was told."""
    once = {"Idempotency-Key": "once"}
    path = f"/profiles/{owner.post('/profiles', PROFILE, **once)['id']}"
    settings = {"keep_history": True, "infer_body_signals": True, "presets": {FACT: WIRE}}
    guess = {"wire": WIRE, "confidence": 0.5}
    replies = [
        owner.patch("/state/settings", settings),
        owner.put("/state", {"wire": WIRE}),
        owner.patch("/state", {"preset": FACT, "pinned": {"body_signals": False}}),
        owner.patch(path, PROFILE),
        owner.post(f"{path}/confirm", **{"Idempotency-Key": "twice"}),
        owner.get(f"{path}/export"),
        owner.get("/state/history"),
        owner.post("/vcp/context/decode", {"value": WIRE}, **{"Idempotency-Key": "thrice"}),
    ]
    told = [
        helper.post("/agent/signals", guess, **once),
        helper.put("/agent/relationship/self-report", {"notation": "V:7?"}),
        helper.post("/agent/relationship/norms", {"description": "Ask first"}),
        helper.post("/agent/relationship/torch"),
        helper.get("/agent/relationship"),
    ]
    assert {reply.status for reply in replies + told} == {200}
    assert helper.get("/state").status == helper.get(path).status == 401
    return path, "".join(reply.text for reply in told)


def test_planted_words_are_found_nowhere(owner, helper, admin, wait, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    path, told = use_everything(owner, helper)
    assert set(found_in(owner.get(path).text + owner.get("/state").text)) == set(WORDS)
    browser = owner.browser
    typed = {"private_context.name": [KEY, KEY], "private_context.value": [FACT, FACT]}
    assert browser.post(f"{path}/flags", typed, headers=HTMX).status_code == 200
    assert DETAIL in browser.get("/state").text
    assert FACT in browser.get(path).text

    refusals = [
        owner.put("/state", {"wire": f"{WIRE}|{FACT}"}).text,
        owner.put("/state", {"situational": {"space": [FACT]}}).text,
        owner.patch("/state", {"preset": DETAIL}).text,
        owner.patch(path, {"private_context": {KEY * 20: FACT}}).text,
        browser.post(path, typed, headers=HTMX).text,
        str(browser.post(path, typed).cookies),
    ]
    assert "quokka" not in "".join(refusals)

    with monkeypatch.context() as patch:
        patch.setattr(changes, "_save", lambda *_: 1 / 0)
        browser.raise_request_exception = False
        crashed = browser.post("/state/wire", {"wire": WIRE})
        failed = owner.patch(path, PROFILE)
    assert (crashed.status_code, failed.status) == (500, 500)

    queued = []
    monkeypatch.setattr(tasks, "BATCH_SIZE", 1)
    monkeypatch.setattr(tasks.settle_states, "delay", lambda *arguments: queued.append(arguments))
    wait(hours=5)
    tasks.settle_states()
    assert queued

    User.objects.filter(pk=admin.member.user_id).update(is_superuser=True)
    urls = ["/admin/"]
    for pages in site.sections():
        urls += [next(list_urls(pages, [])), *row_urls(pages, rows_of(pages, admin))]
    admin_pages = [admin.browser.get(url) for url in urls]
    assert {page.status_code for page in admin_pages} == {200}

    assert "ZeroDivisionError" in caplog.text
    outside = [told, crashed.text, failed.text, caplog.text, str(queued)]
    assert found_in("".join([*outside, *(page.text for page in admin_pages)])) == []
    assert {word: tables for word in WORDS if (tables := tables_holding(word))} == {}


def test_other_state_and_private_context_look_the_same_from_outside(owner, colleague, wait):
    def seen_of(person, private, text):
        helper = person.new_party()
        path = f"/profiles/{person.post('/profiles', {'private_context': private})['id']}"
        person.patch(path, {"private_context": {}})
        person.put("/state", {"wire": text})
        person.put("/state", {"wire": "📍🏡‖🧠focused:2"})
        answer = helper.post("/agent/signals", {"wire": "💭tense:4", "confidence": 0.5}).text
        person.put("/state", {"wire": text})
        for _ in range(3):
            wait(hours=3)
            tasks.settle_states()
        with scope(person.organisation.id):
            events = Event.objects.filter(person_id=person.member.id, action__startswith="context")
            rows = events.values_list("action", "actor", "subject_id", "details")
            length = len(Profile.objects.get(vault_id=person.member.id).sealed_private)
            return answer, length, sorted(re.sub(r"_\d+_\w+", "", str(row)) for row in rows)

    plain = seen_of(owner, {}, "📍🏡‖🧠focused:2")
    assert len(plain[2]) == 6
    assert plain == seen_of(colleague, {"housing": "a boat"}, "📍🏥‖💭calm:5|🩺neutral:1")


def test_a_real_instance_rotates_its_secret_and_leaves_no_word_on_disk(instance):
    instance.start()
    with instance.client(instance.admin_token) as owner:
        path = f"/profiles/{owner.post('/profiles', json=PROFILE).json()['id']}"
        owner.patch("/state/settings", json={"keep_history": True})
        assert found_in(owner.put("/state", json={"wire": WIRE}).text)
        brief = {"value": "unwell", "extended": DETAIL, "decay": {"half_life_seconds": 1}}
        owner.put("/state", json={"personal": {"body_signals": brief}}).raise_for_status()
    instance.kill()

    given = instance.environment["PCP_INSTANCE_SECRET"]
    old = given or (instance.data / "instance-secret").read_text().strip()
    new = given and given[::-1]
    rotation = instance.run("rotate_secret", PCP_NEW_INSTANCE_SECRET=new)
    assert rotation.returncode == 0, rotation.stderr
    refused = instance.run("web", PCP_INSTANCE_SECRET=old)
    assert "PCP_INSTANCE_SECRET is not the secret" in refused.stderr

    instance.environment["PCP_INSTANCE_SECRET"] = new
    instance.start()
    live = "SELECT 1 FROM context_vault WHERE sealed_state IS NOT NULL"
    wait_for(lambda: not instance.query(live), "the worker to erase the state")
    with instance.client(instance.admin_token) as owner:
        assert owner.get(path).json()["private_context"] == PROFILE["private_context"]
        assert owner.get("/state/history").json()["entries"][0]["transition"]["cause"] == "decay"
    instance.kill()
    files = [it for it in instance.folder.rglob("*") if it.is_file()]
    assert found_in("".join(it.read_bytes().decode(errors="ignore") for it in files)) == []
