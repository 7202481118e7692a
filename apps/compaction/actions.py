from apps.audit.registry import Kind, Sees, declare

declare(
    Kind.RECORDING,
    {"compaction.requested": "{who} asked for a compaction"},
    admins=Sees.DETAILS,
)
declare(
    Kind.SHARING,
    {
        "compaction.model_allowed": "{who} let the operator's model write compactions",
        "compaction.model_stopped": "{who} stopped the operator's model from writing compactions",
        "compaction.sent_to_model": "{who} sent {count:passage} of a session to the model",
        "compaction.model_failed": "The model wrote no compaction: {cause}",
    },
    admins=Sees.OUTLINE,
)
