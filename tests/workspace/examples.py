FORMS = {
    "new-session": lambda ids: {"topic_id": ids["topic_id"]},
    "change-session": {"public": "true"},
    "change-topic": {"shared": "true"},
    "empty-trash": {"shown_at": "2999-01-01T00:00:00Z"},
    "edit-message": {"content": "Edited"},
    "redact-message": {"everything": "true"},
    "delete-messages": lambda ids: {"ids": ids["message_id"]},
    "session-tokens": lambda ids: {"token_id": ids["session_token_id"], "revoke": "true"},
}
QUERIES = {"dashboard": "session={session_id}", "more-sessions": "topic={topic_id}"}
OTHER_PAGES = {"/s/"}
ADMINS_MAY = {"revoke-token"}
