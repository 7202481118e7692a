from apps.audit.registry import Kind, Sees, declare

declare(
    Kind.SHARING,
    {
        "share.added": "{who} shared a {kind} with {party}",
        "share.removed": "{who} stopped sharing a {kind} with {party}",
        "share.read": "{who} read a {kind} that you shared",
    },
    doer=Sees.OUTLINE,  # A session's id opens its discovery document.
)
