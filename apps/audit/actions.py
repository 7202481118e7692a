from apps.audit.protocol.entries import REMOVAL
from apps.audit.registry import Kind, Sees, declare

declare(
    Kind.ORGANISATION,
    {
        REMOVAL: "{who} erased {count:event} from the log, for {reason}",
        "log.fault_found": "{who} found a fault in the log",
    },
    admins=Sees.DETAILS,
)
