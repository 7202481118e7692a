from django.db import migrations

import apps.core.fields


class Migration(migrations.Migration):
    dependencies = [("mandates", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="turn",
            name="item_id",
            field=apps.core.fields.IdField(blank=True, default="", max_length=64),
            preserve_default=False,
        ),
    ]
