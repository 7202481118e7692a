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
MANDATES = "mandates:manage"
SPEND = "mandates:spend"
AUDIT = "audit:read"
MESSAGE = "agents:message"
CONSENTS = "consents:manage"
CONTEXT = "context:read"
PROPOSE = "context:propose"
INVITE = "people:invite"

PERSONAL = (
    EVERY_SCOPE,
    READ,
    RECORD,
    MANAGE,
    TOKENS,
    PARTIES,
    PROFILES,
    STATE,
    RULES,
    CONSENTS,
    AUDIT,
    MANDATES,
)
SESSION = (READ, RECORD, RENAME, CONTEXT)
AGENT = (READ, RECORD, RENAME, CREATE, HISTORY, REPORT, CONTEXT, PROPOSE, AUDIT, SPEND, MESSAGE)
STAKEHOLDER_DEFAULT = (CONTEXT, PROPOSE, AUDIT)
STAKEHOLDER = (*STAKEHOLDER_DEFAULT, INVITE)

AGENT_DEFAULT = (READ, RECORD, RENAME, CREATE, REPORT, CONTEXT, PROPOSE, AUDIT, SPEND, MESSAGE)

# What a personal token must hold to hand out a scope that it cannot hold itself.
GRANTED_BY = {
    RENAME: MANAGE,
    CREATE: MANAGE,
    HISTORY: READ,
    REPORT: STATE,
    CONTEXT: CONSENTS,
    PROPOSE: CONSENTS,
    SPEND: MANDATES,
    MESSAGE: PARTIES,
}
