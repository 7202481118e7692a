from apps.audit.registry import Kind, Sees, declare

declare(
    Kind.RULES,
    {
        "constitution.created": "{who} drafted a constitution",
        "constitution.edited": "{who} edited a constitution's draft",
        "constitution.draft_discarded": "{who} discarded a constitution's draft",
        "constitution.bound": "{who} bound the organisation to a constitution",
        "constitution.unbound": "{who} released the organisation from a constitution",
        "version.published": "{who} published a constitution",
        "version.imported": "{who} imported a constitution",
        "version.renewed": "{who} renewed a constitution's signature",
        "version.revoked": "{who} revoked a version of a constitution",
        "bundle.verified": "{who} verified a bundle: {verification_result}",
        "anchor.saved": "{who} trusted an issuer's key",
        "anchor.removed": "{who} stopped trusting an issuer's key",
        "issuer.updated": "{who} changed how rules are enforced",
        "signingkey.rotated": "{who} replaced a signing key",
        "signingkey.compromised": "{who} withdrew a compromised signing key",
    },
    admins=Sees.DETAILS,
)
# Admins get the results only as totals.
declare(
    Kind.RULES,
    {"decision.made": "{who} asked whether it may act, and the answer was “{decision}”"},
    admins=Sees.OUTLINE,
)
