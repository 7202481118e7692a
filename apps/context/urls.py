from django.urls import URLPattern, path

from apps.context.api import agents, profiles, state

api = [
    path("state", state.State.as_view()),
    path("state/emergency", state.Emergency.as_view()),
    path("state/settings", state.Settings.as_view()),
    path("state/history", state.History.as_view()),
    path("profiles", profiles.Profiles.as_view()),
    path("profiles/<id:profile_id>", profiles.OneProfile.as_view()),
    path("profiles/<id:profile_id>/export", profiles.Export.as_view()),
    path("profiles/<id:profile_id>/confirm", profiles.Confirmation.as_view()),
    path("relationships", agents.Relationships.as_view()),
    path("relationships/<id:party_id>", agents.OneRelationship.as_view()),
    path("agent/signals", agents.Signals.as_view()),
    path("agent/relationship", agents.OwnRelationship.as_view()),
    path("agent/relationship/self-report", agents.SelfReport.as_view()),
    path("agent/relationship/norms", agents.Norms.as_view()),
    path("agent/relationship/torch", agents.Torch.as_view()),
    path("vcp/context", state.Vocabulary.as_view()),
    path("vcp/context/decode", state.Decode.as_view()),
]
pages: list[URLPattern] = []
