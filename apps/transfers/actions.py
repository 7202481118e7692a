from apps.audit.registry import Kind, Sees, declare

declare(
    Kind.TRANSFERS,
    {
        "import.started": "{who} uploaded a file to import",
        "import.done": "{who} imported {messages_added:message}",
        "import.failed": "{who} uploaded a file from which nothing could be imported",
        "import.cancelled": "{who} cancelled an import",
    },
    admins=Sees.DETAILS,
)
declare(
    Kind.TRANSFERS,
    {
        "archive.exported": "{who} downloaded your whole archive",
        "history.deleted": "{who} deleted {count:record} of imported history",
        "token.imported": "{who} imported a token",
        "instance.restored": "{who} restored this instance from a backup of {backup_created_at}",
    },
    admins=Sees.DETAILS,
)
