import functools

import django.db.models.deletion
from django.db import migrations, models

import apps.core.fields
import apps.core.ids
import apps.core.keys


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Leaf",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "organisation_id",
                        "position",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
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
                ("position", models.BigIntegerField()),
                ("commitment", models.BinaryField()),
                ("hashes", models.BinaryField()),
                ("event_id", apps.core.fields.IdField(max_length=64, null=True)),  # type: ignore[misc]
                ("erased_by", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "id",
                    apps.core.fields.IdField(
                        default=functools.partial(apps.core.ids.new_id, *("log",)),
                        editable=False,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "organisation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.organisation",
                    ),
                ),
                ("origin", models.CharField(max_length=100)),
                ("wrapped_key", models.BinaryField(default=apps.core.keys.new_wrapped_key)),
                ("size", models.BigIntegerField(default=0)),
                ("checkpoint", models.TextField()),
                ("sealed_at", models.DateTimeField(null=True)),
                ("discarded", models.BooleanField(default=False)),
                ("check_due_at", models.DateTimeField()),
                ("checked_size", models.BigIntegerField(default=0)),
                ("verified_at", models.DateTimeField(null=True)),
                ("verified_checkpoint", models.TextField(blank=True)),
                ("fault", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Pending",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "organisation_id",
                        "event_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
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
                ("event_id", apps.core.fields.IdField(max_length=64)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="event",
            name="party_id",
            field=apps.core.fields.IdField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="event",
            name="salt",
            field=models.BinaryField(default=b""),
            preserve_default=False,
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                fields=["person_id", "created_at", "action"], name="event_by_person"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("party_id__gt", "")),
                fields=["party_id", "created_at"],
                name="event_by_party",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("action", "message.appended"), _negated=True),
                fields=["organisation", "action", "created_at"],
                name="event_by_action",
            ),
        ),
        migrations.AddConstraint(
            model_name="leaf",
            constraint=models.UniqueConstraint(fields=("event_id",), name="event_is_sealed_once"),
        ),
    ]
