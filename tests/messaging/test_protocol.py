import pytest
from hypothesis import given
from hypothesis import strategies as st
from vcp.negotiation import negotiate_handshake

from apps.constitutions.protocol.pdp import Request
from apps.constitutions.protocol.restraints import (
    Constraint,
    Restraint,
    lost_by_override,
    tightened,
)
from apps.core.errors import Invalid
from apps.messaging.protocol import negotiation

PATTERNS = st.sampled_from(["a", "A", "ab", "a*", "*b", "*", "a*b", "b"])
AMOUNTS = st.fixed_dictionaries(
    {"amount": st.sampled_from(["2", "10.00"]), "currency": st.sampled_from(["USD", "EUR"])}
)
CONSTRAINTS = st.lists(
    st.builds(Constraint, st.just("allowed_actions"), st.lists(PATTERNS, max_size=3))
    | st.builds(Constraint, st.sampled_from(["blocked_actions", "approval_required"]), PATTERNS)
    | st.builds(Constraint, st.just("max_amount"), AMOUNTS)
    | st.builds(Constraint, st.just("token_limit"), st.integers(0, 3)),
    max_size=4,
)
REQUESTS = [
    Request(action, content, {"amount": amount, "currency": currency})
    for action in ("a", "ab", "b", "acb")
    for content in ("", "sixteen letters!", "four")
    for amount, currency in ((1, "USD"), (5, "USD"), (5, "EUR"))
]
VERSIONS = st.sampled_from(["0.9", "1.0", "2.0", "2.5", "3.0", "3.1", "3.10", "4.0", "3.1.0", ""])
EXTENSIONS = st.sampled_from([*negotiation.EXTENSIONS, "VCP-X-Consensus", "torch"])


def stopped(constraints):
    restraint = Restraint("", constraints)
    return {(n, it.effect, it.rule) for n, r in enumerate(REQUESTS) for it in restraint.reasons(r)}


@given(CONSTRAINTS, CONSTRAINTS)
def test_the_result_forbids_exactly_what_either_did(held, more):
    assert stopped(tightened(held, more)) == stopped(held) | stopped(more)
    types = {it.type for it in more}
    if not lost_by_override(held, more, types):
        replaced = [*(it for it in held if it.type not in types), *more]
        assert stopped(replaced) == stopped(tightened(held, more))


@given(VERSIONS, VERSIONS, st.lists(EXTENSIONS, unique=True))
def test_the_handshake_agrees_with_the_sdk(version, lowest, extensions):
    hello = {"type": "vcp-hello", "version": version, "min_version": lowest}
    hello["extensions"] = extensions
    server = {"supported_versions": negotiation.VERSIONS, "extensions": negotiation.EXTENSIONS}
    expected = negotiate_handshake(hello, {**server, "core_features": negotiation.FEATURES})
    if expected["type"] == "vcp-ack":
        assert negotiation.answer(negotiation.Hello(**hello)) == expected
    else:
        with pytest.raises(Invalid) as refused:
            negotiation.answer(negotiation.Hello(**hello))
        assert refused.value.code == expected["code"]


def test_a_refused_hello_is_a_vcp_error(agent):
    hello = {"type": "vcp-hello", "version": "3.1"}
    assert agent.post("/vcp/negotiate", {**hello, "identity": "work.safe.guide"}).status == 200
    refused = agent.post("/vcp/negotiate", {**hello, "identity": "No token"})
    assert (refused["type"], refused["code"]) == ("vcp-error", "IDENTITY_INVALID")
    too_new = agent.post("/vcp/negotiate", {**hello, "version": "5.0", "min_version": "4.0"})
    assert too_new["supported_versions"][-1] == "3.1"
