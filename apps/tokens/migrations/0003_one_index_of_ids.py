from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("tokens", "0002_legacy_hash")]

    # Django adds a second index for LIKE on PostgreSQL. Ids compare as bytes, so it has no use.
    operations = [
        migrations.RunSQL(
            "DROP INDEX IF EXISTS tokens_rememberedanswer_id_486d577b_like", migrations.RunSQL.noop
        )
    ]
