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
