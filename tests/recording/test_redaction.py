import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.recording.redaction import PATTERNS, REDACTED, Redactor
from tests.database import tables_holding
from tests.people import dialogue

# Assembled here, so that no scanner takes this file for a leak.
FILL = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL" * 3
PEM = "-----BEGIN RSA {0}-----\n{1}\n{1}\nAb==\n-----END RSA {0}-----".format(
    "PRIVATE KEY", FILL[:64]
)
SECRETS = {
    "private key": ("", PEM),
    "AWS access key": ("", "AKIA" + FILL[:16].upper()),
    "AWS secret key": ("aws_secret_access_key = ", FILL[:40]),
    "Anthropic key": ("", "sk-ant-api03-" + FILL),
    "OpenAI key": ("", "sk-proj-" + FILL),
    "GitHub token": ("", "ghp_" + FILL[:36]),
    "GitLab token": ("", "glpat-" + FILL[:20]),
    "Google key": ("", "AIza" + FILL[:35]),
    "Hugging Face token": ("", "hf_" + FILL[:34]),
    "npm token": ("", "npm_" + FILL[:36]),
    "PyPI token": ("", "pypi-AgE" + FILL),
    "SendGrid key": ("", f"SG.{FILL[:22]}.{FILL[:43]}"),
    "Slack token": ("", "xoxb-1234567890-" + FILL[:24]),
    "Stripe key": ("", "sk_live_" + FILL[:24]),
    "JSON Web Token": ("", f"eyJ{FILL[:20]}.eyJ{FILL[:20]}.{FILL[:43]}"),
    "access token": ("Access token: ", "ab" * 32),
}
KEY = SECRETS["GitHub token"][1]


@pytest.mark.parametrize("name", PATTERNS)
def test_each_kind_of_secret_goes_and_the_text_around_it_stays(name):
    label, secret = SECRETS[name]
    text, expected = f"Für dich:\n{label}{secret} and on", f"Für dich:\n{label}{REDACTED} and on"
    redactor = Redactor()
    assert redactor.text(text) == expected
    assert redactor.found == {name: 1}
    assert Redactor().text(json.dumps(text)) == json.dumps(expected)


@pytest.mark.parametrize(
    "text",
    [
        "sha256: " + "ab" * 32,
        "risk-assessment-for-the-quarterly-planning-meeting and sk-learn",
        "It starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
        "-----BEGIN PUBLIC KEY-----\n" + FILL,
        "Authorization: Bearer <access-token>",
    ],
)
def test_look_alikes_stay(text):
    assert Redactor().text(text) == text


@given(st.lists(st.text(max_size=5) | st.sampled_from([KEY, PEM, PEM[:80]])).map(" ".join))
def test_redacting_twice_changes_nothing_more(text):
    once = Redactor().text(text)
    assert FILL[:30] not in once
    assert Redactor().text(once) == once


def test_a_wild_session_keeps_a_secret_in_no_field(owner):
    agent = owner.new_session(can_rename_session=True)
    message = {"role": "user", "content": KEY, "metadata": {"env": [KEY]}, "source_id": KEY}
    body = {"messages": [message], "suggested_session_title": f"About {KEY}"}
    reply = agent.post(f"{agent.path}/messages", body)
    assert "GitHub token" in reply["warnings"][0]
    assert agent.post(f"{agent.path}/compact", {"summary": KEY, "artifacts": [{KEY: KEY}]})[
        "warnings"
    ]
    owner.patch(
        f"{agent.admin_path}/messages/{reply['messages'][0]['id']}", {"content": f"x {KEY}"}
    )
    assert not tables_holding(KEY)


def test_an_agent_that_records_its_own_prompt_does_not_store_the_token(owner, agent):
    minted = owner.post(f"{agent.admin_path}/tokens")
    agent.say(minted["instruction"], minted["minimal_instruction"])
    assert not tables_holding(minted["token"])


def test_an_exact_session_keeps_secrets(owner):
    agent = owner.new_session(mode="exact")
    assert agent.say(KEY)["warnings"] == agent.ingest(dialogue(f"x {KEY}"))["warnings"] == []
    assert agent.texts() == [KEY, f"x {KEY}"]


@pytest.mark.parametrize("opening", ["eyJ-", "-----BEGIN PRIVATE KEY-----A: "])
def test_secrets_amid_unfinished_ones_are_all_found(opening):
    """Searching once read to the end again after each, which took minutes."""
    redactor = Redactor()
    redactor.text(f"{opening}{KEY}-" * 30_000)
    assert redactor.found == {"GitHub token": 30_000}
