from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("recording", "0006_session_grant")]

    # Django adds a second index for LIKE on PostgreSQL. Ids compare as bytes, so it has no use.
    operations = [
        migrations.RunSQL(
            "DROP INDEX IF EXISTS recording_message_id_697e7631_like", migrations.RunSQL.noop
        )
    ]
