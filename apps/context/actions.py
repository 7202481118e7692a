from apps.audit.registry import Kind, declare

declare(
    Kind.CONTEXT,
    {
        "context.profile.created": "{who} created a profile",
        "context.profile.changed": "{who} changed a profile",
        "context.profile.confirmed": "{who} confirmed a profile",
        "context.profile.deleted": "{who} deleted a profile",
        "context.state.changed": "{who} changed your state",
        "context.state.reported": "{who} reported how you seem",
        "context.settings.changed": "{who} changed your context settings",
        "context.relationship.changed": "{who} changed how you work with {party}",
        "context.relationship.reported": "{who} reported on itself",
        "context.relationship.handed_on": "{who} left a note for its next session",
    },
)
