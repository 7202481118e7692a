BODIES = {"mint_personal_token": {"name": "Laptop"}, "set_admin_token": {"new_token": "k" * 40}}
ADMINS_MAY = {"revoke_token"}


def populate(world):
    world.ids["token_id"] = world.person.post("/tokens", **{"Idempotency-Key": "populate"})["id"]
