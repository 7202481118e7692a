from hypothesis import given
from hypothesis import strategies as st

from apps.constitutions.protocol import csm1, pdp
from apps.constitutions.protocol.composition import Layer, Place, compose
from apps.constitutions.protocol.expressions import Facts
from apps.constitutions.protocol.selection import Choice
from apps.constitutions.services import founding
from apps.context.protocol import wire
from tests.constitutions.helpers import SSN, document, on, rule, selected

MODES = st.sampled_from(["base", "extend", "override", "strict"])
EFFECTS = st.sampled_from(["allow", "escalate", "block"])
PAIRS = [("occasion", "emergency"), ("company", "children"), ("space", "office")]
LEVELS = st.integers(0, 5)
SITUATIONS = st.sets(st.sampled_from(PAIRS))
REQUESTS = st.builds(
    pdp.Request,
    st.sampled_from(["pay", "send", "reply"]),
    st.sampled_from([None, "Hello", "123-45-6789"]),
    st.sampled_from([{}, {"amount": 5}, {"amount": 50}]),
)


def constitutions(name, mode=MODES):
    actions = st.fixed_dictionaries(
        {
            "id": st.sampled_from("xy"),
            "actions": st.sampled_from(["pay", "send", "*"]),
            "effect": EFFECTS,
            "reason": st.just("Because"),
            "when": st.sampled_from([None, "arguments.amount > 10"]),
        }
    )
    hooks = st.fixed_dictionaries(
        {
            "when": st.sampled_from(PAIRS).map(lambda pair: dict([pair])),
            "then": st.fixed_dictionaries({"adherence_level": LEVELS, "boost_adherence": LEVELS}),
        }
    )
    return st.builds(
        document,
        st.just(name),
        mode=mode,
        layer=st.integers(0, 4),
        persona=st.sampled_from(list(csm1.PERSONAS)),
        adherence=LEVELS,
        rules=st.lists(st.builds(rule, st.sampled_from("ab"), st.just(name)), max_size=1),
        action_rules=st.lists(actions, max_size=2, unique_by=lambda it: it["id"]),
        default_effect=EFFECTS,
        hooks=st.sampled_from([[], [SSN]]),
        situational_hooks=st.lists(hooks, max_size=2),
    )


def decided(active, request, **options):
    return pdp.decide(active, request, {}, minimum_adherence=0, **options)


@given(constitutions("a.b.above"), constitutions("a.b.below"), SITUATIONS, SITUATIONS, LEVELS)
def test_adherence_only_rises(above, below, some, more, level):
    choices = [
        Choice(),
        Choice(("a.b.below",)),
        Choice(("a.b.below",), None, csm1.Code("muse", level)),
    ]
    steps = [(choices[0], ()), *((it, some) for it in choices), (choices[2], some | more)]
    levels = [
        selected(above, others=[below], choice=it, situation=pairs).code.adherence
        for it, pairs in steps
    ]
    assert [above.adherence, *levels, 5] == sorted([above.adherence, *levels, 5])


@given(constitutions("a.b.above"), constitutions("a.b.below"), REQUESTS)
def test_nobody_below_weakens_a_decision_or_a_base_rule(above, below, request):
    alone, both = selected(above), selected(above, others=[below], choice=Choice(("a.b.below",)))
    assert (
        pdp.STRICTNESS[decided(both, request).effect]
        >= pdp.STRICTNESS[decided(alone, request).effect]
    )
    if above.mode == "base":
        assert all(it in both.composed.rules for it in alone.composed.rules)


@given(
    constitutions("a.b.one"),
    constitutions("a.b.two"),
    SITUATIONS,
    st.lists(REQUESTS, min_size=1, max_size=4),
)
def test_the_same_input_and_versions_give_the_same_decision(one, two, situation, requests):
    used = selected(one, two, situation=situation)
    for request in requests:
        copies = [type(it).model_validate_json(it.model_dump_json()) for it in (one, two)]
        assert decided(used, request) == decided(selected(*copies, situation=situation), request)


def test_modes_and_conflicts():
    def outcome(first, second, **fields):
        old = document("a.b.old", mode=first, rules=[rule("tone", "Old"), rule("other", "Kept")])
        new = document("a.b.new", mode=second, **{"rules": [rule("tone", "New")], **fields})
        composed = compose([Layer(new, Place.PROFILE), Layer(old)])
        return sorted(it.rule for it, _ in composed.rules), [it.code for it in composed.conflicts]

    old = ["Kept", "Old"]
    assert outcome("extend", "override", layer=0) == (["Kept", "New"], [])
    assert outcome("base", "base") == (old, ["CONFLICT_BASE_OVERRIDE"])
    assert outcome("extend", "extend") == (old, ["CONFLICT_VALUE_TENSION"])
    assert outcome("extend", "extend", rules=[rule("tone", "Old")]) == (old, [])
    assert outcome("extend", "strict", rules=[rule("tone", "Old")]) == (
        old,
        ["CONFLICT_STRICT_MODE"],
    )
    assert outcome("extend", "extend", rules=[], conflicts_with=["a.b.old"]) == (
        old,
        ["CONFLICT_EXPLICIT"],
    )
    assert outcome("extend", "extend", rules=[], requires=["a.b.old@^2.0.0"]) == (
        old,
        ["MISSING_DEPENDENCY"],
    )
    circle = compose(
        Layer(document(a, requires=[b])) for a, b in [("a.b.c", "a.b.d"), ("a.b.d", "a.b.c")]
    )
    assert [it.code for it in circle.conflicts] == ["CIRCULAR_DEPENDENCY"]


def test_the_organisation_may_lift_its_own_block():
    old = document("a.b.old", action_rules=[on("pay", "block", id="pay")])
    new = document("a.b.new", mode="override", action_rules=[on("pay", "allow", id="pay")])
    assert decided(selected(old, new), pdp.Request("pay")).effect == "allow"


def test_triggers_hooks_and_sharing_in_the_forms_that_vcp_documents():
    ours = document(
        "personal.growth.creative",
        persona="muse",
        adherence=3,
        scopes=["education", "creativity"],
        rules=[
            rule("cheer", weight=0.7, triggers=["motivation === 'stress_relief'"]),
            rule("thrift", weight=0.9, triggers=["budget_limited"], exceptions=["on request"]),
        ],
        hooks=[SSN],
        situational_hooks=[
            {
                "when": {"occasion": "emergency"},
                "then": {"activate_creeds": ["sentinel_max"], "adherence_level": 5},
            }
        ],
        personal_hooks=[
            {"when": {"emotional_tone": "frustrated"}, "then": {"tone_warmth": "warm"}},
            {
                "when": {"cognitive_state": "foggy", "cognitive_state_intensity": ">=4"},
                "then": {"brevity": True},
            },
        ],
        sharing_policy={"coach": {"allowed": ["progress"], "aggregation_only": ["session_data"]}},
    )
    others = [founding.starter("sentinel_max")[1]]
    usual, urgent = (selected(ours, others=others, situation=it) for it in ((), PAIRS[:1]))
    assert (usual.code.micro, urgent.code.micro) == ("M3+E", "Z5+E+P")
    seen = {"motivation": "stress_relief", "budget_limited": True}
    assert [[it.id for it, _ in usual.rules(Facts(facts))] for facts in (seen, {})] == [
        ["thrift", "cheer"],
        [],
    ]
    assert usual.style(wire.decode("‖🧠foggy:3|💭frustrated:2")) == {"tone_warmth": "warm"}
    assert usual.style(wire.decode("‖🧠foggy:4")) == {"brevity": True}


def test_what_the_organisation_activates_outranks_a_persons_own():
    hook = {"when": {"occasion": "emergency"}, "then": {"activate_creeds": ["a.b.strict"]}}
    strict = document("a.b.strict", mode="base", rules=[rule("care", "Theirs")], scopes=["health"])
    own = document("a.b.own", mode="base", layer=0, rules=[rule("care", "Mine")], scopes=["adult"])
    above = document("a.b.above", situational_hooks=[hook])
    active = selected(above, others=[strict, own], choice=Choice(("a.b.own",)), situation=PAIRS)
    assert ([it.rule for it, _ in active.composed.rules], active.code.nano) == (["Theirs"], "A3+H")
    codes = [it.code for it in active.composed.conflicts]
    assert codes == ["CONFLICT_SCOPE_MISMATCH", "CONFLICT_BASE_OVERRIDE"]
