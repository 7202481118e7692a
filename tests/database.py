from django.db import connection

# They change with every request, and hold nothing that anyone wrote.
BOOKKEEPING = {"last_used_at", "window_ends_at", "window_requests"}


def dump(*, without=()):
    """Every row of every table, as text."""
    tables = {}
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - set(without):
            cursor.execute(f'SELECT * FROM "{table}"')
            kept = [
                n for n, column in enumerate(cursor.description) if column[0] not in BOOKKEEPING
            ]
            rows = ([_plain(row[n]) for n in kept] for row in cursor.fetchall())
            tables[table] = sorted(map(repr, rows))
    return tables


def _plain(value):
    return bytes(value) if isinstance(value, memoryview) else value


def tables_holding(text, *, without=()):
    found = dump(without=without).items()
    return {table for table, rows in found if text.lower() in " ".join(rows).lower()}
