"""What a decision puts to the person, and what their answers teach."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import orjson
from django.utils import timezone

from apps.constitutions.models import Elicited
from apps.constitutions.protocol.documents import Requirement
from apps.constitutions.protocol.pdp import Decision
from apps.context.payloads.state import StateChange
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL
from apps.context.services import state
from apps.core import keys
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.tenants.actors import Actor
from apps.tenants.models import organisation_key

APPROVAL, ELICITATION = "approval", "elicitation"
ASKS = ("escalate", "elicit")


def _asked(decision: Decision) -> Iterable[Requirement]:
    """Of two for one field the first counts, so nobody below rewords or prolongs it."""
    first: dict[str, Requirement] = {}
    for it in decision.missing:
        first.setdefault(it.field, it)
    return first.values()


def fields_of(decision: Decision) -> dict[str, dict[str, Any]]:
    return {
        it.field: {"type": "string", "title": it.question}
        | ({"enum": it.options} if it.options else {})
        for it in _asked(decision)
    }


def schema_of(decision: Decision) -> dict[str, Any]:
    fields = fields_of(decision) or {"proceed": {"type": "boolean", "title": "May it go ahead?"}}
    return {"type": "object", "properties": fields, "required": list(fields)}


def question_for(decision: Decision, who: str, facts: dict[str, Any]) -> inbox.Question:
    request = decision.request
    if decision.missing:
        use = (
            "Your answer decides what this agent may do, so it may work out what you said. "
            "No other agent can."
        )
        hours = {it.field: it.lasts_hours for it in _asked(decision)}
        return inbox.Question(
            f"{who} needs to know something first",
            [("It wants to", request.action), ("Who learns of it", use)],
            fields_of(decision),
            "Answer",
            "Decline",
            facts | {"hours": hours},
        )
    asked = [it for it in decision.reasons if it.effect in ASKS]
    arguments = orjson.dumps(request.arguments, option=orjson.OPT_INDENT_2).decode()
    details = [
        *(
            (
                "It would go against this rule" if it.code == "tension" else "Why you are asked",
                it.message,
            )
            for it in asked
        ),
        ("The agent's concern, in its words", request.concern or ""),
        ("Text", request.content or ""),
        ("Arguments", arguments if request.arguments else ""),
    ]
    return inbox.Question(
        f"{who} asks to: {request.action}",
        [it for it in details if it[1]],
        facts=facts | {"asked": [it.key for it in asked]},
    )


@inbox.on_accept(ELICITATION)
def remember(actor: Actor, item: Item, values: dict[str, str]) -> None:
    hours = inbox.question_of(item).facts["hours"]
    for name, value in values.items():
        kept = "" if name in PERSONAL else value  # No rule may read personal state.
        Elicited.objects.update_or_create(
            organisation_id=actor.organisation_id,
            person_id=actor.person_id,
            asker_id=item.asker_id,
            field=name,
            defaults={
                "sealed": keys.encrypt(_key(actor), kept.encode().ljust(1024)),
                "expires_at": timezone.now() + timedelta(hours=hours[name]),
            },
        )
    situational = {name: it for name, it in values.items() if name in SITUATIONAL}
    personal = {name: {"value": it} for name, it in values.items() if name in PERSONAL}
    if situational or personal:
        told = {"source": "elicitation", "situational": situational, "personal": personal}
        state.change(actor, StateChange.read(told))


def answers_for(actor: Actor, asker_id: str, now: datetime) -> dict[str, str]:
    rows = Elicited.objects.filter(person_id=actor.person_id, asker_id=asker_id, expires_at__gt=now)
    return {it.field: keys.decrypt(_key(actor), it.sealed).decode().rstrip() for it in rows}


def _key(actor: Actor) -> bytes:
    return keys.derive(organisation_key(actor.organisation_id), f"answers of {actor.person_id}")
