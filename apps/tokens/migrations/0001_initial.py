import functools

import django.db.models.deletion
import django.utils.timezone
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
            name="RememberedAnswer",
            fields=[
                ("id", apps.core.fields.IdField(max_length=64, primary_key=True, serialize=False)),
                ("subject_id", apps.core.fields.IdField(max_length=64)),
                ("request_digest", apps.core.fields.IdField(max_length=64)),
                ("sealed_answer", models.BinaryField()),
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
                "indexes": [models.Index(fields=["subject_id"], name="answer_by_subject")],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    apps.core.fields.IdField(
                        default=functools.partial(apps.core.ids.new_id, *("tok",)),
                        editable=False,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("personal", "Personal"),
                            ("session", "Session"),
                            ("party", "Party"),
                        ],
                        max_length=16,
                    ),
                ),
                ("digest", apps.core.fields.IdField(editable=False, max_length=64, unique=True)),
                ("name", models.CharField(max_length=100)),
                ("scopes", models.CharField(blank=True, max_length=500)),
                (
                    "source",
                    models.CharField(
                        blank=True,
                        choices=[("env", "Env"), ("user", "User"), ("deploy", "Deploy")],
                        max_length=8,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("window_ends_at", models.DateTimeField(null=True)),
                ("window_requests", models.BigIntegerField(default=0)),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="tenants.member",
                    ),
                ),
                (
                    "organisation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.organisation",
                    ),
                ),
                (
                    "party",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="tenants.party",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(
                            models.Q(("source", ""), _negated=True), ("revoked_at", None)
                        ),
                        fields=("member",),
                        name="one_admin_token_each",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("kind", "party"), ("party__isnull", False)),
                            models.Q(
                                models.Q(("kind", "party"), _negated=True),
                                ("member__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="token_has_a_holder",
                    ),
                ],
            },
        ),
    ]
