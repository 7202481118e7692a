"""Granting, amending, delegating and revoking. Each version of a mandate is signed."""

from collections.abc import Mapping
from typing import Any

import orjson
from django.db.transaction import atomic
from django.utils import timezone

from apps.accounts import members
from apps.audit import services as audit
from apps.constitutions import restraints
from apps.constitutions.services import signing
from apps.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from apps.core.ids import new_id
from apps.core.text import timestamp
from apps.mandates import access, selectors, trees
from apps.mandates.models import Mandate, Policy, Transaction, Version
from apps.mandates.protocol import clauses, narrowing
from apps.mandates.protocol.terms import ADMINS, PRINCIPAL, Terms
from apps.mandates.services import escalations
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Member, Party, Role

MAX_TERMS_BYTES = 64 * 1024
MAX_CHAIN = 10
MAX_MANDATES_EACH = 100
REVOKED = clauses.Clause(1, "validity", "block", "The mandate is revoked.")
_GRANTORS_ALONE = {"escalation_policy", "escalation_default", "escalation_uri"}
_INHERITED = ("spending_currency", "time_zone", "fiduciary_visibility", "hold_seconds")


@atomic
def grant(
    actor: Actor,
    terms: Terms,
    *,
    agent_id: str | None,
    parent_id: str | None = None,
    for_organisation: bool = False,
) -> Mandate:
    """For the organisation, an admin grants to anyone's agent, or to none: that is a budget."""
    if for_organisation:
        actor.require_admin()
    elif agent_id is None:
        raise Invalid("agent_id: Name the agent that gets the mandate.", path=["agent_id"])
    if parent_id is None and agent_id:
        parent_id = _required_budget(actor, terms.spending_currency, for_organisation)
    if parent_id and parent_id not in selectors.budgets_for(
        actor, for_organisation=for_organisation
    ):
        parent = access.access_mandate(actor, parent_id)
        if for_organisation or parent.person_id != actor.member_id:
            raise Invalid("parent_id: It is not a budget that is open to you.", path=["parent_id"])
    tree = trees.lock(parent_id) if parent_id else None
    agent = _agent(actor, agent_id, anyones=for_organisation) if agent_id else None
    return _create(actor, terms, agent, tree, for_organisation)


@atomic
def delegate(actor: Actor, mandate_id: str, terms: Terms, *, agent_id: str) -> Mandate:
    """To another agent of the same person."""
    tree = trees.lock(mandate_id)
    if tree.leaf.agent_id is None or tree.leaf.agent_id != actor.party_id:
        raise NotFound("mandate")
    if any(restraints.of_agent(actor.party_id)):
        raise Forbidden(
            "An agent that is suspended, or that its parent has constrained, cannot delegate.",
            "Ask the person to grant the other agent a mandate.",
        )
    if named := sorted(terms.model_fields_set & _GRANTORS_ALONE):
        raise Invalid(f"{named[0]}: Only a person says who approves.", path=named[:1])
    return _create(actor, terms, _agent(actor, agent_id), tree, for_organisation=False)


def _agent(actor: Actor, agent_id: str, *, anyones: bool = False) -> Party:
    agents = Party.objects.filter(pk=agent_id, kind=AGENT, removed_at=None)
    agent = (agents if anyones else agents.filter(person_id=actor.person_id)).first()
    if agent is None:
        raise NotFound("agent")
    return agent


def _required_budget(actor: Actor, currency: str, for_organisation: bool) -> str | None:
    if not Policy.objects.filter(requires_descent=True).exists():
        return None
    found = [
        it
        for it, chain in selectors.budgets_for(actor, for_organisation=for_organisation).items()
        if _is_open(chain) and chain[-1].terms.spending_currency == currency
    ]
    if len(found) != 1:
        raise Invalid(
            "parent_id: The organisation requires every mandate to come from one of its budgets.",
            f"Choose from: {', '.join(found)}."
            if found
            else f"Ask an admin for one in {currency}.",
            path=["parent_id"],
        )
    return found[0]


def _is_open(chain: trees.Chain) -> bool:
    return all(clauses.status_of(it, timezone.now()) in ("active", "pending") for it in chain)


def _create(
    actor: Actor, terms: Terms, agent: Party | None, tree: trees.Tree | None, for_organisation: bool
) -> Mandate:
    ancestors, stated = tree.chain if tree else (), set(terms.model_fields_set)
    if not _is_open(ancestors):
        raise Conflict("The mandate that this one would come from is revoked or has expired.")
    if len(ancestors) >= MAX_CHAIN:
        raise Invalid(f"A chain has {MAX_CHAIN} mandates at most.", "Grant from higher up.")
    narrowing.require_depth(ancestors)
    if agent:
        if agent.id in (it.agent_id for it in ancestors):
            raise Invalid("agent_id: That agent is already in the chain.", path=["agent_id"])
        if Mandate.objects.filter(agent=agent, revoked_at=None).count() >= MAX_MANDATES_EACH:
            raise Conflict(f"An agent holds {MAX_MANDATES_EACH} mandates at most.", "Revoke one.")
    if tree:
        inherited = {it: getattr(tree.leaf.terms, it) for it in _INHERITED if it not in stated}
        terms = terms.model_copy(update=inherited)
    terms = _checked(actor, terms, ancestors, stated, is_budget=agent is None)
    mandate_id = new_id("mnd")
    path = [*(it.id for it in ancestors), mandate_id]
    mandate = Mandate.objects.create(
        id=mandate_id,
        organisation_id=actor.organisation_id,
        parent_id=tree.leaf.id if tree else None,
        root_id=path[0],
        path=" ".join(path),
        person_id=agent.person_id if agent else None,
        agent=agent,
        is_organisations=for_organisation,
        granted_by=actor.party_id or actor.person_id,
        currency=terms.spending_currency,
        revision=new_id("rev"),
        expires_at=terms.effective_until,
    )
    _sign(actor, mandate, terms)
    _record(actor, "mandate.delegated" if actor.party_id else "mandate.granted", mandate)
    return mandate


def _checked(
    actor: Actor, terms: Terms, ancestors: trees.Chain, stated: set[str], *, is_budget: bool
) -> Terms:
    terms = terms.model_copy(deep=True)
    terms.time_zone = terms.time_zone or Member.objects.get(pk=actor.person_id).time_zone or "UTC"
    terms.check()
    narrowing.require_narrower(terms, ancestors, stated)
    if "escalation_policy" in stated:
        for level in terms.levels:
            is_role = level.target.lower() in (PRINCIPAL, ADMINS)
            level.target = (
                level.target.lower() if is_role else _member_id(level.target, "escalation_policy")
            )
    if "open_to" in stated and terms.open_to is not None:
        if not is_budget:
            raise Invalid("open_to: Only an organisation's budget has it.", path=["open_to"])
        terms.open_to = sorted({_member_id(it, "open_to") for it in terms.open_to})
    return terms


def _member_id(target: str, field: str) -> str:
    """A signed document names a member by id, so that it holds no address."""
    member = members.with_address(target.removeprefix("mailto:"))
    member = member or Member.objects.filter(pk=target, removed_at=None).first()
    if member is None or member.role == Role.STAKEHOLDER:
        raise Invalid(
            f"{field}: “{target}” is nobody in the organisation.",
            "Use a member's id or email. An approver may also be `principal` or `admins`.",
            path=[field],
        )
    return member.id


def _sign(actor: Actor, mandate: Mandate, terms: Terms) -> None:
    plain, now = terms.plain(), timezone.now()
    if len(text := orjson.dumps(plain)) > MAX_TERMS_BYTES:
        raise TooLarge(
            f"A mandate's terms take {MAX_TERMS_BYTES >> 10} KiB at most.", "Use `*` in its lists."
        )
    by = actor.party_id or actor.person_id
    stated = {
        "mandate_id": mandate.id,
        "version": mandate.version,
        "principal": mandate.organisation_id if mandate.is_organisations else by,
        "delegatee": mandate.agent_id,
        "delegation_chain": mandate.path.split(),
        "issued_at": timestamp(now),
    }
    document = signing.sign_document({"token_type": "FIDUCIARY_MANDATE", "mandate": stated | plain})
    Version.objects.create(
        organisation_id=mandate.organisation_id,
        mandate=mandate,
        number=mandate.version,
        terms=text.decode(),
        document=orjson.dumps(document).decode(),
        by=by,
        created_at=now,
    )


@atomic
def amend(actor: Actor, mandate_id: str, changes: Mapping[str, Any]) -> Mandate:
    """A new version. The spend stays, and what is not named stays as it was."""
    access.require_principal(actor, access.access_mandate(actor, mandate_id))
    tree = trees.lock(mandate_id)
    mandate, before = Mandate.objects.get(pk=mandate_id), tree.leaf.terms.plain()
    if mandate.revoked_at:
        raise Conflict("The mandate was revoked.", "Grant a new one.")
    if changes.get("period", "rolling") != "rolling":
        del before["period_duration_seconds"]
    terms = Terms.read({**before, **changes})
    if terms.spending_currency != mandate.currency:
        message = "spending_currency: A mandate keeps its currency."
        raise Invalid(message, "Grant a new one.", path=["spending_currency"])
    stated = {it for it in changes if getattr(terms, it) != getattr(tree.leaf.terms, it)}
    terms = _checked(actor, terms, tree.chain[:-1], stated, is_budget=mandate.is_budget)
    if terms.plain() != tree.leaf.terms.plain():
        mandate.version, mandate.expires_at = mandate.version + 1, terms.effective_until
        mandate.save(update_fields=["version", "expires_at"])
        _sign(actor, mandate, terms)
        tree.revise()
        _record(actor, "mandate.updated", mandate, fields=sorted(stated))
    return mandate


@atomic
def revoke(actor: Actor, mandate_id: str) -> Mandate:
    """With all below it. Holds may still be settled; what waits for approval is blocked."""
    mandate = access.access_mandate(actor, mandate_id)
    if actor.party_id and mandate.granted_by != actor.party_id:
        raise Forbidden("An agent revokes only what it delegated.", "Ask the person.")
    revoke_subtree(actor, mandate)
    return Mandate.objects.get(pk=mandate_id)


def revoke_subtree(actor: Actor, mandate: Mandate) -> None:
    tree = trees.lock(mandate.id)
    standing = trees.subtree(mandate).filter(revoked_at=None)
    ended = list(standing)
    standing.update(revoked_at=tree.now, expires_at=None)
    tree.revise()
    for it in ended:
        _record(actor, "mandate.revoked", it)
    waiting = Transaction.objects.filter(
        turns__isnull=False, status="escalated", mandate__in=trees.subtree(mandate)
    )
    for transaction in waiting.distinct():
        escalations.end(trees.lock(transaction.mandate_id), transaction, actor, "blocked", REVOKED)


@atomic
def note_expiry(mandate: Mandate) -> None:
    """For the log alone: decisions read the clock."""
    now = trees.lock(mandate.id).now
    if Mandate.objects.filter(pk=mandate.id, expires_at__lte=now).update(expires_at=None):
        _record(Actor.system(mandate.organisation_id), "mandate.expired", mandate)


def _record(actor: Actor, action: str, mandate: Mandate, **details: Any) -> None:
    details |= {"version": mandate.version, "party_id": mandate.agent_id or ""}
    audit.record(actor, action, mandate.id, person_id=mandate.person_id, details=details)
