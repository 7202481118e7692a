from apps.audit.registry import Kind, declare

# Hidden from admins: that there was a question tells how a decision went.
declare(Kind.RULES, {"inbox.answered": "{who} answered a question in the inbox"})
