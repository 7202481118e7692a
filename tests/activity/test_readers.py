import json
from base64 import b64decode

from apps.audit.protocol import merkle, vcp_chain
from tests.audit.helpers import exported, key_of, record, seal, verdict
from tests.constitutions.helpers import anchors, bundle
from tests.people import Api

PAGES = "/admin/constitutions"


def listed(reader, action):
    return reader.get(f"/audit?action={action}")["events"]


def test_each_reader_gets_their_parts_and_every_export_verifies(owner, colleague, admin, agent):
    agent.say("Hello")
    agent.post("/agent/decisions", {"action": "reply"})
    owner.put("/state", {"wire": "📍🏡"})
    record(owner, action="topic.updated", details={"fields": ["title"], "private_why": ["debts"]})
    own, others, admins = ([*exported(it)[-5:-1]] for it in (owner, colleague, admin))
    assert own[0]["session_id"] == agent.session_id
    assert own[1]["details"]["decision"] == "allow"
    assert own[3]["private"] == {"private_why": ["debts"]}
    assert [sorted(it) for it in others] == [["commitment", "index", "link"]] * 4
    assert [sorted(it.get("salts", ())) for it in admins] == [
        ["details", "outline"],
        ["outline"],
        [],
        ["details", "objects", "outline"],
    ]
    for reader in (owner, colleague, admin):
        assert verdict(exported(reader), key_of(reader))["bare"] > 0
    proofs = [admin.get(f"/audit/{it['id']}/proof") for it in own]
    assert [it.status for it in proofs] == [200, 200, 404, 200]
    urls = ("/admin/audit/log/", "/admin/audit/log/export/")
    seen = [admin.get("/audit").text, json.dumps(exported(admin)), *(it.text for it in proofs)]
    seen += [admin.browser.get(url).getvalue().decode() for url in urls]
    for secret in (agent.session_id, "debts", '"allow"', ": allow", "context.state", own[2]["id"]):
        assert secret not in "".join(seen)
    assert "debts" not in owner.get(f"/audit/{own[3]['id']}/proof").text
    assert colleague.get(f"/audit/{own[0]['id']}/proof").status == 404


def test_an_undeclared_action_is_the_persons_alone(owner, admin, monkeypatch):
    record(owner)
    with monkeypatch.context() as patch:
        patch.setattr("apps.audit.registry.ACTIONS", {})
        assert exported(owner)[-2]["action"] == "topic.created"
        assert "action" not in exported(admin)[-2]
        assert "You: topic created" in owner.browser.get("/activity").text


def test_a_session_named_in_details_is_kept_from_admins(owner, admin):
    record(owner, details={"sessions": ["ses_1_secret"]})
    assert "ses_1_secret" not in json.dumps(exported(admin)) + admin.get("/audit").text


def test_a_party_sees_only_what_it_did(owner, admin):
    first, second, coach = owner.new_party(), owner.new_party(), admin.new_party("coach")
    session_id = first.post("/agent/sessions", {})["id"]
    sibling = Api(owner.post(f"/parties/{first.id}/tokens", {})["access_token"])
    (event,) = listed(first, "session.created")
    assert event["session_id"] == session_id
    assert "session_id" not in listed(sibling, "session.created")[0]
    assert listed(first, "party.created") == second.get("/audit")["events"] == []
    assert coach.get("/audit")["events"] == []
    assert first.get(f"/audit/{event['id']}/proof").refusal == (409, "NOT_SEALED")
    seal()
    assert [it.get(f"/audit/{event['id']}/proof").status for it in (first, second)] == [200, 404]


def test_the_routes_proofs_check_against_the_checkpoints(owner):
    seal()
    key = key_of(owner)
    old = key.checkpoint(owner.get("/audit/checkpoint").text)
    record(owner, 20)
    seal()
    answer = owner.get(f"/audit/consistency?old_size={old.size}")
    new, hashes = key.checkpoint(answer["checkpoint"]), list(map(b64decode, answer["hashes"]))
    assert merkle.is_consistent(old.size, old.root, new.size, new.root, hashes)
    for event in owner.get("/audit")["events"]:
        proof = owner.get(f"/audit/{event['id']}/proof")
        head, _, note = proof["tlog_proof"].partition("\n\n")
        name, index, *path = head.split("\n")
        assert (name, index) == ("c2sp.org/tlog-proof@v1", f"index {event['index']}")
        data, path = bytes.fromhex(proof["entry"]["commitment"]), list(map(b64decode, path))
        assert merkle.is_included(data, event["index"], new.size, path, key.checkpoint(note).root)
    assert owner.get(f"/audit/consistency?old_size={new.size + 1}").status == 400


def test_filters_and_paging(owner):
    helper = owner.new_party()
    record(owner, 3)
    page = owner.get("/audit?kind=recording&limit=2")
    rest = owner.get(f"/audit?kind=recording&limit=2&cursor={page['next_cursor']}")
    assert (len(page["events"]), len(rest["events"]), rest["next_cursor"]) == (2, 1, None)
    assert [it["action"] for it in owner.get(f"/audit?party_id={helper.id}")["events"]] == [
        "token.created",
        "party.created",
    ]
    day = page["events"][0]["created_at"][:10]
    assert owner.get(f"/audit?since={day}&until={day}&limit=1")["events"]
    assert owner.get("/audit?until=2001-01-01")["events"] == []
    for bad in ("kind=x", "since=soon", "until=9999-12-31", "since=0001-01-01", "action=%00"):
        assert owner.get(f"/audit?{bad}").status == 400
        assert owner.browser.get(f"/activity?{bad}").status_code == 400


def test_bundle_verifications_make_the_core_audit_profiles_chain(admin, owner):
    assert admin.get("/audit/export?format=vcp-chain").text == ""
    form = {"text": json.dumps(bundle())}
    admin.browser.post(f"{PAGES}/constitution/import/", {"text": "{}"})
    admin.browser.post(f"{PAGES}/constitution/import/", form)
    admin.browser.post(f"{PAGES}/anchor/add/", {"text": json.dumps(anchors())})
    admin.browser.post(f"{PAGES}/constitution/import/", form)
    seal()
    chain = list(map(json.loads, admin.get("/audit/export?format=vcp-chain").text.splitlines()))
    assert [(it["verification_result"], it["failed_step"]) for it in chain] == [
        ("INVALID_SCHEMA", "schema"),
        ("UNTRUSTED_ISSUER", "signatures"),
        ("VALID", None),
    ]
    assert chain[1]["checks_passed"] == ["schema", "size", "hash"]
    assert (chain[2]["bundle_version"], len(chain[2]["manifest_signature"])) == ("1.0.0", 35)
    previous = None
    for position, entry in enumerate(chain, 1):
        assert (entry["chain_position"], entry["previous_hash"]) == (position, previous)
        previous = entry.pop("entry_hash")
        assert (len(entry), vcp_chain.entry_hash(entry)) == (15, previous)
    assert owner.get("/audit/export?format=vcp-chain").text == ""
