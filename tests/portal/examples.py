from apps.portal.models import Share
from apps.tenants.scope import scope

CONSENT = {"purpose": "Errands", "ends": "2999-01-01"}
BODIES = {
    "ask_for_consent": {"purpose": "Errands"},
    "propose_progress": {"text": "Played a scale"},
    "propose_changes": {"changes": {"public_profile": {"goal": "Sing"}}, "source": "They said so"},
    "share": lambda ids: {"session_id": ids["session_id"]},
}
FORMS = {
    "connect": CONSENT,
    "change-consent": CONSENT,
    "consent-request": CONSENT,
    "hide-field": {"hide": "goal"},
    "share-session": lambda ids: {"consent_id": ids["consent_id"]},
    "portal-invite": {"purpose": "Errands"},
    "portal-ask": {"purpose": "Errands"},
    "portal-progress": {"text": "Played a scale", "date": "2026-03-02"},
}


def populate(world):
    ids = world.ids
    shared = {"organisation": world.person.organisation, "session_id": ids["session_id"]}
    with scope(world.person.organisation.id):
        for consent, name in (
            ("consent_id", "share_id"),
            ("agent_consent_id", "share_id of party"),
        ):
            ids[name] = Share.objects.create(consent_id=ids[consent], last_ordinal=1, **shared).id
