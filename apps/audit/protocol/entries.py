"""An event as the log commits to it: four parts, each hashed with a salt of its own.

A reader gets the parts that they may see with their salts, and only the hashes of the others.
Sealed events depend on every byte of this, so it never changes.
"""

from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256, sha512
from typing import Any

import orjson

OUTLINE = (
    "id",
    "action",
    "created_at",
    "actor",
    "actor_member_id",
    "actor_token_id",
    "party_id",
    "person_id",
)
OBJECTS = ("subject_id", "session_id", "topic_id")
FIELDS = {"outline": OUTLINE, "objects": OBJECTS, "details": ("details",), "private": ("private",)}
PARTS = tuple(FIELDS)
PRIVATE_PREFIX = "private_"
SALT_BYTES = 16
REMOVAL = "log.bodies_removed"

CANONICAL = orjson.OPT_SORT_KEYS | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z

Entry = dict[str, Any]


def part_hash(salt: bytes, part: Mapping[str, Any]) -> bytes:
    return sha256(salt + orjson.dumps(part, option=CANONICAL)).digest()


def commit(hashes: Sequence[bytes]) -> bytes:
    return sha256(b"".join(hashes)).digest()


class Body:
    __slots__ = ("commitment", "details", "hashes", "objects", "outline", "parts", "salts")

    def __init__(self, row: Sequence[Any]) -> None:
        """The row holds the outline, the objects, the details as JSON, and the salt."""
        self.outline = dict(zip(OUTLINE, row, strict=False))
        self.objects = dict(zip(OBJECTS, row[len(OUTLINE) :], strict=False))
        self.details: dict[str, Any] = orjson.loads(row[-2])
        private = {}
        if PRIVATE_PREFIX in row[-2]:
            names = [name for name in self.details if name.startswith(PRIVATE_PREFIX)]
            private = {name: self.details.pop(name) for name in names}
        self.parts = (self.outline, self.objects, {"details": self.details}, {"private": private})
        salts = sha512(row[-1]).digest()
        self.salts = (salts[:16], salts[16:32], salts[32:48], salts[48:])
        self.hashes = list(map(part_hash, self.salts, self.parts))
        self.commitment = commit(self.hashes)

    def opened(self, visible: Collection[str]) -> Entry:
        if not visible:
            return {}
        entry: Entry = {}
        salts, hidden = {}, {}
        for name, part, salt, digest in zip(
            PARTS, self.parts, self.salts, self.hashes, strict=True
        ):
            if name in visible:
                entry |= part
                salts[name] = salt.hex()
            else:
                hidden[name] = digest.hex()
        return entry | {"salts": salts, "hidden": hidden}


def commitment_of(entry: Entry) -> bytes | None:
    """Worked out from an opened entry; `None` if it holds anything that the result does not cover.

    An entry of the wrong shape raises `KeyError`, `TypeError` or `ValueError`.
    """
    salts, hidden, hashes = entry["salts"], entry["hidden"], []
    covered = len(entry.keys() & {"index", "commitment", "link", "salts", "hidden"})
    for name, fields in FIELDS.items():
        if name in salts:
            salt = bytes.fromhex(salts[name])
            if len(salt) != SALT_BYTES:
                return None
            hashes.append(part_hash(salt, {field: entry[field] for field in fields}))
            covered += len(fields)
        else:
            hashes.append(digest := bytes.fromhex(hidden[name]))
            if len(digest) != sha256().digest_size:
                return None
    is_whole = covered == len(entry) and len(salts) + len(hidden) == len(PARTS)
    return commit(hashes) if is_whole else None


def ranges(indexes: Sequence[int]) -> list[list[int]]:
    """Of rising indexes: the first and the last of each run."""
    runs: list[list[int]] = []
    for index in indexes:
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    return runs


def removed_by(entry: Entry) -> set[int]:
    """The indexes that the entry declares erased."""
    runs = entry.get("details", {}).get("entries", ()) if entry.get("action") == REMOVAL else ()
    return {index for first, last in runs for index in range(first, last + 1)}
