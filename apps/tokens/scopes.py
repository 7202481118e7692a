"""What each kind of token may be allowed to do."""

from apps.tenants.actors import EVERY_SCOPE

READ = "sessions:read"
RECORD = "sessions:record"
RENAME = "sessions:rename"
CREATE = "sessions:create"
MANAGE = "sessions:manage"
HISTORY = "history:read"
TOKENS = "tokens:manage"
PARTIES = "parties:manage"
PROFILES = "profiles:manage"
STATE = "state:manage"
REPORT = "state:report"
RULES = "rules:manage"

PERSONAL = (EVERY_SCOPE, READ, RECORD, MANAGE, TOKENS, PARTIES, PROFILES, STATE, RULES)
SESSION = (READ, RECORD, RENAME)
AGENT = (READ, RECORD, RENAME, CREATE, HISTORY, REPORT)
STAKEHOLDER: tuple[str, ...] = ()

AGENT_DEFAULT = (READ, RECORD, RENAME, CREATE, REPORT)

# What a personal token must hold to hand out a scope that it cannot hold itself.
GRANTED_BY = {RENAME: MANAGE, CREATE: MANAGE, HISTORY: READ, REPORT: STATE}
