"""What the worker does, in order. A stage may be stopped at any pause, and run again."""

from collections.abc import Callable, Iterator

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Invitation
from apps.audit import erasing as events
from apps.audit import sealing
from apps.audit import services as audit
from apps.constitutions.services import signing
from apps.core import broker, keys
from apps.core.sqlite import leftovers
from apps.core.text import timestamp
from apps.erasure import cascade, logins, receipts, services
from apps.erasure.models import Erasure
from apps.inbox.models import Item
from apps.mandates import models as mandates
from apps.mandates.services import erasing as books
from apps.search import storage as index
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Organisation, Party, User
from apps.tenants.wrapping import require_present_secret

Stage = Callable[[Erasure], Iterator[None]]

CLOSED_NAME = "Closed organisation"
BOOKS = (
    *(mandates.Mandate, mandates.Version, mandates.Transaction, mandates.Entry),
    *(mandates.Tally, mandates.Turn, mandates.Dispute),
)
APPS_THAT_OUTLIVE_A_CLOSURE = ("audit", "erasure")


class NotYet(Exception):
    """Something that will pass is in the way."""


def _members(erasure: Erasure) -> Iterator[Member]:
    """Those whom it is about. The cursor's first word is the last one that is done."""
    members = Member.objects.order_by("pk")
    if not erasure.is_closure:
        members = members.filter(pk=erasure.member_id)
    while member := members.filter(pk__gt=erasure.cursor.partition(" ")[0]).first():
        yield member


def part_from_logins(erasure: Erasure) -> Iterator[None]:
    for member in _members(erasure):
        if not logins.is_detached(member):
            with transaction.atomic():
                services.part_from_login(member, erasure)
        erasure.cursor = member.id
        yield


def settle_books(erasure: Erasure) -> Iterator[None]:
    for member in _members(erasure):
        yield from cascade.drain(books.own_spending(member.id))
        done, _, last = erasure.cursor.partition(" ")
        while last := books.blank_batch(member.id, last):
            erasure.cursor = f"{done} {last}"
            yield
        books.erase_person(Actor.system(erasure.organisation_id), member.id)
        erasure.cursor = member.id
        yield


def delete_members(erasure: Erasure) -> Iterator[None]:
    for member in _members(erasure):
        # Whom they invited is about those people. What they asked of others names them.
        Invitation.objects.filter(invited_by=member).update(invited_by=None)
        agents = Party.objects.filter(person=member).values_list("pk", flat=True)
        yield from cascade.drain(Item.objects.filter(asker_id__in=[member.id, *agents]))
        yield from cascade.drain_below(Member, [member.id])
        with transaction.atomic():
            signing.revise()  # Processes hold what they compiled of their constitutions.
            login = User.objects.filter(pk=member.user_id)
            member.delete()
            login.delete()
        yield


def empty_organisation(erasure: Erasure) -> Iterator[None]:
    books.close_books()
    for key in cascade.keys_to(Organisation):
        if key.model not in BOOKS and key.model._meta.app_label not in APPS_THAT_OUTLIVE_A_CLOSURE:
            yield from cascade.drain(key.model._base_manager.all())
    with transaction.atomic():
        require_present_secret()
        Organisation.objects.update(name=CLOSED_NAME, wrapped_key=keys.new_wrapped_key())


def forget_browsers(erasure: Erasure) -> Iterator[None]:
    while last := logins.forget_browsers(erasure.cursor):
        erasure.cursor = last
        yield


def scrub_index(erasure: Erasure) -> Iterator[None]:
    while index.scrub_slice():
        yield


def erase_events(erasure: Erasure) -> Iterator[None]:
    """A damaged log keeps its events, and holds up nothing else."""
    try:
        while (
            events.erase_organisation()
            if erasure.is_closure
            else events.erase_person(erasure.member_id)
        ):
            yield
    except sealing.Damaged:
        erasure.events_remain = True
    else:
        erasure.events_remain = False


def rewrite_database(erasure: Erasure) -> Iterator[None]:
    leftovers.rewrite_file()
    yield from ()  # A pause here would have it done again.


def clear_files(erasure: Erasure) -> Iterator[None]:
    broker.prune_delivered()
    if not leftovers.empty_journal():
        raise NotYet
    yield from ()


def record_end(erasure: Erasure) -> Iterator[None]:
    with transaction.atomic():
        erasure.erased_at = timezone.now()
        erasure.save(update_fields=["erased_at"])
        actor = Actor.system(erasure.organisation_id)
        details = {"requested_at": timestamp(erasure.requested_at)}
        if not (erasure.events_remain or receipts.last_event(erasure)):
            audit.record(actor, erasure.last_action, erasure.subject_id, details=details)
    yield from ()


def of(erasure: Erasure) -> dict[str, Stage]:
    return CLOSURE if erasure.is_closure else PERSON


_TRACES: dict[str, Stage] = {
    "browsers": forget_browsers,
    "index": scrub_index,
    "index again": scrub_index,  # The first may only have ended a merge that began before us.
    "events": erase_events,
    "database": rewrite_database,
    "files": clear_files,
    "end": record_end,
}
_MEMBERS: dict[str, Stage] = {"books": settle_books, "members": delete_members}
PERSON = _MEMBERS | _TRACES
CLOSURE = {"logins": part_from_logins, **_MEMBERS, "organisation": empty_organisation, **_TRACES}
