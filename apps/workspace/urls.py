from django.urls import path

from apps.workspace.views import (
    dashboard,
    inbox,
    messages,
    organising,
    paste,
    public,
    rules,
    settings,
    tokens,
    trash,
)

SESSION = "dashboard/sessions/<id:session_id>"
MESSAGE = f"{SESSION}/messages/<id:message_id>"
TOPIC = "dashboard/topics/<id:topic_id>"

pages = [
    path("", dashboard.home, name="home"),
    path("dashboard", dashboard.dashboard, name="dashboard"),
    path("dashboard/tree", dashboard.more_sessions, name="more-sessions"),
    path("dashboard/sessions", organising.new_session, name="new-session"),
    path(SESSION, organising.change_session, name="change-session"),
    path(f"{SESSION}/news", dashboard.news, name="news"),
    path(f"{SESSION}/events", dashboard.older_events, name="older-events"),
    path(f"{SESSION}/compactions", dashboard.older_compactions, name="older-compactions"),
    path(f"{SESSION}/compactions/<id:compaction_id>", dashboard.compaction, name="compaction"),
    path(f"{SESSION}/messages", messages.further, name="further-messages"),
    path(f"{SESSION}/delete-messages", messages.delete, name="delete-messages"),
    path(MESSAGE, messages.whole, name="whole-message"),
    path(f"{MESSAGE}/edit", messages.edit, name="edit-message"),
    path(f"{MESSAGE}/redact", messages.redact, name="redact-message"),
    path(f"{SESSION}/preview", paste.preview, name="preview-paste"),
    path(f"{SESSION}/paste", paste.add, name="paste"),
    path(f"{SESSION}/mint", tokens.mint, name="mint-session-token"),
    path(f"{SESSION}/tokens", tokens.manage, name="session-tokens"),
    path(f"{SESSION}/delete", trash.delete_session, name="delete-session"),
    path("dashboard/topics", organising.new_topic, name="new-topic"),
    path(TOPIC, organising.change_topic, name="change-topic"),
    path(f"{TOPIC}/delete", trash.delete_topic, name="delete-topic"),
    path("inbox", inbox.page, name="inbox"),
    path("inbox/<id:item_id>", inbox.item, name="inbox-item"),
    path("rules", rules.page, name="rules"),
    path("rules/contact", rules.name_contact, name="name-contact"),
    path("rules/agents/<id:party_id>", rules.bind_agent, name="bind-agent"),
    path("rules/topics/<id:topic_id>", rules.bind_topic, name="bind-topic"),
    path("trash", trash.page, name="trash"),
    path("trash/empty", trash.empty, name="empty-trash"),
    path("settings", settings.page, name="settings"),
    path("settings/time-zone", settings.set_time_zone, name="set-time-zone"),
    path("settings/admin-token", settings.set_admin_token, name="set-admin-token"),
    path("settings/tokens", settings.mint_token, name="mint-personal-token"),
    path("settings/tokens/<id:token_id>/revoke", settings.revoke_token, name="revoke-token"),
    path("s/<id:session_id>", public.page, name="public-session"),
    path("s/<id:session_id>/messages", public.further),
    path("s/<id:session_id>/messages/<id:message_id>", public.whole),
]
