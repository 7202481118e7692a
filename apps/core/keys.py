"""Authenticated encryption, and keys that rest wrapped by the instance secret."""

import hmac
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

NONCE_BYTES = 12


class DecryptionError(Exception):
    pass


def derive(key: bytes, purpose: str) -> bytes:
    return hmac.digest(key, purpose.encode(), "sha256")


def encrypt(key: bytes, plain: bytes) -> bytes:
    nonce = secrets.token_bytes(NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plain, None)


def decrypt(key: bytes, sealed: bytes | memoryview) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
    except (InvalidTag, ValueError):
        raise DecryptionError("The key is wrong, or the data was changed.") from None


def new_wrapped_key() -> bytes:
    return encrypt(_wrapping_key(), secrets.token_bytes(32))


def unwrap(wrapped: bytes | memoryview) -> bytes:
    return decrypt(_wrapping_key(), wrapped)


def _wrapping_key() -> bytes:
    return derive(settings.SECRET_KEY.encode(), "retinue key wrapping")
