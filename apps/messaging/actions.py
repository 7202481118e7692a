from apps.audit.registry import Kind, Sees, declare

declare(
    Kind.MESSAGING,
    {
        "envelope.sent": "{party} sent a message to another agent",
        "envelope.acknowledged": "{who} acknowledged a message",
        "agent.key_made": "{who} made a key to sign the messages of {party}",
        "peer.allowed": "{who} let {party} exchange messages with another agent",
        "peer.made_parent": "{who} gave {party} a parent agent",
        "peer.removed": "{who} removed a peer of {party}",
        "agent.unconstrained": "{who} lifted the constraints of {party}",
        "torch.handed": "{who} handed a session to {party}",
        "torch.allowed": "{who} let {party} take over a session",
        "torch.taken_back": "{who} took a session back from {party}",
    },
    admins=Sees.OUTLINE,
)
# Another person's agent may be the doer.
declare(
    Kind.MESSAGING,
    {
        "envelope.received": "{party} got a message from another agent",
        "agent.constrained": "{party} was given {count:constraint} by its parent",
        "agent.suspended": "{party} was suspended",
        "agent.resumed": "{who} resumed {party}",
    },
    admins=Sees.OUTLINE,
    doer=Sees.OUTLINE,
)
