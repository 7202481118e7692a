"""What the organisation has chosen to do when a person's context changes.

Nothing here stops an agent: a transition can come from personal state, which changes no decision.
"""

from contextlib import suppress

from apps.accounts import mail
from apps.constitutions import operator_hooks
from apps.constitutions.models import Contact, Issuer, Response
from apps.constitutions.protocol.runtime import Aborted
from apps.context.protocol.transitions import Transition
from apps.context.selectors import PersonContext
from apps.context.services.changes import on_transition
from apps.core.errors import Forbidden, RateLimited
from apps.inbox import services as inbox
from apps.tenants.models import Member, Role

CHANGES = {"minor": "a small change", "major": "a large change", "emergency": "an emergency"}


@on_transition
def respond(person: PersonContext, transition: Transition) -> None:
    if transition.cause == "decay" or transition.severity not in CHANGES:
        return
    try:
        operator_hooks.fire(
            "on_transition",
            context=person.for_rules(hearsay=True).situational,
            event={
                "trigger": transition.cause,
                "transition_metadata": {"severity": transition.severity},
            },
        )
    except Aborted as abort:
        if transition.cause == "person":  # A refusal would tell an agent that something changed.
            raise Forbidden(f"The change was refused. {abort}", "Ask the operator.") from None
    response = Issuer.objects.values_list(f"on_{transition.severity}", flat=True).first()
    if response in (Response.TELL, Response.HAND_OVER):
        with suppress(RateLimited):  # A full inbox must not refuse a person's emergency.
            _tell(person.person_id, transition, hand_over=response == Response.HAND_OVER)


def _tell(person_id: str, transition: Transition, *, hand_over: bool) -> None:
    change = CHANGES[transition.severity]
    how = (
        "An agent reported it. It is not confirmed."
        if transition.cause == "agent"
        else "They said so themselves."
    )
    contacts = Contact.objects.filter(person_id=person_id, human__removed_at=None)
    contact = contacts.exclude(human__role=Role.STAKEHOLDER).first() if hand_over else None
    if contact:
        # In one order, since two people in one emergency may have named each other.
        both = Member.objects.filter(pk__in=[person_id, contact.human_id]).order_by("pk")
        list(both.select_for_update(no_key=True))
        title = f"{contact.person} may need you: {change}"
        notice = inbox.Question(title, [("How we know", how)], yes="I will see to it", no="")
        item, is_new = inbox.ask(contact.human_id, notice, kind="handover", asker_id=person_id)
        if is_new and contact.human.user.email_confirmed:
            mail.send_after_commit(contact.human.user.email, "handover", item_id=item.id)
    # Not by address, which would outlive the contact's erasure.
    told = "The person whom you named was told." if contact else "Nobody else was told."
    notice = inbox.Question(
        f"Your context shows {change}", [("What happened", told)], yes="OK", no=""
    )
    inbox.ask(person_id, notice, kind="transition", asker_id=person_id)
