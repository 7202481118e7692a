from django.urls import path

from apps.recording.api import (
    agent,
    discovery,
    export,
    rules,
    schemas,
    session_tokens,
    sessions,
    topics,
)

AGENT = "agent/sessions/<id:session_id>"
SESSION = "sessions/<id:session_id>"
TOPIC = "topics/<id:topic_id>"

api = [
    path(f"{AGENT}/messages", agent.Messages.as_view()),
    path(f"{AGENT}/review", agent.Review.as_view()),
    path(f"{AGENT}/ingest", agent.Ingest.as_view()),
    path(f"{AGENT}/ingest-dry-run", agent.DryRun.as_view()),
    path(f"{AGENT}/compact", agent.Compact.as_view()),
    path(f"{AGENT}/compactions", agent.Compactions.as_view()),
    path(f"{AGENT}/protocol", discovery.Protocol.as_view()),
    path("agent/resolve", discovery.Resolve.as_view()),
    path("agent/schema/message", schemas.MessageSchema.as_view()),
    path("agent/schema/compact", schemas.CompactSchema.as_view()),
    path("agent/schema/ingest", schemas.IngestSchema.as_view()),
    path("sessions", sessions.Sessions.as_view()),
    path(SESSION, sessions.OneSession.as_view()),
    path(f"{SESSION}/archive", sessions.Archive.as_view()),
    path(f"{SESSION}/review", sessions.Review.as_view()),
    path(f"{SESSION}/events", sessions.Events.as_view()),
    path(f"{SESSION}/compactions", sessions.Compactions.as_view()),
    path(f"{SESSION}/compactions/<id:compaction_id>", sessions.OneCompaction.as_view()),
    path(f"{SESSION}/messages", agent.LegacyMessages.as_view()),
    path(f"{SESSION}/messages/delete", sessions.DeleteMessages.as_view()),
    path(f"{SESSION}/messages/<id:message_id>", sessions.OneMessage.as_view()),
    path(f"{SESSION}/import", sessions.Import.as_view()),
    path(f"{SESSION}/tokens", session_tokens.SessionTokens.as_view()),
    path("topics", topics.Topics.as_view()),
    path(TOPIC, topics.OneTopic.as_view()),
    path(f"{TOPIC}/constitution", rules.TopicConstitution.as_view()),
    path(f"{TOPIC}/rename", topics.Rename.as_view()),
    path(f"{TOPIC}/archive", topics.Archive.as_view()),
    path(f"{TOPIC}/sessions", topics.TopicSessions.as_view()),
    path("trash/empty", topics.EmptyTrash.as_view()),
    path("public/sessions/<id:session_id>", sessions.Public.as_view()),
    path("export", export.Export.as_view()),
]

pages = [
    path("r/<id:session_id>", discovery.RecordingUrl.as_view(), name="recording-url"),
    path("r/<id:session_id>/transcript", agent.Transcript.as_view()),
]
