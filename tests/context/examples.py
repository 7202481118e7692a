from tests.people import Api

BODIES = {
    "create_profile": {"name": "Home"},
    "change_profile": {"name": "Away"},
    "declare_state": {"wire": "📍🏡‖🧠focused:4"},
    "change_state": {"engaged": True},
    "change_state_settings": {"infer_body_signals": True},
    "change_relationship": {"standing": "advisory"},
    "decode_context": {"value": "📍🏡"},
    "report_signals": {"personal": {"emotional_tone": {"value": "tense"}}, "confidence": 0.6},
    "report_self": {"notation": "V:7 G:8?"},
    "propose_norm": {"description": "Say when you are unsure"},
    "hand_torch": {},
}
FORMS = {
    "state-preset": {"preset": "in_a_hurry"},
    "state-signal": {"dimension": "energy_level", "value": "wired"},
    "state-situation": {"dimension": "space", "value": "home"},
    "state-settings": {"setting": "infer_body_signals", "value": "on"},
    "state-relationship": {"standing": "advisory"},
    "profiles": {"name": "Work"},
    "profile": {"name": "Work", "preference_model.overall_confidence": "1"},
}
CHANGES_NOTHING = {"decode_context"}


def populate(world):
    person, text = world.person, world.private_text
    profile = {"name": text, "private_context": {text: text}, "notes": {text: text}}
    world.ids["profile_id"] = person.post("/profiles", profile)["id"]
    person.patch("/state/settings", {"keep_history": True})
    person.put("/state", {"wire": f"🪢{text}:social‖🩺unwell:4:{text}"})
    Api(world.tokens["party"]).post("/agent/relationship/norms", {"description": text})
