"""The export: a line for each entry, then one with the checkpoint and a receipt.

The checkpoint vouches for the commitments alone, so anyone could turn an opened entry into a bare
one. The receipt shuts that: it signs a chain over the entries and over how much of each is shown.
Each line carries the chain's start, which is how a verifier names the first line that changed.
"""

from collections.abc import Iterable
from hashlib import sha256

import orjson

from apps.audit.protocol.entries import CANONICAL, Entry
from apps.audit.protocol.notes import Signer

LINK_BYTES = 6


class Chain:
    def __init__(self) -> None:
        self.digest = bytes(32)

    def add(self, entry: Entry) -> str:
        shown = ",".join(sorted(entry.get("salts", ())))
        state = f"{entry['commitment']} {shown} {entry.get('erased_by')} {'damaged' in entry}"
        self.digest = sha256(self.digest + state.encode()).digest()
        return self.digest[:LINK_BYTES].hex()

    def receipt(self, size: int) -> str:
        return f"retinue-export/v1\n{size}\n{self.digest.hex()}\n"


def line(value: Entry) -> bytes:
    return orjson.dumps(value, option=CANONICAL & ~orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE)


class Writer:
    def __init__(self) -> None:
        self.chain = Chain()

    def lines(self, entries: Iterable[Entry]) -> bytes:
        return b"".join([line(entry | {"link": self.chain.add(entry)}) for entry in entries])

    def last_line(self, signer: Signer, size: int, checkpoint: str) -> bytes:
        return line({"checkpoint": checkpoint, "receipt": signer.sign(self.chain.receipt(size))})
