"""A mandate with its ancestors, and what has been used of each."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import F, QuerySet

from apps.core.errors import NotFound
from apps.core.ids import new_id
from apps.core.sql import Database
from apps.mandates import storage
from apps.mandates.models import Mandate, Version
from apps.mandates.protocol import windows
from apps.mandates.protocol.clauses import Link, Usage
from apps.mandates.protocol.terms import Terms

Chain = tuple[Link, ...]  # The root comes first.


class Tree(NamedTuple):
    """It stays true until the transaction ends, since that holds the lock."""

    database: Database
    locked: storage.Locked
    chain: Chain

    @property
    def now(self) -> datetime:
        return self.locked.now

    @property
    def leaf(self) -> Link:
        return self.chain[-1]

    def revise(self) -> None:
        """After changing a mandate in it, so that every process drops the terms that it kept."""
        Mandate.objects.filter(pk=self.chain[0].id).update(revision=new_id("rev"))


def lock(mandate_id: str, vendor: str = "") -> Tree:
    database = Database()
    locked = storage.lock(database, mandate_id, vendor)
    chain = locked and chain_at(mandate_id, locked.revision)
    if not (locked and chain):
        raise NotFound("mandate")
    return Tree(database, locked, chain)


@lru_cache(maxsize=256)
def chain_at(mandate_id: str, revision: str) -> Chain:
    mandate = Mandate.objects.filter(pk=mandate_id).first()
    return chains_of([mandate])[mandate_id] if mandate else ()


def chains_of(mandates: Sequence[Mandate]) -> dict[str, Chain]:
    ids = {it for mandate in mandates for it in mandate.path.split()}
    current = Version.objects.filter(mandate_id__in=ids, number=F("mandate__version"))
    rows = current.select_related("mandate__agent").defer("document", "mandate__agent__manifest")
    links = {it.mandate_id: _link(it) for it in rows}
    return {it.id: tuple(links[step] for step in it.path.split()) for it in mandates}


def _link(version: Version) -> Link:
    mandate = version.mandate
    return Link(
        mandate.id,
        version.number,
        Terms.model_validate_json(version.terms),
        mandate.agent_id,
        mandate.person_id,
        mandate.is_organisations,
        bool(mandate.revoked_at or (mandate.agent and mandate.agent.removed_at)),
        (mandate.granted_by, version.by),
        mandate.created_at,
        frozenset(mandate.known_kinds.split()),
    )


def subtree(mandate: Mandate) -> QuerySet[Mandate]:
    return Mandate.objects.filter(root_id=mandate.root_id, path__startswith=mandate.path)


def usages(database: Database, links: Sequence[Link], now: datetime) -> list[Usage]:
    """One statement, so it needs no lock to be consistent."""
    stretches = [
        (link.id, book, since)
        for link in links
        for book, since in (
            (windows.HELD, now + windows.TICK),
            (windows.SPENT, windows.period(link.terms, now)[0]),
            (windows.SPENT, windows.EPOCH),
        )
    ]
    found = storage.sums(database, stretches) if links else []
    return [Usage(*found[at : at + 3]) for at in range(0, len(found), 3)]
