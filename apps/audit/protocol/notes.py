"""C2SP's signed notes, and the checkpoints that are written as one."""

from base64 import b64decode, b64encode
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

ED25519 = b"\x01"
KEY_ID_BYTES = 4


class BadNote(ValueError):
    pass


def encoded(data: bytes) -> str:
    return b64encode(data).decode()


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{encoded(self.root)}\n"


class Key(NamedTuple):
    """The public half, which verifies."""

    name: str
    public: bytes

    @classmethod
    def read(cls, text: str) -> "Key":
        try:
            name, key_id, rest = text.strip().split("+", 2)
            typed = b64decode(rest, validate=True)
        except ValueError:
            raise BadNote("A key has the form name+id+key, as /audit/key gives it.") from None
        key = cls(name, typed[1:])
        if typed[:1] != ED25519 or len(key.public) != 32 or key.id.hex() != key_id:
            raise BadNote("The key does not match its own id. Check that it was copied whole.")
        return key

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + ED25519 + self.public).digest()[:KEY_ID_BYTES]

    @property
    def text(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encoded(ED25519 + self.public)}"

    def open(self, note: str) -> str:
        """The text that this key signed. Other signers, such as witnesses, are passed over."""
        text, _, signatures = note.replace("\r\n", "\n").strip().rpartition("\n\n")
        for line in signatures.split("\n"):
            start, _, signature = line.strip().rpartition(" ")
            if start == f"— {self.name}" and self._signed(f"{text}\n", signature):
                return f"{text}\n"
        raise BadNote("is not signed by this key")

    def checkpoint(self, note: str) -> Checkpoint:
        origin, *rest = self.open(note).splitlines()
        if origin != self.name:
            raise BadNote("is not a checkpoint of this log")
        return Checkpoint(origin, int(rest[0]), b64decode(rest[1]))

    def _signed(self, text: str, signature: str) -> bool:
        try:
            raw = b64decode(signature, validate=True)
            key = Ed25519PublicKey.from_public_bytes(self.public)
            key.verify(raw[KEY_ID_BYTES:], text.encode())
        except (ValueError, InvalidSignature):
            return False
        return raw.startswith(self.id)


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = Key(name, self._private.public_key().public_bytes_raw())

    def sign(self, text: str) -> str:
        signature = self.key.id + self._private.sign(text.encode())
        return f"{text}\n— {self.key.name} {encoded(signature)}\n"

    def checkpoint(self, size: int, root: bytes) -> str:
        return self.sign(Checkpoint(self.key.name, size, root).text)
