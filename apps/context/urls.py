from django.urls import path

from apps.context.api import agents, profiles, state
from apps.context.pages import profiles as editor
from apps.context.pages import state as now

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

pages = [
    path("state", now.board, name="state"),
    path("state/preset", now.preset, name="state-preset"),
    path("state/signal", now.signal, name="state-signal"),
    path("state/situation", now.situation, name="state-situation"),
    path("state/wire", now.paste, name="state-wire"),
    path("state/clear", now.clear, name="state-clear"),
    path("state/settings", now.settings, name="state-settings"),
    path("state/agents/<id:party_id>", now.relationship, name="state-relationship"),
    path("profiles", editor.index, name="profiles"),
    path("profiles/upload", editor.upload, name="profile-upload"),
    path("profiles/<id:profile_id>", editor.edit, name="profile"),
    path("profiles/<id:profile_id>/flags", editor.preview_flags, name="profile-flags"),
    path("profiles/<id:profile_id>/download", editor.download, name="profile-download"),
    path("profiles/<id:profile_id>/confirm", editor.confirm, name="profile-confirm"),
    path("profiles/<id:profile_id>/delete", editor.delete, name="profile-delete"),
]
