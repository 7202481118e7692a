OTHER_PAGES = {"/admin"}

ADMIN_FORMS = {
    "member.change_role": {"role": "admin"},
    "invitation.add": {"email": "newcomer@example.com", "role": "member"},
    "party.add": {"name": "Conservatoire", "kind": "platform"},
    "party.mint_token": {"expires_in": "7d"},
}


def populate_admin(world, admin):
    person = world.person
    topic_id = person.new_topic(title="Glazes", description="Recipes for the kiln")
    person.patch(f"/topics/{topic_id}", {"shared": True})
    person.new_session(title="Celadon", topic_id=topic_id).say("How hot?", "Cone ten.")
    public = person.new_session(title=world.private_text)
    public.say(world.private_text)
    person.patch(public.admin_path, {"public": True})
    admin.new_party("coach")
    invitation = {"email": f"{person.member.id[-8:]}@example.com", "role": "member"}
    admin.browser.post("/admin/accounts/invitation/add/", invitation)
