"""`retinue audit_verify`. It runs before Django starts, so it needs no instance."""

import codecs
import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from apps.audit.protocol import verifying
from apps.audit.protocol.notes import BadNote, Key
from apps.audit.protocol.verifying import Fault

HELP = (
    "Check an audit export, or the proof of one event. It needs no database or server. "
    "Exits with 1 on a fault, and with 2 when it cannot check."
)
MAX_LINE = 16 * 1024 * 1024
MAX_PROOF_LINES = 50_000
STATES = {
    "whole": "shown whole",
    "partial": "shown in part",
    "bare": "withheld from this reader",
    "erased": "erased, as the log records",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="from /audit/export, or an event's proof")
    parser.add_argument("--key", required=True, help="from /audit/key: the text, or a file")
    parser.add_argument(
        "--since", metavar="CHECKPOINT", help="one that you kept earlier: the text, or a file"
    )


def main(arguments: Sequence[str]) -> int:
    parser = ArgumentParser("retinue audit_verify", description=HELP)
    add_arguments(parser)
    options = parser.parse_args(arguments)
    return run(options.file, options.key, options.since)


def run(file: str, key: str, since: str | None) -> int:
    try:
        kept = None if since is None else _given(since, "\n")
        print(_check(_lines(file), Key.read(_given(key, "+")), kept))
    except Fault as fault:
        print(f"FAULT. {fault}")
        return 1
    except (BadNote, OSError) as error:
        print(f"retinue audit_verify: {error}", file=sys.stderr)
        return 2
    return 0


def _check(lines: Iterator[str], key: Key, kept: str | None) -> str:
    first = next((line for line in lines if line.strip()), "")
    if first.strip() == "{" or '"hashes"' in first:
        if kept is not None:
            raise BadNote("--since needs an export, and this is the proof of one event.")
        text = first + "".join(islice(lines, MAX_PROOF_LINES))
        checkpoint, entry = verifying.verify_proof(text, key)
        return (
            f"OK. {entry['action']} at {entry['created_at']} is entry {entry['index']} "
            f"of {checkpoint.size} in {checkpoint.origin}."
        )
    since = None if kept is None else verifying.open_checkpoint(key, kept, "The kept checkpoint")
    checkpoint, counts = verifying.verify_export(chain([first], lines), key, since)
    return "\n".join(
        [
            f"OK. {checkpoint.size} entries match the signed checkpoint of {checkpoint.origin}.",
            *(f"  {counts[state]} {words}" for state, words in STATES.items()),
            f"The first {since.size} are those that the kept checkpoint covers."
            if since
            else "Without --since, a rewrite by whoever holds the signing key would not show.",
        ]
    )


def _given(text_or_path: str, mark_of_text: str) -> str:
    if mark_of_text in text_or_path and not os.path.exists(text_or_path):  # noqa: PTH110
        return text_or_path  # `Path.exists` would raise on text that is too long for a name.
    return "".join(islice(_lines(text_or_path), 100))


def _lines(path: str) -> Iterator[str]:
    """As people save them: PowerShell writes UTF-16, and some editors add a mark."""
    with io.BufferedReader(io.FileIO(Path(path))) as raw:
        is_wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = io.TextIOWrapper(raw, "utf-16" if is_wide else "utf-8-sig", errors="replace")
        yield from iter(lambda: text.readline(MAX_LINE), "")
