"""VCP's conformance vectors, but for those that their README lists as faulty."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from apps.constitutions.protocol import bundles, csm1, identity, prose
from apps.constitutions.protocol.bundles import Signer
from apps.constitutions.protocol.composition import Layer, compose
from apps.core.errors import Invalid
from tests.constitutions.helpers import AUDITOR, ISSUER, NOW, bundle, document, result, rule

FOLDER = Path(__file__).parents[3] / "shared/vcp-conformance"
FAULTY = {
    *("csm1-009", "csm1-010", "csm1-012", "enc-005", "enc-006", "xrt-004", "token-003"),
    *("hash-001", "mc-004", "sig-005", "bundle-001", "bundle-002"),
}


def read(name):
    return json.loads((FOLDER / f"{name}.json").read_text())["vectors"]


def vectors(name):
    if not FOLDER.exists():
        return pytest.mark.skip(reason="The VCP conformance vectors are not in ../shared")
    usable = [it for it in read(name) if it["id"] not in FAULTY]
    return pytest.mark.parametrize("case", usable, ids=lambda it: it["id"])


def check(case, compute):
    """Every expected field must be one that `compute` gives."""
    expected = {k: v for k, v in case["expected"].items() if k != "note"}
    if expected.get("valid") is False:
        with pytest.raises(Invalid):
            compute()
    else:
        found = {"valid": True, **compute()}
        assert {key: found[key] for key in expected} == expected


@vectors("identity/token_canonicalization")
def test_token_canonicalisation(case):
    check(case, lambda: identity.read(case["input"]).parts())


@vectors("identity/token_parsing")
def test_token_parsing(case):
    def compute():
        if "ancestor" in case:
            above, below = identity.parse(case["ancestor"]), identity.parse(case["descendant"])
            holds = above.is_ancestor_of(below)
            return {
                "is_ancestor": holds,
                "is_descendant": holds,
                "reverse_is_ancestor": below.is_ancestor_of(above),
            }
        token = identity.parse(case["input"])
        names = ("version_major", "version_minor", "version_patch")
        return {
            **token.parts(),
            **dict(zip(names, identity.precedence(token.version or "0.0.0"), strict=False)),
            "path": list(token.segments[1:-2]),
            "depth": len(token.segments),
            "canonical_display": str(token),
            "has_parent": bool(token.parent),
            "parent_canonical": str(token.parent),
            "uri_with_registry_creed_space": token.uri("creed.space"),
            "matches": token.matches(case.get("pattern", "")),
        }

    check(case, compute)


@vectors("semantics/csm1_parsing")
def test_csm1_parsing(case):
    def compute():
        code = csm1.parse(case["input"])
        return {**code.parts(), "persona": code.nano[0], "persona_name": code.persona}

    case["expected"].get("scopes", []).sort()
    check(case, compute)


@vectors("semantics/csm1_encoding")
def test_csm1_encoding(case):
    code = csm1.parse(case["input"])
    found = {"to_nano": code.nano, "to_micro": code.micro, "parse_succeeds": True}
    check(case, lambda: {**found, "reparse_to_nano": csm1.parse(code.nano).nano})


@vectors("semantics/persona_resolution")
def test_personas(case):
    def compute():
        name = case.get("input_name") or csm1.persona_of(case["input"])
        letter, _, level = csm1.PERSONAS[name]
        return {"persona_name": name, "persona_code": letter, "default_adherence": level}

    case["expected"].pop("focus", None)  # Prose. Ours is in our own words.
    if case["expected"].pop("requires_namespace", False):
        with pytest.raises(Invalid, match="namespace"):
            csm1.parse(f"{case['input']}3")
    check(case, compute)


@vectors("semantics/composition")
def test_composition(case):
    def name(uri):
        return "from.vector." + uri.rpartition("/")[2].replace(".", "-")

    def layer(given):
        facts = {
            k: [*map(name, v)] if isinstance(v, list) else v
            for k, v in given["composition"].items()
        }
        # The vectors name no topic. Those that are about a clash share one.
        topic = {} if expected.get("result") == "merged" else {"topic": "same"}
        rules = [rule(name(given["id"]), given["rule"], **topic)] if "rule" in given else []
        return Layer(document(name(given["id"]), rules=rules, **facts))

    expected = case["expected"]
    if "valid_modes" in expected:
        assert [document(mode=it).mode for it in expected["valid_modes"]] == expected["valid_modes"]
        return
    if "layer_order" in expected:
        layers = [
            document(f"a.b.c{n}", layer=n, mode="override", rules=[rule("r", str(n))])
            for n in expected["layer_order"]
        ]
        assert [it.rule for it, _ in compose(map(Layer, reversed(layers))).rules] == ["4"]
        return
    composed = compose(map(layer, case["bundles"]))
    assert composed.outcome == expected["result"]
    texts = [it.rule for it, _ in composed.rules]
    if "effective_rule" in expected or "effective_rules" in expected:
        assert texts == (expected.get("effective_rules") or [expected["effective_rule"]])
    codes = {
        "mutual_exclusion": "CONFLICT_EXPLICIT",
        "strict_mode_violation": "CONFLICT_STRICT_MODE",
    }
    if "conflict_type" in expected:
        assert {it.code for it in composed.conflicts} == {codes[expected["conflict_type"]]}
    for missing in expected.get("missing", ()):
        assert name(missing) in composed.conflicts[0].message


@vectors("transport/content_canonicalization")
def test_content_canonicalisation(case):
    check(case, lambda: {"canonical": bundles.canonical_content(case["input"])})


@vectors("transport/content_hashing")
def test_content_hashing(case):
    digest = bundles.content_hash(case.get("input") or case["input_a"])
    signed = bundle(case.get("input", ""))
    signed["manifest"]["bundle"]["content_hash"] = case.get("claimed_hash", digest)
    found = {
        "hashes_equal": digest == bundles.content_hash(case.get("input_b", "")),
        "verification_result": result(signed) == "VALID",
        "hash_prefix": digest[:7],
        "hash_hex_length": len(digest[7:]),
    }
    check(case, lambda: found)


@vectors("transport/manifest_canonicalization")
def test_manifest_canonicalisation(case):
    assert bundles.signed_part(case["input"]).decode() == case["expected"]["canonical_json"]


@vectors("transport/signature_verification")
def test_signatures(case):
    def pick(*names, default=None):
        return next((case[it] for it in names if it in case), default)

    def signer(*names):
        return Signer(
            "a", "b", bytes([pick(*names, "seed_byte", default=0)]) * case.get("key_bytes", 32)
        )

    signed = bundles.signed_part(pick("manifest", "original_manifest", "manifest_for_signing"))
    if case["id"] == "sig-err-001":
        with pytest.raises(ValueError, match="32 bytes"):
            signer().sign(signed)
        return
    if case["id"] == "sig-err-002":
        assert not bundles.is_signed("A" * 22 + "==", case["signature"], signed)
        return
    signature = signer("sign_seed_byte").sign(signed)
    assert signature == signer("sign_seed_byte").sign(signed)
    shown = bundles.signed_part(pick("manifest", "tampered_manifest", "manifest_for_verification"))
    holds = bundles.is_signed(
        signer("verify_seed_byte").public_key, case.get("signature", signature), shown
    )
    assert holds == (all(case["expected"].values()) and "error" not in case["expected"])


@vectors("transport/bundle_verification")
def test_bundle_verification(case):
    expected = case["expected"]
    wanted = expected.get("result") or expected.get("temporal_validity") or "VALID"
    signed = bundle(case.get("original_content", "Fine"))
    if "tampered_content" in case:
        signed["content"], wanted = case["tampered_content"], "HASH_MISMATCH"
    elif "content_size_bytes_approx" in case:
        signed = bundle("X" * case["content_size_bytes_approx"])
    elif wanted == "INVALID_SCHEMA":
        signed["content"] = case["content"]
    elif "content" in case:
        signed = bundle(case["content"])
    else:
        timed = signed["manifest"] | {"timestamps": case["manifest"]["timestamps"]}
        signed["manifest"] = bundles.sign(timed, ISSUER)
    now = datetime(2026, 6, 1, tzinfo=UTC) if "temporal_validity" in expected else NOW
    assert result(signed, now=now) == wanted


@vectors("interop/cross_impl_roundtrip")
def test_round_trips_with_the_sdk(case):
    from vcp.canonicalize import canonicalize_manifest, compute_content_hash
    from vcp.identity import Token

    if "tokens" in case:
        for text in case["tokens"]:
            ours, theirs = identity.parse(text).parts(), Token.parse(text)
            names = ("domain", "approach", "role", "version", "namespace")
            assert [ours[it] for it in names] == [getattr(theirs, it) for it in names]
            assert ours["canonical"] == text
    if "content" in case:
        assert bundles.content_hash(case["content"]) == compute_content_hash(case["content"])
    if "canonical_json" in case["expected"]:
        assert bundles.signed_part(case["manifest"]).decode() == case["expected"]["canonical_json"]
    elif "manifest" in case:
        signed = bundle(
            case["content"],
            **{it: case["manifest"][it] for it in ("scope", "composition", "metadata")},
        )
        manifest = signed["manifest"]
        assert bundles.is_signed(
            ISSUER.public_key, manifest["signature"]["value"], canonicalize_manifest(manifest)
        )
        caller = {
            "model_families": "gpt-5",
            "purposes": "family-assistant",
            "environments": "staging",
        }
        assert result(signed, caller=caller) == "VALID"


@pytest.mark.skipif(not FOLDER.exists(), reason="The VCP conformance vectors are not in ../shared")
def test_the_complete_bundles_once_they_have_real_keys():
    full, minimal = read("interop/complete_bundle")
    text = prose.injection([full], NOW)
    assert text.startswith(full["expected_injection_format"]["header"] + "\n[VERIFIED:")
    assert text.endswith(f"{prose.BEGIN}\n{full['content']}{prose.END}")
    fresh = bundles.issue(
        "minimal", "1.0.0", minimal["content"], issuer=ISSUER, auditor=AUDITOR, now=NOW
    )
    assert fresh["manifest"].keys() == minimal["manifest"].keys()
    assert result(fresh) == minimal["expected"]["result"]
