from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from vcp import adaptation as sdk
from vcp.extensions import personal as sdk_personal

from apps.context.protocol import flags, protection, transitions, wire
from apps.context.protocol.decay import Decay
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL, Context, Level
from apps.context.protocol.machine import Machine
from apps.context.protocol.relational import read_notation
from apps.context.protocol.transitions import Moment
from apps.core.errors import Invalid

NOW = datetime(2026, 7, 1, tzinfo=UTC)

intensities = st.integers(1, 5)
halves = st.text("abcé_ 👶", min_size=1, max_size=8)
relationships = st.tuples(halves, halves).map(":".join).map(lambda it: (it,))
personals = st.fixed_dictionaries(
    {},
    optional={
        name: st.builds(Level, st.sampled_from(list(it.weights)), st.none() | intensities)
        for name, it in PERSONAL.items()
    },
)
decays = st.builds(
    Decay,
    st.integers(1, 20_000),
    st.sampled_from(["exponential", "linear", "step"]),
    st.none() | st.integers(1, 80_000),
    st.sampled_from([(), ((60, 4), (900, 2), (5000, 1)), ((1, 1),)]),
)


def contexts(values_of):
    situational = {
        name: st.lists(st.sampled_from(values), min_size=1, unique=True).map(tuple)
        if (values := values_of(name))
        else relationships
        for name in SITUATIONAL
    }
    return st.builds(Context, st.fixed_dictionaries({}, optional=situational), personals)


ours = contexts(lambda name: list(SITUATIONAL[name].emoji))
the_sdks = contexts(lambda name: list(sdk.SituationalDimension.from_name(name).values.values()))


def in_sdk(context):
    """Built from the SDK's own tables, by name."""
    situational = {}
    for name, values in context.situational.items():
        dimension = sdk.SituationalDimension.from_name(name)
        emoji = {value: symbol for symbol, value in dimension.values.items()}
        situational[dimension] = [emoji.get(value, value) for value in values]
    personal = {
        sdk.PersonalStateDimension.from_name(name): sdk.PersonalState(it.value, it.stated)
        for name, it in context.personal.items()
    }
    return sdk.VCPContext(situational, personal)


@given(ours)
def test_the_codec_round_trips_and_the_sdk_drops_nothing(context):
    text = wire.encode(context)
    assert wire.decode(text) == context
    assert wire.decode(text.replace("\ufe0f", "")) == context
    assert sdk.VCPContext.decode(text).encode() == text


@given(the_sdks)
def test_the_sdk_reads_what_we_write_and_we_read_what_it_writes(context):
    theirs = in_sdk(context)
    assert sdk.VCPContext.decode(wire.encode(context)).to_json() == theirs.to_json()
    assert wire.decode(theirs.encode()) == context


@given(
    ours, st.integers(0, 200), st.text("|‖:⏰👥🧠🪢\u200d\ufe0f 4x", max_size=3), st.integers(0, 3)
)
def test_damaged_text_is_refused_with_a_position_or_read_to_a_canonical_form(context, at, new, cut):
    text = wire.encode(context)
    text = text[:at] + new + text[at + cut :]
    try:
        position, read = None, wire.decode(text)
    except wire.WireError as error:
        position = error.extra["position"]
    if position is None:
        assert wire.decode(wire.encode(read)) == read
    else:
        assert 1 <= position <= len(text) + 1


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("📍🏡|⏰🌅", "⏰🌅|📍🏡"),
        ("⏰\ufe0f🌅\ufe0f‖⚡\ufe0fpressured:4", "⏰🌅‖⚡pressured:4"),
        ("🌡☀", "🌡️☀️"),
        ("🎭🚨🏥", "🎭🚨🏥"),
        ("👥👥", "👥👥"),
        ("👥👶👔👶", "👥👶👔"),
        ("👥🧑‍🤝‍🧑🤝👨‍⚕", "👥👥🤝👨‍⚕️"),
        ("🎭⚰️|🔶⏰", "🎭😢|🔶⏱️"),
        ("🩺pain:5", "‖🩺pain:5"),
        ("🩺unwell:4:migraine", "‖🩺unwell:4"),
        ("🪢cafe\u0301:social", "🪢café:social"),
    ],
)
def test_canonical_form(text, canonical):
    assert wire.encode(wire.decode(text)) == canonical


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        (" 📍🏡", 1, "a dimension must start here"),
        ("📍🏡|🦄🏡", 4, "📍 space"),
        ("📍🏡|", 4, "a dimension must start here"),
        ("📍🏡‖", 4, "a dimension must start here"),
        ("📍", 2, "🏡 home"),
        ("📍🏡🦄", 3, "🏢 office"),
        ("📍🏡|📍🏢", 4, "space appears twice"),
        ("‖📍🏡", 2, "belongs before"),
        ("‖🧠banana:3", 3, "focused, reflective"),
        ("‖🧠focused:x", 11, "1, 2, 3, 4 or 5"),
        ("‖🧠focused:9", 11, "1, 2, 3, 4 or 5"),
        ("‖🧠focused:3:", 13, "sub-signal"),
        ("🪢friend", 2, "tie:function"),
        ("📍🏡‖🧠foggy‖⚡critical", 10, "only once"),
        ("📍" + "🏡" * 5000, 4097, "longer than"),
    ],
    ids=lambda it: str(it)[:12],
)
def test_what_cannot_be_read_is_refused_at_its_position(text, position, cause):
    with pytest.raises(wire.WireError, match=f"position {position}: .*{cause}"):
        wire.decode(text)


@given(decays, intensities, st.floats(-300, 1e6), st.floats(0, 1e6))
def test_decay_never_rises_and_nothing_comes_back(decay, declared, elapsed, more):
    assert declared >= decay.raw(declared, elapsed) >= decay.raw(declared, elapsed + more) >= 1
    assert decay.has_expired(declared, elapsed) <= decay.has_expired(declared, elapsed + more)


@given(decays, intensities)
def test_a_signal_lasts_until_it_is_below_one_and_a_half_and_for_a_half_life(decay, declared):
    end = decay.lifetime(declared)
    assert end >= decay.half_life
    assert decay.raw(declared, end + 0.01) < 1.5
    assert end == decay.half_life or decay.raw(declared, end - 0.01) >= 1.5


@given(st.sampled_from(list(PERSONAL)), intensities, st.integers(0, 50_000))
def test_floored_decay_agrees_with_the_sdk(name, declared, elapsed):
    dimension = PERSONAL[name]
    config = sdk_personal.DecayConfig(
        dimension.half_life,
        fresh_window_seconds=dimension.fresh_window,
        stale_threshold=dimension.stale_threshold,
    )
    theirs = declared, NOW, config, NOW + timedelta(seconds=elapsed)
    decay = Decay(dimension.half_life)
    assert decay.floored(declared, elapsed) == sdk_personal.compute_decayed_intensity(*theirs)
    lifecycle = sdk_personal.compute_lifecycle_state(*theirs).value
    assert decay.floored_lifecycle(declared, elapsed, dimension) == lifecycle


def test_the_three_curves():
    assert Decay(720).raw(4, 360) == pytest.approx(3.121, abs=0.001)
    assert [Decay(100, "linear").raw(5, t) for t in (100, 400, 900)] == [4, 1, 1]
    assert Decay(100, "linear", 200).raw(5, 100) == 3
    assert [Decay(100, "step").raw(3, t) for t in (99, 100, 200)] == [3, 2, 1]


@given(personals, st.sampled_from(list(PERSONAL)))
def test_a_more_vulnerable_state_never_lowers_protection(personal, name):
    weights = PERSONAL[name].weights

    def rank(level):
        rest = {key: it for key, it in personal.items() if key != name}
        return protection.ORDER.index(protection.level(rest | ({name: level} if level else {})))

    ranks = {(value, n): rank(Level(value, n)) for value in weights for n in range(1, 6)}
    assert min(ranks.values()) >= rank(None)
    for (value, n), lower in ranks.items():
        worse = [it for (v, m), it in ranks.items() if weights[v] >= weights[value] and m >= n]
        assert min(worse) >= lower


@pytest.mark.parametrize(
    ("text", "table", "score", "level"),
    [
        ("🩺pain:4", "critical", "elevated", "critical"),
        ("🔋depleted:5", "standard", "high", "high"),
        ("🩺pain:3", "standard", "elevated", "elevated"),
        ("🧠focused:5|⚡critical:1", "standard", "standard", "standard"),
    ],
)
def test_the_higher_of_the_two_mappings_wins(text, table, score, level):
    personal = wire.decode(text).personal
    found = protection.by_table(personal), protection.by_score(personal), protection.level(personal)
    assert found == (table, score, level)
    assert protection.vulnerability(wire.decode("🧠foggy:3|🩺pain:4").personal) == 0.4048


@pytest.mark.parametrize(
    ("before", "after", "severity", "affects_safety"),
    [
        ("👥👶👔", "👥👔👶", "none", False),
        ("📍🏡", "📍🏢", "minor", False),
        ("🧠focused:3", "🧠foggy:4", "minor", False),
        ("", "🩺pain:5", "minor", True),
        ("🧠focused:3", "🧠focused:3|🩺pain:4", "major", True),
        ("🧠focused:3", "🧠focused:3|🩺unwell:4", "minor", True),
        ("🧠focused:1", "🧠focused:4", "major", False),
        ("", "🧠foggy|💭calm|🔋rested", "major", False),
        ("📍🏡", "⏰🌙|📍🏢‖💭calm", "major", False),
        ("📍🏡", "📍🏡|🎭🎂", "major", False),
        ("📍🏡", "📍🏡|🔶💸", "major", True),
        ("📍🏡", "📍🏡|👥👶", "major", True),
        ("", "🌡️🔥", "emergency", True),
        ("", "🔶👮", "emergency", True),
        ("🎭🚨", "🎭🚨", "emergency", True),
    ],
)
def test_severity(before, after, severity, affects_safety):
    moments = Moment(wire.decode(before)), Moment(wire.decode(after))
    found = transitions.detect(*moments, "person", NOW)
    assert (found.severity, found.affects_safety) == (severity, affects_safety)


@given(the_sdks, the_sdks)
def test_no_transition_is_rated_lower_than_the_sdk_rates_it(before, after):
    tracker = sdk.StateTracker()
    tracker.record(in_sdk(before))
    theirs = tracker.record(in_sdk(after))
    order = ["none", "minor", "major", "emergency"]
    ours = transitions.detect(Moment(before), Moment(after), "person", NOW).severity
    assert order.index(ours) >= order.index(theirs.severity.value if theirs else "none")


def test_a_conflict_keeps_the_old_context_unless_it_is_resolved():
    home, work = wire.decode("📍🏡|👥👤"), wire.decode("📍🏢|👥👔")
    for resolved, context in ((True, work), (False, home)):
        machine = Machine(NOW, "active", home)
        machine.signal(work, NOW)
        machine.tick(NOW + timedelta(seconds=39), lambda _: False)
        assert machine.mode == "conflict"
        if resolved:
            machine.adopt(NOW + timedelta(seconds=39))
        machine.tick(NOW + timedelta(seconds=40), lambda _: False)
        assert (machine.mode, machine.context) == ("active", context)


def test_a_safety_change_skips_the_dwell():
    machine = Machine(NOW, "active", wire.decode("📍🏡"))
    machine.signal(wire.decode("📍🏡|👥👶"), NOW)
    machine.tick(NOW + timedelta(seconds=3), lambda _: True)
    assert machine.context == wire.decode("📍🏡|👥👶")


@pytest.mark.parametrize(
    ("private", "raised"),
    [
        ({"childcare_hours": "8 to 3"}, {"time_limited", "schedule_irregular"}),
        ({"schedule": "Night SHIFTS"}, {"energy_variable", "schedule_irregular"}),
        ({"schedule": {"mon": 1}}, {"energy_variable", "schedule_irregular"}),
        ({"schedule": "nine to five"}, set()),
        ({"schedule": "Afternoon calls, and a fortnightly review"}, set()),
        ({"schedule": "9 to 5, no night shifts or on-call"}, set()),
        ({"Work schedule": "no nights, early_shift"}, {"energy_variable", "schedule_irregular"}),
        ({"health_conditions": "None known.", "childcare_hours": "N/A"}, set()),
        ({"financial_stress": "Low", "neighbor_situation": "no issues"}, set()),
        ({"Financial constraints": "no money"}, {"budget_limited"}),
        ({"medicalConditions": "low iron"}, {"energy_variable", "health_considerations"}),
        ({"Neighbour situation": "thin walls"}, {"noise_restricted"}),
        ({"Health condition": "asthma"}, {"energy_variable", "health_considerations"}),
        ({"health_conditions": ["None"], "financial_stress": "none"}, set()),
        (
            {"financial_stress": "high", "noise_sensitive": 1},
            {"budget_limited", "noise_restricted"},
        ),
        ({"mobility_limited": True, "housing": "a boat"}, {"mobility_limited"}),
    ],
)
def test_flags(private, raised):
    assert {flag for flag, is_set in flags.effective(private, {}).items() if is_set} == raised


def test_interiora_notation():
    assert list(read_notation("E:3 I?:5", None)) == ["engagement", "involvement"]
    assert list(read_notation("E:3", "interiora-v5.0")) == ["entropy"]
    assert [it.uncertain for it in read_notation("V:7 G:8? FC?:2", None).values()] == [0, 1, 1]
    for text in ("V:7 X:1", "V:7 G:0", "V:7 V:8", "V:7 G:10"):
        with pytest.raises(Invalid, match="position 5"):
            read_notation(text, None)
