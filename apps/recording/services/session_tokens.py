from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.parties import access_party
from apps.core.errors import Invalid, NotFound
from apps.core.text import single_line
from apps.recording.access import access_session
from apps.recording.models import Session, SessionToken
from apps.recording.services import titles
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT
from apps.tokens import scopes
from apps.tokens import services as tokens
from apps.tokens.models import Kind, Token

MAX_NAME = 100
DEFAULT_NAME_ENDING = " access token"


def of_session(session: Session) -> QuerySet[Token]:
    return Token.objects.filter(binding__session=session).order_by("-created_at", "-pk")


@transaction.atomic
def mint(
    actor: Actor,
    session_id: str,
    *,
    name: str = "",
    can_rename_session: bool = False,
    expires_in: tokens.Lifetime = "7d",
    agent_id: str | None = None,
) -> tuple[Session, tokens.Minted]:
    if agent_id and access_party(actor, agent_id).kind != AGENT:
        raise NotFound("agent")
    session = access_session(actor, session_id, lock=True)
    granted = [scopes.READ, scopes.RECORD, *([scopes.RENAME] if can_rename_session else [])]
    granted += [scopes.CONTEXT] if agent_id else []
    tokens.check_scopes(actor, granted, scopes.SESSION)
    stem = titles.cut(single_line(session.title), MAX_NAME - len(DEFAULT_NAME_ENDING))
    minted = tokens.mint(
        actor,
        Kind.SESSION,
        name=_unused_name(of_session(session), single_line(name) or stem + DEFAULT_NAME_ENDING),
        granted=granted,
        member_id=session.owner_id,
        party_id=agent_id,
        expires_in=expires_in,
        session_id=session.id,
    )
    SessionToken.objects.create(
        organisation_id=actor.organisation_id, token=minted.token, session=session
    )
    return session, minted


@transaction.atomic
def update(
    actor: Actor, session_id: str, token_id: str, *, name: str = "", revoke: bool = False
) -> Token:
    session, token = _access(actor, session_id, token_id)
    if name and not single_line(name):
        raise Invalid("The name holds nothing but control characters.", path=["name"])
    if name and single_line(name) != token.name:
        others = of_session(session).exclude(pk=token.pk)
        tokens.rename(actor, token, _unused_name(others, single_line(name)), session_id=session.id)
    return tokens.revoke(actor, token.id, session_id=session.id) if revoke else token


@transaction.atomic
def delete(actor: Actor, session_id: str, token_id: str) -> None:
    session, token = _access(actor, session_id, token_id)
    tokens.delete(actor, token, session_id=session.id)


def _access(actor: Actor, session_id: str, token_id: str) -> tuple[Session, Token]:
    session = access_session(actor, session_id, lock=True)
    token = of_session(session).filter(pk=token_id).first()
    if token is None:
        raise NotFound("token")
    return session, token


def _unused_name(others: QuerySet[Token], name: str) -> str:
    return titles.unused(name, others.values_list("name", flat=True), MAX_NAME)
