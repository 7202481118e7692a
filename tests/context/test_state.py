from datetime import timedelta

import pytest
from django.utils import timezone

from apps.context import tasks
from apps.context.models import HistoryEntry, Relationship, Vault
from apps.context.selectors import context_of
from apps.context.services import changes
from tests.database import dump

pytestmark = pytest.mark.usefixtures("wait")

FULL = "⏰🌅|📍🏡|👥👶|📡💻‖🧠overloaded:4|💭tense:3|🔋fatigued:3|⚡pressured:4|🩺neutral:1"
GUESS = {"source": "inferred", "confidence": 0.6}


def wire_of(person):
    return person.get("/state")["wire"]


def mind(**signal):
    return {"personal": {"cognitive_state": signal}}


@pytest.fixture
def fired(monkeypatch):
    found = []
    monkeypatch.setattr(changes, "listeners", [])
    changes.on_transition(lambda _, it: found.append((it.cause, it.severity)))
    return found


def test_put_replaces_and_patch_merges(owner):
    first = owner.put("/state", {"wire": FULL})
    assert [first[it] for it in ("wire", "protection_level", "transition")] == [
        FULL,
        "high",
        "major",
    ]
    assert owner.get("/state").json == first.json
    assert owner.put("/state", {"wire": FULL})["transition"] == "none"
    parts = {"situational": {"space": "office", "company": ["👔"]}, **mind(category="foggy")}
    assert owner.put("/state", parts)["wire"] == "📍🏢|👥👔‖🧠foggy:3"
    merged = owner.patch("/state", {"situational": {"space": None, "time": "daytime"}})
    assert merged["wire"] == "⏰☀️|👥👔‖🧠foggy:3"
    assert owner.delete("/state")["wire"] == ""


def test_provenance_stays_beside_the_wire(owner):
    sent = {"wire": "🩺unwell:4:migraine", "source": "measured", "confidence": 0.8}
    state = owner.put("/state", sent)
    signal = state["personal"]["body_signals"]
    assert state["wire"] == "‖🩺unwell:4"
    assert [signal[it] for it in ("extended", "source", "confidence")] == [
        "migraine",
        "measured",
        0.8,
    ]


def test_a_signal_fades_on_reading(owner, wait):
    owner.patch("/state", {"preset": "in_a_hurry"})
    seen = []
    for seconds in (0, 59, 1, 840, 1420):
        wait(seconds=seconds)
        signal = owner.get("/state")["personal"]["perceived_urgency"]
        seen.append((signal["intensity"], signal["lifecycle"], signal["source"]))
    assert seen == [
        (4, "set", "preset"),
        (4, "active", "preset"),
        (4, "decaying", "preset"),
        (3, "decaying", "decayed"),
        (2, "stale", "decayed"),
    ]
    wait(seconds=10)
    assert (wire_of(owner), owner.get("/state")["protection_level"]) == ("", "standard")


def test_pinning_holds_and_unpinning_starts_again(owner, wait):
    owner.put("/state", mind(value="foggy", intensity=5, decay={"curve": "linear"}))
    wait(seconds=720)
    owner.patch("/state", {"pinned": {"cognitive_state": True}})
    wait(days=3)
    assert owner.patch("/state", {"pinned": {"cognitive_state": False}})["wire"] == "‖🧠foggy:4"
    wait(seconds=960)
    assert wire_of(owner) == "‖🧠foggy:3"


def test_a_mild_signal_is_not_stale_at_once(owner, wait):
    owner.patch("/state", {"preset": "recovering"})
    wait(minutes=11)
    assert owner.get("/state")["personal"]["body_signals"]["lifecycle"] == "decaying"


def test_a_pin_on_the_page_holds_what_the_page_shows(owner, wait):
    owner.put("/state", {"wire": "🧠foggy:5"})
    wait(seconds=720)
    owner.browser.post("/state/signal", {"dimension": "cognitive_state", "do": "pin"})
    wait(hours=5)
    assert wire_of(owner) == "‖🧠foggy:3"


def test_short_and_null_forms_are_read(owner):
    short = {"cognitive_state": "overloaded:4", "emotional_tone": "calm"}
    state = owner.put("/state", {"wire": None, "situational": None, "personal": short})
    assert state["wire"] == "‖🧠overloaded:4|💭calm:3"
    assert owner.put("/state", {"wire": "📍🏡", "personal": None})["wire"] == "📍🏡"
    for odd in ("foggy:9", "foggy:", "foggy:x", "sleepy"):
        assert owner.put("/state", {"personal": {"cognitive_state": odd}}).status == 400


def test_graded_reports_cannot_weigh_what_the_person_declared(owner, helper):
    def levels(declared):
        for intensity in range(1, 6):
            owner.put("/state", {"wire": declared})
            helper.post("/agent/signals", {"wire": f"🔋depleted:{intensity}", **GUESS})
            yield owner.get("/state")["protection_level"]

    seen = list(levels("🧠focused:1"))
    assert (seen[0], seen[-1]) == ("standard", "high")
    assert list(levels("🧠distracted:3")) == list(levels("🧠foggy:2")) == seen
    assert list(levels("🧠foggy:2|💭tense:1")) == list(levels("🧠focused:1|💭calm:1"))


def test_engagement_resets_a_live_cognitive_state_alone(owner, helper, wait):
    owner.put("/state", {"wire": "🧠foggy:5|⚡pressured:5"})
    wait(seconds=900)
    helper.post("/agent/signals", {"engaged": True})
    assert wire_of(owner) == "‖🧠foggy:5|⚡pressured:3"
    wait(hours=2)
    assert owner.patch("/state", {"engaged": True})["wire"] == ""


def test_the_sweep_fires_each_transition_once_and_erases(owner, in_scope, wait, fired):
    owner.put("/state", {"wire": "📍🏡‖💭tense:5"})
    events = dump()["audit_event"]
    for span in ({"seconds": 1800}, {"seconds": 1}, {"hours": 2}, {"hours": 6}):
        wait(**span)
        tasks.settle_states()
    assert fired == [("person", "minor"), *[("decay", "minor")] * 3]
    assert Vault.objects.get().sealed_state is None
    assert dump()["audit_event"] == events


def test_the_sweep_goes_on_past_a_batch_and_a_damaged_row(
    owner, colleague, admin, in_scope, wait, monkeypatch, caplog
):
    for person in (owner, colleague, admin):
        person.put("/state", {"wire": "📍🏡"})
    Vault.objects.filter(pk=owner.member.id).update(sealed_state=b"x" * 50)
    monkeypatch.setattr(tasks, "BATCH_SIZE", 1)
    monkeypatch.setattr(tasks.settle_states, "delay", tasks.settle_states)
    wait(days=1)
    tasks.settle_states()
    assert [it.pk for it in Vault.objects.exclude(sealed_state=None)] == [owner.member.id]
    assert "cannot be decrypted" in caplog.text
    assert owner.get("/state").refusal == (500, "INTERNAL_ERROR")


def test_an_emergency_ends_only_when_cleared(owner, helper, in_scope, wait, fired):
    assert owner.put("/state", {"wire": "📍🏥|🎭🚨‖⚡critical:5"})["transition"] == "emergency"
    wait(days=9)
    helper.post("/agent/signals", {"wire": "🎭🎂", **GUESS})
    owner.put("/state", {"wire": "🎭🎂", **GUESS})
    assert wire_of(owner) == "🎭🚨"
    assert fired == [("person", "emergency"), ("decay", "minor")]
    assert "critical" not in repr(context_of(owner.member.id).state)

    moved_on = owner.put("/state", {"wire": "📍🏡"})
    assert moved_on["mode"] == "emergency"
    assert moved_on["emergency"]["situational"] == {"occasion": ["emergency"]}
    assert ("occasion", "emergency") in context_of(owner.member.id).for_rules(hearsay=True).pairs
    cleared = owner.delete("/state/emergency")
    assert (cleared["wire"], cleared["mode"], cleared["emergency"]) == ("📍🏡", "active", None)


def test_silence_degrades_only_a_source_that_streams(owner, colleague, wait):
    assert owner.put("/state", {"wire": "📍🏡", "streams": True})["mode"] == "idle"
    colleague.put("/state", {"wire": "📍🏡"})
    wait(seconds=31)
    assert [it.get("/state")["mode"] for it in (owner, colleague)] == ["degraded", "active"]
    assert wire_of(owner) == "📍🏡"
    owner.put("/state", {"wire": "📍🏡", "streams": True})
    wait(seconds=10)
    assert owner.get("/state")["mode"] == "active"


def test_an_inference_never_overrides_a_live_declaration(owner, helper, wait):
    owner.put("/state", {"wire": "📍🏡‖🧠focused:4"})
    guess = {"wire": "📍🏢‖🧠overloaded:5|💭tense:2", **GUESS}
    helper.post("/agent/signals", {**guess, "source": "declared"})
    assert owner.put("/state", guess)["wire"] == "📍🏡‖🧠focused:4|💭tense:2"
    wait(hours=1)
    helper.post("/agent/signals", guess)
    signal = owner.get("/state")["personal"]["cognitive_state"]
    labels = [signal[it] for it in ("value", "inferred", "confidence", "hearsay", "reported_by")]
    assert labels == ["overloaded", True, 0.6, True, helper.id]
    corrected = owner.patch("/state", mind(value="foggy"))["personal"]["cognitive_state"]
    assert (corrected["value"], corrected["hearsay"]) == ("foggy", False)


def test_a_dismissed_inference_stays_away_for_a_half_life(owner, helper, wait):
    guess = {"wire": "🧠overloaded:5", **GUESS}
    helper.post("/agent/signals", guess)
    owner.patch("/state", {"personal": {"cognitive_state": None}})
    helper.post("/agent/signals", guess)
    assert wire_of(owner) == ""
    wait(seconds=721)
    helper.post("/agent/signals", guess)
    assert wire_of(owner) == "‖🧠overloaded:5"


def test_hearsay_may_warn_but_not_reassure(owner, helper):
    owner.put("/state", {"wire": "👥👤|🌡️🔇"})
    helper.post("/agent/signals", {"wire": "👥👶👔|🌡️🔥", **GUESS})
    assert wire_of(owner) == "👥👤👶|🌡️🔇🔥"
    helper.post("/agent/signals", {"situational": {"environment": None}, **GUESS})
    assert wire_of(owner) == "👥👤👶|🌡️🔇🔥"
    assert helper.post("/agent/signals", mind(value="foggy", pinned=True, **GUESS)).status == 400


def test_body_signals_are_inferred_only_after_opting_in(owner, helper):
    guess = {"wire": "🩺pain:4", **GUESS}
    assert owner.put("/state", guess).status == 403
    assert helper.post("/agent/signals", {**guess, "source": "measured"}).status == 403
    owner.patch("/state/settings", {"infer_body_signals": True})
    helper.post("/agent/signals", guess)
    assert wire_of(owner) == "‖🩺pain:4"
    owner.patch("/state/settings", {"infer_body_signals": False})
    assert wire_of(owner) == ""


def test_history_is_kept_only_while_the_person_wants_it(owner, in_scope, wait):
    owner.put("/state", {"wire": "📍🏫"})
    owner.patch("/state/settings", {"keep_history": True})
    for text in ("📍🏡", "📍🏢"):
        wait(seconds=1)
        owner.put("/state", {"wire": text})
    assert [it["wire"] for it in owner.get("/state/history")["entries"]] == ["📍🏢", "📍🏡"]
    wait(days=365)
    tasks.erase_leftovers()
    assert HistoryEntry.objects.count() == 1
    owner.patch("/state/settings", {"keep_history": False})
    assert not HistoryEntry.objects.exists()


def test_presets_of_ones_own(owner):
    owner.patch("/state/settings", {"presets": {"Commute": "📍🚗‖🔋wired:2", "Gone": "📍🏡"}})
    assert list(owner.patch("/state/settings", {"presets": {"Gone": None}})["presets"]) == [
        "Commute"
    ]
    owner.patch("/state", {"preset": "executive_dysfunction"})
    assert owner.patch("/state", {"preset": "Commute"})["wire"] == "📍🚗‖🧠foggy:4|🔋wired:2"
    assert owner.patch("/state/settings", {"presets": {"Odd": "🦄"}}).status == 400


def test_a_clock_may_be_five_minutes_fast(owner):
    def declare(seconds):
        at = (timezone.now() + timedelta(seconds=seconds)).isoformat()
        return owner.put("/state", mind(value="foggy", declared_at=at))

    assert declare(300).status == 200
    assert "in the future" in declare(301)["message"]


@pytest.mark.parametrize(
    ("body", "listed"),
    [
        ({"wires": ""}, "wire, situational, personal"),
        ({"wire": "📍🏡🦄"}, "🏢 office"),
        ({"wire": "📍🏡", **mind(value="foggy")}, "not two"),
        ({"situational": {"place": ["home"]}}, "time, space, company"),
        ({"situational": {"space": ["moon"]}}, "🏡 home"),
        ({"situational": {"relationship": ["a:b", "c:d"]}}, "one value"),
        ({"personal": {"mood": {"value": "calm"}}}, "emotional_tone"),
        (mind(value="calm"), "focused, reflective"),
        (mind(value="foggy", level=4), "intensity"),
        (mind(value="foggy", intensity=6), "less than or equal to 5"),
        (mind(value="foggy", source="guessed"), "'inferred_local'"),
        (mind(value="foggy", source="inferred"), "below 1"),
        (mind(value="foggy", decay={"curve": "cubic"}), "'linear'"),
        (
            mind(
                value="foggy",
                decay={"curve": "step", "steps": [{"after_seconds": 9, "intensity": 2}]},
            ),
            "end at intensity 1",
        ),
        ({"preset": "sleepy"}, "in_a_hurry"),
        ({"wire": "📍🏢", "pinned": {"energy_level": True}}, "no live energy_level"),
    ],
)
def test_invalid_values_are_refused_with_the_valid_ones(owner, body, listed):
    owner.put("/state", {"wire": "📍🏡"})
    before = dump()
    reply = owner.patch("/state", body)
    assert reply.refusal == (400, "VALIDATION_ERROR")
    assert listed in reply["message"]
    assert dump() == before


def test_decoding(agent):
    read = agent.post("/vcp/context/decode", {"value": "📍🏡|⏰🌅‖🩺unwell:4:migraine"})
    assert read["canonical"] == "⏰🌅|📍🏡‖🩺unwell:4"
    assert read["situational"] == {"time": ["morning"], "space": ["home"]}
    assert read["personal"]["body_signals"]["extended"] == "migraine"
    assert agent.post("/vcp/context/decode", {"value": "📍🏡|x"})["position"] == 4


def test_a_relationship_stays_between_its_partners(owner, helper, in_scope):
    path = "/agent/relationship"
    assert helper.put(f"{path}/self-report", {"notation": "V:7 G:8"}).status == 400
    helper.put(f"{path}/self-report", {"valence": {"value": 4, "uncertain": True}})
    helper.put(f"{path}/self-report", {"notation": "TF:9 V:7 G:8?"})
    (norm,) = helper.post(f"{path}/norms", {"description": "Ask first"})["established_norms"]
    assert (norm["origin"], norm["active"]) == ("ai", False)
    assert helper.post(f"{path}/torch")["torch"]["primes"] == []

    accepted = {"established_norms": [{**norm, "active": True}]}
    seen = owner.patch(f"/relationships/{helper.id}", accepted)
    assert (seen["ai_self_model"]["notation"], seen["standing"]) == ("V:7 G:8? TF:9", "advisory")
    torch = helper.post(f"{path}/torch", {"gift": "Tests first", "session_id": "two"})["torch"]
    chain = helper.get(path)["lineage"]["torch_chain"]
    assert [it["session_id"] for it in chain] == [None, "two"]
    assert (torch["primes"], torch["trajectory"]) == (["Ask first"], "Improving")
    assert owner.get("/relationships")["relationships"][0]["continuity_depth"] == 2
    assert owner.new_party().get(path)["established_norms"] == []

    proposals = [helper.post(f"{path}/norms", {"description": "More"}).status for _ in range(11)]
    assert proposals == [200] * 10 + [409]
    owner.delete(f"/parties/{helper.id}")
    tasks.erase_leftovers()
    assert not Relationship.objects.exists()
