from typing import Any

from django.contrib import admin
from django.db.models import CharField, QuerySet, Value
from django.db.models.functions import Concat
from django.http import HttpRequest

from apps.audit.admin.display import badge, tagged
from apps.audit.admin.operations import operation
from apps.audit.admin.pages import Pages
from apps.audit.admin.site import actor_of, site
from apps.constitutions.admin.forms import AnchorsForm
from apps.constitutions.models import Anchor, SigningKey
from apps.constitutions.services import importing, signing
from apps.tenants.actors import Actor


@admin.register(Anchor, site=site)
class AnchorPages(Pages[Anchor]):
    place, icon = 72, "anchor"
    about = "Other people's keys. A bundle is imported only if its issuer and its auditor are here."
    list_display = ["called", "role", "state", "valid_until"]
    facts = ["valid_from", "public_key"]
    search_fields = ["label"]
    actions = ["remove"]
    add_form, add_verb = AnchorsForm, "Add or update anchors"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Anchor]:
        return Anchor.objects.annotate(
            label=Concat("entity", Value(" "), "key_name", output_field=CharField())
        )

    @admin.display(description="key", ordering="label")
    def called(self, anchor: Anchor) -> str:
        return self.label(anchor)

    def add(self, request: HttpRequest, **fields: Any) -> None:
        importing.add_anchors(actor_of(request), fields["text"])

    @operation("Remove", "What was imported under it stops at once.", applies=lambda _: True)
    def remove(self, actor: Actor, anchor: Anchor) -> None:
        importing.remove_anchor(actor, anchor.id)


@admin.register(SigningKey, site=site)
class SigningKeyPages(Pages[SigningKey]):
    place, icon = 73, "key-round"
    about = "The auditor's key attests that a constitution was scanned, and the issuer's signs it."
    list_display = ["called", "status", "created_at", "valid_until"]
    search_fields = ["label"]
    actions = ["rotate", "mark_compromised"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SigningKey]:
        return SigningKey.objects.defer("wrapped_key").annotate(label=tagged("role"))

    @admin.display(description="key", ordering="label")
    def called(self, key: SigningKey) -> str:
        return self.label(key)

    def status(self, key: SigningKey) -> str:
        return badge(signing.state_of(key))

    @operation(
        "Rotate",
        "A new key signs from now on. What the old one signed stays valid until it expires. "
        "Whoever verifies your bundles must fetch your trust anchors again.",
        applies=lambda key: key.state == "active",
        destructive=False,
    )
    def rotate(self, actor: Actor, key: SigningKey) -> None:
        signing.rotate(actor, key.id)

    @operation(
        "Mark as compromised",
        "Every bundle that it signed is revoked, and signed again with a new key.",
        applies=lambda key: key.state != "compromised",
    )
    def mark_compromised(self, actor: Actor, key: SigningKey) -> None:
        signing.rotate(actor, key.id, compromised=True)
