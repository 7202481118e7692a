BODIES = {
    "mint_party_token": lambda ids: {"topic_ids": [ids["topic_id"]]},
    "start_session": {"title": "Errands"},
}


def populate(world):
    given = {"topic_ids": [world.ids["topic_id"]]}
    minted = world.person.post(f"/parties/{world.ids['party_id']}/tokens", given)
    world.tokens["party"] = minted["access_token"]
