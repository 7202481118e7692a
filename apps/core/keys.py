"""Authenticated encryption, and keys that rest wrapped by the instance secret."""

import hmac
import secrets
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.apps import apps
from django.conf import settings
from django.db.models import Field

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
    """Make it the `default` of a `BinaryField`: that is how a rotation finds the column."""
    return encrypt(_wrapping_key(settings.SECRET_KEY), secrets.token_bytes(32))


def unwrap(wrapped: bytes | memoryview) -> bytes:
    return decrypt(_wrapping_key(settings.SECRET_KEY), wrapped)


def wrapped_key_fields() -> list[Field[Any, Any]]:
    fields = (field for model in apps.get_models() for field in model._meta.local_fields)
    return [field for field in fields if field.default is new_wrapped_key]


def rewrap(wrapped: bytes | memoryview, new_secret: str) -> bytes | None:
    """The same key under the new secret, or `None` if it is there already."""
    try:
        return encrypt(_wrapping_key(new_secret), unwrap(wrapped))
    except DecryptionError:
        decrypt(_wrapping_key(new_secret), wrapped)
        return None


def _wrapping_key(secret: str) -> bytes:
    return derive(secret.encode(), "retinue key wrapping")
