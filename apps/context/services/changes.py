"""The frame of every change to a person's context: lock, change, fire transitions, audit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from apps.audit import services as audit
from apps.context.models import HistoryEntry, Vault
from apps.context.protocol import transitions, wire
from apps.context.protocol.transitions import Transition
from apps.context.selectors import Past, PersonContext
from apps.tenants.actors import Actor
from apps.tenants.wrapping import require_present_secret

Listener = Callable[[PersonContext, Transition], None]

listeners: list[Listener] = []


def on_transition(listener: Listener) -> Listener:
    """For upper apps. It is called within the transaction and the tenant scope of the change."""
    listeners.append(listener)
    return listener


@contextmanager
def changing(
    actor: Actor, action: str, subject_id: str = "", *, declares: bool = False
) -> Iterator[PersonContext]:
    """Each call writes one event with no details, whatever it changed.

    Admins can count events, and even the name of a dimension would tell them too much.
    A call that `declares` state is rated even when it changes nothing.
    """
    with transaction.atomic():
        vault = _lock(actor)
        person = _open(vault)
        before = person.moment
        yield person
        cause: transitions.Cause = "agent" if actor.party_id else "person"
        transition = transitions.detect(before, person.moment, cause, person.now)
        if transition.changed or declares:
            person.state.transition = transition
        if transition.changed:
            _fire(vault, person, transition)
        _save(vault, person)
        audit.record(actor, action, subject_id)


@transaction.atomic
def settle(person_id: str) -> None:
    """Erases what has expired. It writes no event: the time of one would betray the signal."""
    for vault in Vault.objects.select_for_update(no_key=True).filter(pk=person_id):
        _save(vault, _open(vault))


def _lock(actor: Actor) -> Vault:
    vaults = Vault.objects.select_for_update(no_key=True).filter(pk=actor.person_id)
    if vault := vaults.first():
        return vault
    require_present_secret()
    new = Vault(organisation_id=actor.organisation_id, member_id=actor.person_id)
    Vault.objects.bulk_create([new], ignore_conflicts=True)
    return vaults.get()


def _open(vault: Vault) -> PersonContext:
    person = PersonContext(vault.member_id, vault, timezone.now())
    if person.faded.changed:
        _fire(vault, person, person.faded)
    return person


def _fire(vault: Vault, person: PersonContext, transition: Transition) -> None:
    if person.settings.keep_history:
        past = Past(wire.encode(person.state.context()), person.protection_level, transition)
        HistoryEntry.objects.create(
            organisation_id=vault.organisation_id, vault=vault, sealed=person.key.seal(past)
        )
    for listener in listeners:
        listener(person, transition)


def _save(vault: Vault, person: PersonContext) -> None:
    vault.sealed_settings = person.key.seal(person.settings)
    vault.sealed_state = None if person.state.is_empty else person.key.seal(person.state)
    vault.save(update_fields=["sealed_settings", "sealed_state"])
