"""Checks an export, or the proof of one event, with nothing but the log's public key."""

import json
from array import array
from base64 import b64decode
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson

from apps.audit.protocol import entries, merkle
from apps.audit.protocol.entries import Entry
from apps.audit.protocol.exports import Chain
from apps.audit.protocol.notes import BadNote, Checkpoint, Key

MALFORMED = (AttributeError, KeyError, TypeError, ValueError)
BARE_FIELDS = {"index", "commitment", "link", "erased_by"}


class Fault(Exception):
    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message if index is None else f"Entry {index} {message}")
        self.index = index


class Report(NamedTuple):
    checkpoint: Checkpoint
    counts: Counter[str]  # Of entries that are `whole`, `partial`, `bare` or `erased`.


def parse(text: str) -> Any:
    value = orjson.loads(text)
    if orjson.dumps(value) != text.strip().encode():  # Saved by another program, or doctored.
        json.loads(text, object_pairs_hook=_refuse_repeated_names)
    return value


def _refuse_repeated_names(pairs: list[tuple[str, Any]]) -> None:
    """A reader would see one of the values, and we would check the other."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A name is repeated.")


def open_checkpoint(key: Key, note: str, called: str = "The checkpoint") -> Checkpoint:
    try:
        return key.checkpoint(note)
    except BadNote as error:
        raise Fault(f"{called} {error}.") from None


def check_entry(entry: Entry, index: int) -> tuple[bytes, str]:
    """Gives its commitment, and how much of it is shown."""
    if entry["index"] != index or type(entry["index"]) is not int:
        raise Fault(f"is missing or out of place: entry {entry['index']!r} stands there.", index)
    if "damaged" in entry:
        raise Fault("is damaged: the stored event is gone, or is not what was sealed.", index)
    commitment = bytes.fromhex(entry["commitment"])
    if "salts" not in entry and entry.keys() <= BARE_FIELDS:
        return commitment, "erased" if "erased_by" in entry else "bare"
    if entries.commitment_of(entry) != commitment:
        raise Fault("was changed: it does not match its commitment.", index)
    return commitment, "partial" if entry["hidden"] else "whole"


def check_removal(removal: Entry, erased: Iterable[int]) -> None:
    declared = entries.removed_by(removal)
    for index in erased:
        if index not in declared:
            raise Fault("is marked as erased, but the log records no such erasure.", index)


class _Reading:
    def __init__(self, since: Checkpoint | None) -> None:
        self.tree, self.chain, self.since = merkle.Tree(), Chain(), since
        self.counts: Counter[str] = Counter()
        self.awaiting_removal: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self.earlier_root = self.tree.root

    def take(self, entry: Entry) -> None:
        index = self.tree.size
        commitment, state = check_entry(entry, index)
        if entry["link"] != self.chain.add(entry):
            raise Fault("is not as it was exported: it was changed, moved or concealed.", index)
        if state == "erased":
            self.awaiting_removal[entry["erased_by"]].append(index)
        if index in self.awaiting_removal:
            check_removal(entry, self.awaiting_removal.pop(index))
        self.counts[state] += 1
        self.tree.add(commitment)
        if self.since and self.since.size == self.tree.size:
            self.earlier_root = self.tree.root

    def finish(self, last: Entry, key: Key) -> Report:
        checkpoint, size = open_checkpoint(key, last["checkpoint"]), self.tree.size
        if size < checkpoint.size:
            raise Fault(f"is missing: the checkpoint covers {checkpoint.size} entries.", size)
        if size > checkpoint.size:
            raise Fault("was added: the checkpoint does not cover it.", checkpoint.size)
        if self.tree.root != checkpoint.root:
            raise Fault("The entries were rewritten: they do not give the checkpoint's root.")
        try:
            is_as_exported = key.open(last["receipt"]) == self.chain.receipt(size)
        except BadNote:
            is_as_exported = False
        if not is_as_exported or len(last) > 2:
            raise Fault("The file is not as it was exported: its receipt does not match.")
        check_removal({}, sorted(it[0] for it in self.awaiting_removal.values()))
        if self.since and size < self.since.size:
            message = f"is missing: the kept checkpoint covers {self.since.size} entries."
            raise Fault(f"{message} The log was cut short, or this export is the older.", size)
        if self.since and self.earlier_root != self.since.root:
            raise Fault(
                f"The log was rewritten: its first {self.since.size} entries are not those "
                "that the kept checkpoint covers."
            )
        return Report(checkpoint, self.counts)


def verify_export(lines: Iterable[str], key: Key, since: Checkpoint | None = None) -> Report:
    reading, report = _Reading(since), None
    for number, text in enumerate(lines, 1):
        if text.isspace() or not text:
            continue
        index = reading.tree.size
        if report:
            raise Fault(f"was added after the checkpoint, on line {number}.", index)
        try:
            entry = parse(text)
            if "checkpoint" in entry:
                report = reading.finish(entry, key)
            else:
                reading.take(entry)
        except MALFORMED:
            raise Fault(f"cannot be read: line {number} is not an entry.", index) from None
    if report is None:
        raise Fault("is missing, or the checkpoint is: the file is cut off.", reading.tree.size)
    return report


def verify_proof(text: str, key: Key) -> tuple[Checkpoint, Entry]:
    try:
        proof = parse(text)
        checkpoint, entry = open_checkpoint(key, proof["checkpoint"]), proof["entry"]
        commitment, state = check_entry(entry, index := entry["index"])
        hashes = [b64decode(it, validate=True) for it in proof["hashes"]]
    except MALFORMED:
        raise Fault("The file is neither an export nor a whole proof.") from None
    if state in ("bare", "erased") or "outline" not in entry["salts"]:
        raise Fault("shows no event.", index)
    if not merkle.is_included(commitment, index, checkpoint.size, hashes, checkpoint.root):
        raise Fault("is not in the log that the checkpoint covers.", index)
    return checkpoint, entry
