from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("mandates", "0003_turn_mail")]

    # Django adds a second index for LIKE on PostgreSQL. Ids compare as bytes, so it has no use.
    operations = [
        migrations.RunSQL(f"DROP INDEX IF EXISTS {name}", migrations.RunSQL.noop)
        for name in ("mandates_transaction_id_55750647_like", "mandates_entry_id_08b2402c_like")
    ]
