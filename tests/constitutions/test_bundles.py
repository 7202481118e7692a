import base64
import json
import socket
import threading
from contextlib import suppress
from datetime import timedelta

import pytest
import time_machine
import vcp
from django.utils import timezone
from vcp.bundle import BundleBuilder
from vcp.revocation import RevocationChecker

from apps.constitutions import tasks
from apps.constitutions.models import Anchor, Bundle, Issuer, SigningKey
from apps.constitutions.protocol import bundles, fetching, revocation
from apps.constitutions.protocol.manifests import Manifest, Trust
from apps.constitutions.services import importing, publishing, signing
from apps.core.errors import Refusal
from apps.tenants.scope import scope
from tests.constitutions.helpers import (
    AUDITOR,
    ISSUER,
    NOW,
    SSN,
    anchors,
    ask,
    bundle,
    on,
    publish,
    result,
    rule,
)
from tests.people import Api

LIST = {"crl_uri": "https://rules.example/list"}


def public(person, what):
    with scope(person.organisation.id):
        return Api().get(f"{signing.public_path(Issuer.objects.get())}/{what}").json


def by_the_sdk(signed, trust):
    orchestrator = vcp.Orchestrator(vcp.TrustConfig.from_dict(trust))
    return orchestrator.verify(vcp.Bundle.from_dict(signed)).name


def take(person, signed, trust=None):
    with scope(person.organisation.id):
        importing.add_anchors(person.actor, json.dumps(trust or anchors()))
        imported = importing.store(person.actor, importing.verify(person.actor, json.dumps(signed)))
        publishing.bind_organisation(person.actor, imported.id, binds=True)


def test_the_sdk_verifies_ours(admin):
    fields = {
        "rules": [rule("a", "Sei höflich 🙂", weight=1.0)],
        "hooks": [SSN],
        "requires": ["company.house.rules"],
    }
    signed, trust = publish(admin, **fields)["bundle"], public(admin, "anchors")
    assert by_the_sdk(signed, trust) == result(signed, trust, timezone.now()) == "VALID"
    assert by_the_sdk(admin.get("/constitutions/sentinel_max/bundle")["bundle"], trust) == "VALID"


def test_we_verify_and_use_the_sdks(admin, agent):
    def signed_by(signer):
        return lambda data: signer.sign(data).removeprefix("base64:")

    theirs = (
        BundleBuilder("creed://rules.example/minimal", "1.0.0")
        .with_content("# Theirs\r\n\r\nBe kind.  ")
        .with_issuer(ISSUER.entity, ISSUER.public_key, ISSUER.key_id)
        .with_auditor(AUDITOR.entity, AUDITOR.key_id)
        .build(signed_by(ISSUER), signed_by(AUDITOR))
    )
    take(admin, theirs.to_dict())
    assert "imported.rules-example.minimal@1.0.0" in ask(agent)["constitutions"]
    with pytest.raises(Refusal, match="REPLAY_DETECTED"):
        take(admin, theirs.to_dict())


def test_changing_any_signed_byte_fails():
    text = json.dumps(bundle(metadata={"title": "T"}), separators=(",", ":"))
    assert result(text) == "VALID"
    changed = (text[:n] + chr(ord(text[n]) ^ 1) + text[n + 1 :] for n in range(len(text)))
    assert [it for it in changed if result(it) == "VALID"] == []


def resigned(section, **changes):
    signed = bundle()
    manifest = signed["manifest"] | {section: signed["manifest"].get(section, {}) | changes}
    return signed | {"manifest": bundles.sign(manifest, ISSUER)}


def test_each_failure_has_its_result_code():
    def at(**delta):
        return bundles.moment(NOW + timedelta(**delta))

    forged = bundle()
    forged["manifest"]["bundle"]["version"] = "9.0.0"
    assert [
        result(json.dumps(bundle()).replace('"content"', '"content": "", "content"')),
        result(resigned("surprise", a=1)),
        result(bundle(), anchors(state="compromised")),
        result(bundle(), anchors(valid_until=at(days=-1))),
        result(resigned("bundle", id="creed://other.example/a.b.c")),
        result(forged),
        result(resigned("safety_attestation", auditor=ISSUER.entity, auditor_key_id="one")),
        result(resigned("safety_attestation", attestation_type="full-audit")),
        result(bundle(), is_revoked=lambda _: True),
        result(resigned("timestamps", iat=at(minutes=6))),
        result(resigned("timestamps", exp=at(days=91))),
        result(resigned("budget", token_count=32_001)),
        result(resigned("scope", purposes=["tutoring"]), caller={"purposes": "sales"}),
    ] == [
        *(
            "INVALID_SCHEMA",
            "INVALID_SCHEMA",
            "UNTRUSTED_ISSUER",
            "UNTRUSTED_ISSUER",
            "UNTRUSTED_ISSUER",
        ),
        *("INVALID_SIGNATURE", "UNTRUSTED_AUDITOR", "INVALID_ATTESTATION", "REVOKED"),
        *("FUTURE_TIMESTAMP", "EXPIRED", "BUDGET_EXCEEDED", "SCOPE_MISMATCH"),
    ]


def test_nothing_stops_on_day_eight_with_or_without_the_sweep(admin, owner):
    first, agent = publish(admin)["bundle"], owner.new_party()
    path = "/constitutions/work.team.rules/bundle"
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert ask(agent)["decision"] == "allow"
        trust = public(admin, "anchors")
        assert (by_the_sdk(first, trust), by_the_sdk(admin.get(path)["bundle"], trust)) == (
            "EXPIRED",
            "VALID",
        )
        tasks.tend_bundles()
        tasks.erase_expired()
        with scope(admin.organisation.id):
            assert [it.expires_at > timezone.now() for it in Bundle.objects.all()] == [True] * 3


def test_a_rotated_key_still_verifies_and_a_compromised_one_does_not(admin):
    old = publish(admin)["bundle"]
    key_id, path = old["manifest"]["issuer"]["key_id"], "/constitutions/work.team.rules/bundle"
    with scope(admin.organisation.id):
        signing.rotate(admin.actor, key_id)
    new, trust = admin.get(path)["bundle"], public(admin, "anchors")
    assert new["manifest"]["issuer"]["key_id"] != key_id
    assert [by_the_sdk(it, trust) for it in (old, new)] == ["VALID", "VALID"]
    with scope(admin.organisation.id):
        signing.rotate(admin.actor, key_id, compromised=True)
        assert SigningKey.objects.filter(state="active").count() == 2
    assert [by_the_sdk(it, public(admin, "anchors")) for it in (old, new)] == [
        "UNTRUSTED_ISSUER",
        "VALID",
    ]
    listed = {it["jti"]: it["reason"] for it in public(admin, "revocations")["entries"]}
    assert [listed.get(it["manifest"]["timestamps"]["jti"]) for it in (old, new)] == [
        "key_compromise",
        None,
    ]


@pytest.mark.parametrize("source", ["check_uri", "crl_uri"])
def test_the_sdk_reads_our_revocations(source, admin, settings, monkeypatch):
    settings.APP_URL = "https://testserver"
    manifest = publish(admin)["bundle"]["manifest"]
    monkeypatch.setattr("vcp.revocation.validate_uri", lambda *_: (True, ""))
    monkeypatch.setattr("vcp.revocation._fetch_json", lambda url, **_: Api().get(url).json)
    theirs = vcp.Manifest.from_dict(
        manifest | {"revocation": {source: manifest["revocation"][source]}}
    )
    assert RevocationChecker().check(theirs).should_reject is False
    admin.post("/constitutions/work.team.rules/revoke", {"reason": "content_unsafe"})
    assert RevocationChecker().check(theirs).reason == "content_unsafe"


def test_an_imported_constitution_is_enforced_until_its_issuer_revokes_it(
    admin, agent, outsider, settings, monkeypatch
):
    settings.APP_URL = "https://testserver"
    monkeypatch.setattr(fetching, "fetch_json", lambda url: Api().get(url).json)
    take(
        admin,
        publish(outsider, action_rules=[on("pay", "block")])["bundle"],
        public(outsider, "anchors"),
    )
    assert [ask(agent, it)["decision"] for it in ("pay", "reply")] == ["block", "allow"]
    outsider.post("/constitutions/work.team.rules/revoke")
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        tasks.tend_bundles()
        assert [it["code"] for it in ask(agent, "pay")["reasons"]] == ["bundle_lapsed"]


def test_an_import_lapses_with_its_issuers_silence_or_its_anchor(admin, agent, monkeypatch):
    monkeypatch.setattr(
        fetching, "fetch_json", lambda _: revocation.signed_list(ISSUER, [], timezone.now())
    )
    take(admin, bundle(revocation=LIST))
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert ask(agent)["decision"] == "block"
        tasks.tend_bundles()
        assert ask(agent)["decision"] == "allow"
        with scope(admin.organisation.id):
            importing.remove_anchor(admin.actor, Anchor.objects.first().id)
        assert ask(agent)["decision"] == "block"


def test_a_list_counts_only_if_it_is_the_issuers_and_fresh():
    def verdict(answer, sources=LIST):
        def is_revoked(manifest):
            ours = Manifest.model_validate(signed["manifest"] | {"revocation": sources})
            return revocation.is_revoked(
                ours, trust=Trust.model_validate(anchors()), fetch=lambda _: answer, now=NOW
            )

        return result(signed, is_revoked=is_revoked)

    signed = bundle()
    entries = [{"jti": signed["manifest"]["timestamps"]["jti"], "reason": "unheard of"}]
    listing = revocation.signed_list(ISSUER, entries, NOW)
    plain = {"issuer": ISSUER.entity, "next_update": bundles.moment(NOW), "revoked": entries}
    assert [verdict(it) for it in (listing, plain, plain | {"revoked": []})] == [
        "REVOKED",
        "REVOKED",
        "VALID",
    ]
    unusable = (
        listing | {"entries": []},
        revocation.signed_list(ISSUER, [], NOW - timedelta(minutes=11)),
        revocation.signed_list(AUDITOR, [], NOW),
        plain | {"issuer": "other.example"},
        plain | {"revoked": [7]},
        {},
    )
    assert {verdict(it) for it in unusable} == {"REVOCATION_UNAVAILABLE"}
    proof = {
        "next_update": bundles.moment(NOW),
        "produced_at": bundles.moment(NOW),
        "status": "good",
    }
    proof["signature"] = ISSUER.sign(json.dumps(proof, separators=(",", ":")).encode())
    assert verdict({}, {"stapled_proof": proof}) == "VALID"
    assert (
        verdict({}, {"stapled_proof": proof | {"signature": base64.b64encode(bytes(64)).decode()}})
        == "REVOCATION_UNAVAILABLE"
    )


class Network:
    """Stands in for the resolver and the transport, so that nothing connects anywhere."""

    def __init__(self):
        self.addresses, self.reply, self.connections, self.request = (
            ["93.184.216.34"],
            None,
            [],
            b"",
        )

    def connect(self, address, host):
        self.connections.append((address, host))
        ours, theirs = socket.socketpair()
        threading.Thread(target=self.serve, args=[theirs], daemon=True).start()
        return ours

    def serve(self, stream):
        with stream, suppress(OSError):
            self.request = stream.recv(4096)
            stream.sendall(self.reply) if self.reply else stream.recv(1)


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(fetching, "resolve", lambda _: network.addresses)
    monkeypatch.setattr(fetching, "connect", network.connect)
    return network


def test_a_fetch_goes_only_to_public_https_addresses(network):
    network.reply = b'HTTP/1.1 200 OK\r\n\r\n{"a": 1}'
    for url in (
        "http://a.example/",
        "https://a.example:8443/",
        "https://u@a.example/",
        "file:///x",
        "https://[",
    ):
        with pytest.raises(fetching.Unreachable):
            fetching.fetch_json(url)
    private = (
        "127.0.0.1",
        "10.0.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
    )
    for address in (*private, "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"):
        network.addresses = ["93.184.216.34", address]
        with pytest.raises(fetching.Unreachable, match="public"):
            fetching.fetch_json("https://a.example/")
    assert network.connections == []
    network.addresses.pop()
    assert fetching.fetch_json("https://a.example/list?x=1") == {"a": 1}
    assert network.connections == [("93.184.216.34", "a.example")]
    assert network.request.startswith(b"GET /list?x=1 HTTP/1.1\r\nHost: a.example\r\n")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.1 302 Found\r\nLocation: https://b.example/\r\n\r\n", "answered 302"),
        (b"HTTP/1.1 200 OK\r\n\r\n" + b" " * (fetching.MAX_BYTES + 1), "larger than"),
        (b"HTTP/1.1 200 OK\r\n\r\n<html>", "no JSON"),
        (None, "did not answer"),
    ],
    ids=["redirect", "large", "html", "silent"],
)
def test_a_fetch_has_limits(reply, cause, network, monkeypatch):
    network.reply = reply
    monkeypatch.setattr(fetching, "SECONDS", 5 if reply else 0.05)
    with pytest.raises(fetching.Unreachable, match=cause):
        fetching.fetch_json("https://a.example/")
    assert len(network.connections) == 1
