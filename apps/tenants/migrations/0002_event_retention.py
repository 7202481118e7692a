from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="organisation",
            name="event_retention_days",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
    ]
