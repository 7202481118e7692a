from apps.inbox import services as inbox
from apps.tenants.scope import scope


def populate(world):
    person = world.person
    with scope(person.organisation.id):
        question = inbox.Question(world.private_text)
        item, _ = inbox.ask(person.member.id, question, kind="example", asker_id=person.member.id)
    world.ids["item_id"] = item.id
