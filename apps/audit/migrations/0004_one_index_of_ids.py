from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("audit", "0003_guards")]

    # On PostgreSQL, Django adds a second index for LIKE to a key that is text. Ids compare as
    # bytes, so the first serves that too, and every event paid for both.
    operations = [
        migrations.RunSQL(
            "DROP INDEX IF EXISTS audit_event_id_f211686f_like", migrations.RunSQL.noop
        )
    ]
