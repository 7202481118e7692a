"""What a consent form offers. Every value on it comes from `disclose`, as it would go out."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone

from apps.consent import grounds
from apps.consent.disclosure import Disclosure, disclose
from apps.consent.protocol import fields
from apps.portal import activity
from apps.portal.pages import presenting
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Party

BARRED = {
    "hidden": "You have hidden this from them.",
    "policy": "A sharing policy keeps this from them.",
    "never": "This is never shared with them.",
}


class Choice(NamedTuple):
    name: str
    label: str
    text: str  # What would go.
    remark: str
    is_required: bool
    is_ticked: bool
    is_barred: bool


class Offer(NamedTuple):
    unasked: list[presenting.Row]  # It goes with any connection.
    choices: list[Choice]
    live: list[Choice]


def offer(
    actor: Actor,
    party: Party,
    profile_id: str | None,
    *,
    required: Sequence[str],
    optional: Sequence[str],
    ticked: Sequence[str],
    open_ended: bool,
) -> Offer:
    """`open_ended` offers all that the profile has, for a party that has declared nothing."""
    bare = _preview(actor, party, profile_id, [])
    needing_consent = [name for name, it in bare.verdicts.items() if it == "no_consent"]
    if open_ended:
        extras = [*needing_consent, fields.ACTIVITY, *(() if party.kind == AGENT else fields.LIVE)]
    else:
        extras = [it for it in needing_consent if fields.comes_with_connection(it)]
    names = [
        it for it in fields.distinct(required, optional, ticked, extras) if it not in bare.values
    ]
    whole = _preview(actor, party, profile_id, names)
    choices = [_choice(whole, it, it in required, it in ticked) for it in names]
    is_folded = {it for it in fields.LIVE if it not in (*required, *optional, *ticked)}
    return Offer(
        presenting.rows(bare.values),
        [it for it in choices if it.name not in is_folded],
        [it for it in choices if it.name in is_folded],
    )


def _preview(actor: Actor, party: Party, profile_id: str | None, names: list[str]) -> Disclosure:
    draft = grounds.of_draft(actor.person_id, party, profile_id, names)
    disclosure = disclose(actor, draft, timezone.now(), activity=activity.of_people)
    assert disclosure
    return disclosure


def _choice(whole: Disclosure, name: str, is_required: bool, is_ticked: bool) -> Choice:
    verdict, text, remark = whole.verdicts[name], "", ""
    if verdict in BARRED:
        remark = BARRED[verdict]
    elif counts := whole.aggregates.get(name):
        text = f"{'Sessions' if name == fields.ACTIVITY else 'Entries'} so far: {counts['total']:,}"
        remark = "Counts only, never the content."
    elif name in whole.values:
        text = presenting.shown(name, whole.values[name])
    elif verdict == "counted":
        remark = "Only counts of this may go, and there is nothing to count."
    else:
        remark = "Empty now. It goes when it has a value."
    return Choice(name, fields.label(name), text, remark, is_required, is_ticked, verdict in BARRED)
