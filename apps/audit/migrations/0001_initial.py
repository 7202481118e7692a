import functools

import django.db.models.deletion
from django.db import migrations, models

import apps.core.fields
import apps.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    apps.core.fields.IdField(
                        default=functools.partial(apps.core.ids.new_id, *("evt",)),
                        editable=False,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("action", models.CharField(max_length=64)),
                ("actor", models.CharField(max_length=80)),
                ("actor_member_id", apps.core.fields.IdField(blank=True, max_length=64)),
                ("actor_token_id", apps.core.fields.IdField(blank=True, max_length=64)),
                ("person_id", apps.core.fields.IdField(blank=True, max_length=64)),
                ("subject_id", apps.core.fields.IdField(blank=True, max_length=64)),
                ("session_id", apps.core.fields.IdField(blank=True, max_length=64)),
                ("topic_id", apps.core.fields.IdField(blank=True, max_length=64)),
                ("details", models.JSONField()),
                ("created_at", models.DateTimeField()),
                (
                    "organisation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.organisation",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["organisation", "created_at"], name="event_by_organisation"
                    ),
                    models.Index(fields=["session_id", "created_at"], name="event_by_session"),
                    models.Index(
                        condition=models.Q(("subject_id", models.F("session_id")), _negated=True),
                        fields=["subject_id", "created_at"],
                        name="event_by_subject",
                    ),
                ],
            },
        ),
    ]
