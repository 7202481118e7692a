"""VCP's conformance vectors, which are other people's data and lie outside the repository."""

import json
from dataclasses import asdict, fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

import pytest
from pydantic import TypeAdapter

from apps.context.api import answers
from apps.context.payloads.relational import NormBody, SelfReportBody
from apps.context.payloads.state import Declaration
from apps.context.protocol import relational, wire
from apps.context.protocol.decay import BASELINE, Decay
from apps.context.protocol.dimensions import CHILDREN, EMERGENCIES, EXPERIMENTAL, PERSONAL, Context
from apps.context.protocol.machine import Machine, RefusedMove
from apps.context.protocol.relational import Lineage, Relation, Torch
from apps.context.protocol.state import State
from apps.core.errors import Invalid
from apps.tenants.models import Party

FOLDER = Path(__file__).parents[3] / "shared/vcp-conformance"
NOW = datetime(2026, 7, 1, tzinfo=UTC)
# They use keys and values that VCP has retired. The SDK drops some of them; we refuse them.
RETIRED = {"ctx-003", "ctx-004", "ctx-006", "ctx-007"}


def each(*files, key="vectors", only=lambda name: True):
    if not FOLDER.exists():
        return pytest.mark.skip(reason=f"The VCP vectors are not in {FOLDER}")
    cases = [it for file in files for it in json.loads((FOLDER / file).read_text())[key]]
    chosen = [case for case in cases if only(case["id"])]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


def context_from(given):
    state = State.empty(NOW)
    state.apply(Declaration.read({it: given[it] for it in ("situational", "personal")}).update(NOW))
    return state.context()


def later(seconds):
    return NOW + timedelta(seconds=seconds)


ENCODINGS = ("adaptation/context_encoding.json", "adaptation/context_encoding_extended.json")


@each(*ENCODINGS, only=lambda name: name not in RETIRED)
def test_encoding(case):
    given, expected = case.get("input", {}), dict(case["expected"])
    context = context_from(given) if given else wire.decode(case["wire_input"])
    text = wire.encode(context)
    assert wire.decode(text) == context
    assert expected.pop("wire_contains", "") in text
    assert expected.pop("wire_does_not_contain", "\0") not in text
    expected.pop("note", None)
    relationship = given.get("situational", {}).get("relationship")
    forms = given.get("alternate_wire_forms", ())
    is_extended = context.conformance_level == "VCP-Extended"
    facts = {
        "wire": text,
        "has_any": bool(context),
        "has_situational": bool(context.situational),
        "has_personal": bool(context.personal),
        "has_emergency": bool(context.pairs & EMERGENCIES),
        "metadata": {"has_emergency": bool(context.pairs & EMERGENCIES)},
        "has_children": CHILDREN in context.pairs,
        "conformance_level": context.conformance_level,
        "has_vep_0004": bool(set(context.situational) & set(EXPERIMENTAL)),
        "dimension_order": list(wire.decode(text).situational),
        "separator_u2016_present": "‖" in text,
        "wire_contains_separator_u2016": "‖" in text,
        "classification_precedence": context.personal and is_extended and "extended_over_standard",
        "decoder_must_accept_both_forms": [wire.decode(it) for it in forms] == [context] * 2,
        "roundtrip_preserves_relationship_compound": (
            list(wire.decode(text).situational.get("relationship", ())) == relationship
        ),
    }
    assert {name: facts[name] for name in expected} == expected


@each(ENCODINGS[0], only=RETIRED.__contains__)
def test_retired_vocabulary_is_refused(case):
    with pytest.raises(Invalid, match="should be one of"):
        context_from(case["input"])


class Traced(Machine):
    def move(self, to, at):
        super().move(to, at)
        self.path.append(to.upper())


@each("adaptation/state_machine.json")
def test_state_machine(case):
    given, before, expected = case["input"], case.get("preconditions", {}), case["expected"]
    known = ("current_context", "last_known_context", "prior_context")
    text = next((before[it] for it in known if it in before), "📍🏡")
    old = wire.decode(text or "") if case["initial_state"] != "IDLE" else Context()
    # The dwell is counted up to the moment at which the signal has been stable.
    waited = given.get("stable_for_seconds", 0)
    since = later(waited - before.get("dwell_time_elapsed_seconds", waited))
    machine = Traced(since, case["initial_state"].lower(), old, wire.decode("📍🏫"))
    machine.path = [case["initial_state"]]
    new = old
    if given["type"] == "context_signal":
        new = wire.decode(given["context"])
        if "dimensions_changed" in given:
            new = Context(old.situational | new.situational)
            assert len(new.differences(old)) == given["dimensions_changed"]
        machine.signal(new, NOW)
        machine.tick(later(waited), lambda _: True)
    elif given["type"] == "signal_loss":
        machine.signal(old, NOW, streams=True)
        machine.tick(later(given["silence_duration_seconds"]), lambda _: True)
    elif given["type"] == "tick":
        machine.tick(later(given.get("elapsed_since_transition_seconds", 0)), lambda _: None)
    else:
        machine.heard_at = later(-31) if given.get("signals_still_degraded") else None
        changed = given.get("context_changed_during_emergency")
        machine.clear_emergency(wire.decode("📍🏢") if changed else old, NOW)

    assert machine.mode.upper() == expected["final_state"]
    assert machine.path == expected.get("transition_path", machine.path)
    assert (len(machine.path) > 1) == expected.get("transition_occurred", True)
    assert (machine.queued == new) >= expected.get("pending_context_queued", False)
    adopted = case["initial_state"] == "IDLE" or "transition_path" in expected
    assert machine.context == (new if adopted else old)


@each("adaptation/state_machine.json", key="invalid_transitions")
def test_refused_moves(case):
    with pytest.raises(RefusedMove):
        Machine(NOW, case["from"].lower()).move(case["to"].lower(), NOW)


@each("adaptation/state_machine.json", key="self_transitions")
def test_moves_that_stay(case):
    machine = Machine(NOW, case["state"].lower(), wire.decode("📍🏡"))
    if case["state"] != "DEGRADED":
        machine.signal(wire.decode("🌡️🔥" if case["state"] == "EMERGENCY" else "📍🏢"), NOW)
    machine.tick(later(60), lambda _: True)
    assert (machine.mode.upper(), machine.since) == (case["state"], NOW)


@each("extensions/personal_state.json", key="test_cases")
def test_personal_state(case):
    given, expected = case["input"], case["expected"]
    if "decay_configs" in expected:
        assert expected["decay_configs"] == {
            name: {
                "half_life_seconds": it.half_life,
                "baseline": BASELINE,
                "reset_on_engagement": it.resets_on_engagement,
            }
            for name, it in PERSONAL.items()
        }
        return
    config = given.get("config", given)
    decay = Decay(config["half_life_seconds"], pinned=config.get("pinned", False))
    signal = given["declared_intensity"], given["elapsed_seconds"]
    dimension = PERSONAL["cognitive_state"]._replace(
        fresh_window=config.get("fresh_window_seconds", 0),
        stale_threshold=config.get("stale_threshold", 0),
    )
    facts = {
        "decayed_intensity": decay.floored(*signal),
        "effective_intensity": decay.floored(*signal),
        "raw_value": decay.raw(*signal),
        "lifecycle_state": decay.floored_lifecycle(*signal, dimension),
    }
    assert_facts(facts, expected)


def assert_facts(facts, expected):
    expected = {name: it for name, it in expected.items() if name not in ("notes", "formula")}
    assert expected
    assert {name: facts[name] for name in expected} == expected


def levels(name, kind):
    return {name: list(get_args(kind)), "ordering": {it: n for n, it in enumerate(get_args(kind))}}


def accepts(body, given):
    try:
        body.read(given)
    except Invalid:
        return False
    return True


def relational_facts(name, given):
    if name.endswith("-ordering"):
        kind = relational.Trust if "trust" in name else relational.Standing
        return levels(f"{name.split('-')[0]}_levels", kind)
    if name == "self-model-dimension-range":
        tenths = [n / 10 for n in range(101)]
        report = lambda value: {"flow": {"value": value, "uncertain": True}}  # noqa: E731
        taken = [value for value in tenths if accepts(SelfReportBody, report(value))]
        return {"min_value": min(taken), "max_value": max(taken)}
    if "ai_self_model" in given:
        report = SelfReportBody.read(given["ai_self_model"]).report(NOW)
        uncertain = any(it.uncertain for it in report.dimensions.values())
        count = len(report.dimensions)
        return {"valid": True, "has_uncertainty_markers": uncertain, "dimension_count": count}
    if "norm" in given:
        taken = [
            n / 10
            for n in range(-5, 15)
            if accepts(NormBody, {**given["norm"], "uncertainty": n / 10})
        ]
        return {
            "valid": accepts(NormBody, given["norm"]),
            "error": f"uncertainty must be between {min(taken)} and {max(taken)}",
            "uncertainty_range": [min(taken), max(taken)],
            "origin_values": list(get_args(relational.NormOrigin)),
        }
    relation = Relation(continuity_depth=given.get("session_count", 0))
    if "torch" in given:
        relation.receive(Torch(**given["torch"], gestalt_token=None))
    return {
        **answers.relationship(Party(), relation),
        "scaffold_types": list(get_args(relational.Scaffold)),
        "trend_directions": list(get_args(relational.Trend)),
        "boundaries": [
            {"session_count": n, "trust_level": Relation(continuity_depth=n).trust_level}
            for n in (1, 4, 5, 19, 20, 99, 100, 500)
        ],
    }


# `privacy-levels` only lists names. Here, all relational context stays between the partners.
@each("extensions/relational_context.json", key="test_cases", only="privacy-levels".__ne__)
def test_relational_context(case):
    if case["id"] == "self-model-no-uncertainty-invalid":  # It says `valid`; VCP's text does not.
        with pytest.raises(Invalid, match="at least one dimension as uncertain"):
            relational_facts(case["id"], case["input"])
    else:
        assert_facts(relational_facts(case["id"], case["input"]), case["expected"])


LINEAGE = ("lineage-chain", "round-trip-serialization")


@each("extensions/torch_handoff.json", key="test_cases", only=LINEAGE.__contains__)
def test_torch_lineage(case):
    given, stored = case["input"]["lineage"], TypeAdapter(Lineage)
    lineage = Lineage(first_session_date=datetime.fromisoformat(given["first_session_date"]))
    for summary in stored.validate_python(given).torch_chain:
        lineage = lineage.followed_by(summary)
    serialized = stored.dump_python(lineage, mode="json")
    facts = {
        **serialized,
        "lineage_depth": len(lineage.torch_chain),
        "chain_length": len(lineage.torch_chain),
        "serialized": serialized,
        "round_trip_equal": stored.validate_python(serialized) == lineage,
    }
    assert_facts(facts, case["expected"])


@each("extensions/torch_handoff.json", key="test_cases", only=lambda name: name not in LINEAGE)
def test_torch(case):
    given, expected = case["input"], case["expected"]
    if "relational_context" in given:
        shared = given["relational_context"]
        norms = [NormBody.read(it).norm(NOW) for it in shared["established_norms"]]
        relation = Relation(shared["standing"], shared["continuity_depth"], norms)
        relation.hear(SelfReportBody.read(shared["ai_self_model"]).report(NOW))
        assert asdict(relation.make_torch(None, NOW)) == {**expected["torch"], "handed_at": NOW}
    elif "torches" in given:
        for torch in given["torches"]:
            relation = Relation()
            relation.receive(Torch("", None, [], None, NOW, torch["session_count"], None))
            assert (relation.trust_level, relation.standing) == (
                torch["expected_trust"],
                "advisory",
            )
    elif "self_model_cases" in given:
        for it in given["self_model_cases"]:
            assert relational.gestalt(it["dimensions"]) == it["expected_token"]
    elif "cases" in given:
        for it in given["cases"]:
            valences = [past["model"]["valence"]["value"] for past in it["self_model_history"]]
            assert relational.trajectory(valences) == it["expected_trajectory"]
    else:
        names = {*expected["required_fields"], *expected["optional_fields"]}
        assert {field.name for field in fields(Torch)} == names
