from tests.people import Api

BODIES = {
    "ask_for_decision": {"action": "reply"},
    "mint_party_token": lambda ids: {"topic_ids": [ids["topic_id"]]},
    "start_session": {"title": "Errands"},
}


def populate(world):
    given = {"topic_ids": [world.ids["topic_id"]]}
    minted = world.person.post(f"/parties/{world.ids['party_id']}/tokens", given)
    world.tokens["party"] = minted["access_token"]
    for kind in ("party", "session"):
        worry = {"action": "reply", "concern": world.private_text}
        world.ids[f"decision_id of {kind}"] = Api(world.tokens[kind]).post(
            "/agent/decisions", worry
        )["id"]
