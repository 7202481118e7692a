from django.urls import path

from apps.messaging import pages as views
from apps.messaging.api import agents, outside, people

api = [
    path("agent/messages", agents.Messages.as_view()),
    path("agent/messages/<id:letter_id>/ack", agents.Acknowledgement.as_view()),
    path("agent/peers", agents.Peers.as_view()),
    path("agent/peers/<id:child_id>/resume", agents.Resumption.as_view()),
    path("agent/handoffs", agents.Handoffs.as_view()),
    path("vcp/negotiate", agents.Negotiation.as_view()),
    path("agent-messages", people.Accounts.as_view()),
    path("parties/<id:party_id>/standing", people.Standing.as_view()),
    path("parties/<id:party_id>/peers", people.AllowedPeers.as_view()),
    path("parties/<id:party_id>/suspend", people.Suspension.as_view()),
    path("parties/<id:child_id>/resume", people.Resumption.as_view()),
    path("parties/<id:party_id>/constraints", people.Constraints.as_view()),
    path("peers/<id:peer_id>", people.OnePeer.as_view()),
]

AGENT, HANDOFF = "messages/agents/<id:party_id>", "messages/handoffs/<id:handoff_id>"

pages = [
    path(".well-known/vcp/messages", outside.messages),
    path("messages", views.messages, name="messaging"),
    path("messages/agents", views.agents, name="messaging-agents"),
    path(f"{AGENT}/peers", views.allow_peer, name="allow-peer"),
    path(f"{AGENT}/suspend", views.suspend, name="suspend-agent"),
    path(f"{AGENT}/resume", views.resume, name="resume-agent"),
    path(f"{AGENT}/lift", views.lift, name="lift-constraints"),
    path("messages/peers/<id:peer_id>/remove", views.remove_peer, name="remove-peer"),
    path("messages/handoffs", views.sessions, name="messaging-handoffs"),
    path(f"{HANDOFF}/allow", views.allow_handoff, name="allow-handoff"),
    path(f"{HANDOFF}/take-back", views.take_back, name="take-back-handoff"),
]
