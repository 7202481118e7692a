from apps.compaction.models import ModelOptIn, Progress
from apps.tenants.scope import scope

BODIES = {"change_compaction_settings": {"use_model": False}}


def populate(world):
    owner = {"organisation": world.person.organisation}
    point = ["timeline", world.private_text, "user", 1, 0, 1, 0]
    with scope(world.person.organisation.id):
        Progress.objects.create(session_id=world.ids["session_id"], points=[point], **owner)
        ModelOptIn.objects.create(person=world.person.member, endpoint="http://m.example", **owner)
