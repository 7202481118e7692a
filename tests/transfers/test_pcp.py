import io
import os
from datetime import timedelta

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from apps.recording.models import Session
from apps.tokens import legacy
from apps.tokens.models import LegacyHash, Token, digest_of
from tests.instance import scratch_database
from tests.people import Agent, Api
from tests.transfers.exporting import archive
from tests.transfers.importing import imported

TOKEN, SALT = "ab" * 32, "cd" * 16
HASH = "scrypt:568c123fb804391795af5cd5bb2ef7fc058c4f008e941665ba460fcb996cc21d"
ADMIN_TOKEN, REVOKED, PREFIXLESS = "a phrase that the person once chose", "12" * 32, "34" * 32
SESSION, THEN = "ses_1751362200000_0a1b2c3d", "2025-07-01T09:30:00.000Z"
WRONG = TOKEN[:16] + "0" * 48
TABLES = """
    CREATE TABLE topics (id text, title text, description text, archived boolean,
        created_at timestamp, updated_at timestamp);
    CREATE TABLE sessions (id text, topic_id text, title text, mode text, public boolean,
        archived boolean, created_at timestamp, updated_at timestamp, last_message_at timestamp);
    CREATE TABLE messages (id text, session_id text, topic_id text, ordinal int, role text,
        content text, content_type text, provider text, base_model text,
        provider_timestamp timestamp, observed_at timestamptz, source_json jsonb,
        metadata_json jsonb, created_at timestamp);
    CREATE TABLE session_tokens (id text, session_id text, name text, can_rename_session boolean,
        revoked boolean, created_at timestamp, expires_at timestamp, last_used_at timestamp,
        token_hash text, salt text, token_prefix text);
    CREATE TABLE events (id text, session_id text, topic_id text, action text, actor text,
        details_json jsonb, created_at timestamp);
    CREATE TABLE compactions (id text, session_id text, summary text, provider text,
        base_model text, created_at timestamp, timeline_json jsonb, decisions_json text,
        requirements_json jsonb, open_questions_json jsonb, artifacts_json jsonb,
        warnings_json jsonb, metadata_json jsonb);
    CREATE TABLE ui_auth (id text, token_hash text, salt text, source text)"""


@pytest.fixture(autouse=True)
def hashed(monkeypatch):
    """The tokens that scrypt was run on."""
    calls, scrypt = [], legacy.scrypt
    monkeypatch.setattr(legacy, "allowance", legacy.Allowance())
    monkeypatch.setattr(legacy, "WRONG_AT_ONCE", 3)
    monkeypatch.setattr(legacy, "SECONDS_FOR_ANOTHER", 60)
    monkeypatch.setattr(legacy, "scrypt", lambda *given: calls.append(given[0]) or scrypt(*given))
    return calls


def message(ordinal, text, **more):
    return {
        "id": f"msg_1751362200000_{ordinal:08x}",
        "sessionId": SESSION,
        "topicId": "stale",
        "ordinal": ordinal,
        "role": "user",
        "content": text,
        "contentType": "markdown",
        "provider": None,
        "BaseModel": "gpt",
        "providerTimestamp": None,
        "observedAt": THEN,
        "sourceJson": None,
        "metadataJson": None,
        "createdAt": THEN,
        **more,
    }


def export(*messages, **token):
    times = {"createdAt": THEN, "updatedAt": THEN}
    session = {"id": SESSION, "topicId": "topic_1_a", "title": "Kiln", "mode": "wild", **times}
    return {
        "export_version": "0.1",
        "events": [{"id": "evt_1_a", "sessionId": SESSION, "action": "session.created"}],
        "messages": messages,
        "topics": [{"id": "topic_1_a", "title": "Clay", "description": None, **times}],
        "sessions": [session | {"public": True}, session | {"id": "ses_1_b", "archived": True}],
        "session_tokens": [{"id": "tok_1_a", "sessionId": SESSION, "revoked": False, **token}],
    }


def test_the_export_file_keeps_ids_numbers_and_links(owner, in_scope):
    report = imported(owner, export(message(4, "yes"), message(1, "yes")))
    assert (report["status"], report["failures"]) == ("done", [])
    assert "import_pcp" in str(report["warnings"])
    public = Api().get(f"/public/sessions/{SESSION}")
    assert public["session"]["topic_title"] == "Clay"
    assert [(it["ordinal"], it["base_model"], it["observed_at"]) for it in public["messages"]] == [
        (1, "gpt", THEN),
        (4, "gpt", THEN),
    ]
    assert timezone.now() - Session.objects.get(pk="ses_1_b").archived_at < timedelta(hours=1)
    assert {it["kind"] for it in archive(owner)["history"]} == {"events", "tokens"}


def test_a_later_export_adds_its_turns_after_those_recorded_here(owner):
    imported(owner, export(message(1, "a")))
    agent = Agent(SESSION, owner.post(f"/sessions/{SESSION}/tokens")["access_token"])
    agent.say("here")
    for added in (2, 0):
        report = imported(owner, export(message(1, "a"), message(2, "b"), message(3, "c")))
        assert report["counts"]["messages_added"] == added
    assert agent.texts() == ["a", "here", "b", "c"]


def test_an_scrypt_hash_is_replaced_at_its_first_use(owner, in_scope, hashed):
    imported(owner, export(tokenHash=HASH, salt=SALT, tokenPrefix=TOKEN[:16]))
    assert owner.get("/export")["session_tokens"][0]["tokenHash"] == HASH
    assert (
        Agent(SESSION, "ef" * 32).say("No").status == Agent(SESSION, WRONG).say("No").status == 401
    )
    assert [Agent(SESSION, TOKEN).say("Hello").status for _ in range(3)] == [200] * 3
    assert hashed == [WRONG, TOKEN]
    assert (Token.objects.get(pk="tok_1_a").digest, LegacyHash.objects.count()) == (
        digest_of(TOKEN),
        0,
    )


def test_wrong_tokens_cost_bounded_work_and_hold_no_other_up(owner, agent, hashed):
    file = export(tokenHash=HASH, salt=SALT, tokenPrefix=TOKEN[:16])
    file["session_tokens"].append(
        file["session_tokens"][0] | {"id": "tok_1_b", "tokenPrefix": None}
    )
    imported(owner, file)
    assert [Agent(SESSION, f"{n:064}").say("No").status for n in range(6)] == [401] * 3 + [429] * 3
    assert agent.say("Hello").status == Agent(SESSION, TOKEN).say("Hello").status == 200
    assert len(hashed) == 4


def test_the_allowance_comes_back_with_time(monkeypatch):
    now, allowance = [0], legacy.Allowance()
    monkeypatch.setattr(legacy.time, "monotonic", lambda: now[0])
    assert [allowance.take("a") for _ in range(4)] == [True, True, True, False]
    now[0] = 60
    assert [allowance.take("a"), allowance.take("a"), allowance.take("b")] == [True, False, True]


@pytest.fixture
def pcp():
    if not os.environ.get("DATABASE_URL", "").startswith("postgres"):
        pytest.skip("PCP's database needs PostgreSQL: set DATABASE_URL")
    with scratch_database(os.environ["DATABASE_URL"]) as url:
        yield url


def test_import_pcp_brings_compactions_and_tokens(pcp, admin):
    def run():
        call_command("import_pcp", pcp, stdout=(said := io.StringIO()))
        return said.getvalue()

    admin.set(is_founder=True)
    with pytest.raises(CommandError, match="not PCP's database"):
        run()
    admin_hash, revoked, prefixless = (
        legacy.scrypt(it, SALT) for it in (ADMIN_TOKEN, REVOKED, PREFIXLESS)
    )
    with psycopg.connect(pcp, autocommit=True) as database:
        database.execute(f"""{TABLES};
            INSERT INTO topics VALUES ('topic_1_a', 'Clay', NULL, false, '{THEN}', '{THEN}');
            INSERT INTO sessions VALUES
                ('{SESSION}', 'topic_1_a', 'Kiln', 'exact', false, false, '{THEN}', '{THEN}', NULL);
            INSERT INTO messages SELECT 'msg_1_' || n, '{SESSION}', NULL, n, 'user', 'Turn ' || n,
                'markdown', 'openai', 'gpt', '{THEN}', '{THEN}', NULL, '{{"n": 1e30}}', '{THEN}'
                FROM generate_series(450, 1, -1) n;
            INSERT INTO session_tokens SELECT id, '{SESSION}', 'Old', true, revoked, '{THEN}', NULL,
                NULL, hash, '{SALT}', prefix FROM (VALUES
                ('tok_1_a', false, '{HASH}', '{TOKEN[:16]}'),
                ('tok_1_b', true, 'scrypt:{revoked}', '{REVOKED[:16]}'),
                ('tok_1_c', false, 'scrypt:{prefixless}', NULL)) given (id, revoked, hash, prefix);
            INSERT INTO compactions (id, session_id, summary, created_at, decisions_json)
                VALUES ('cmp_1_a', '{SESSION}', 'Fired', '{THEN}', '["Cone 6"]');
            INSERT INTO ui_auth VALUES ('ui_1', 'scrypt:{admin_hash}', '{SALT}', 'user')""")
        assert "450 added" in run()
        agent = Agent(SESSION, TOKEN)
        assert Api().get(f"/r/{SESSION}")["existing_message_count"] == 450
        assert agent.say("On", suggested_session_title="Kiln log")["messages"][0]["ordinal"] == 451
        review = Agent(SESSION, PREFIXLESS).get(f"{agent.path}/review")
        first = review["messages"][0]
        assert (first["id"], first["observed_at"], first["provider_timestamp"]) == (
            "msg_1_1",
            THEN,
            THEN,
        )
        assert review["compactions"][0]["decisions"] == ["Cone 6"]
        assert Agent(SESSION, REVOKED).say("No").refusal == (401, "TOKEN_REVOKED")
        assert Api(ADMIN_TOKEN).get(agent.admin_path)["title"] == "Kiln log"
        database.execute("UPDATE session_tokens SET revoked = true")
    again = run()
    assert ("0 added, 450 unchanged" in again, "admin token" in again) == (True, False)
    assert agent.say("No").refusal == (401, "TOKEN_REVOKED")


@pytest.mark.parametrize("url", ["mysql://a:hunter2@x/y", "postgresql://a:hunter2%zz@/y"])
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(CommandError, match="DATABASE_URL") as refusal:
        call_command("import_pcp", url)
    assert "hunter2" not in str(refusal.value)
