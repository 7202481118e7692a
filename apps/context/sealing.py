"""Values in and out of their encrypted columns."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from apps.context.models import Vault
from apps.core import keys

BLOCK = 1024

Value = TypeVar("Value")


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class Key:
    def __init__(self, vault: Vault) -> None:
        self._key = keys.unwrap(vault.wrapped_key)

    def seal(self, value: object) -> bytes:
        """Padded, since the length alone would tell `pain` from `neutral`."""
        plain = _adapter(type(value)).dump_json(value)
        return keys.encrypt(self._key, plain + b" " * (-len(plain) % BLOCK))

    def open(self, kind: type[Value], sealed: bytes | memoryview) -> Value:
        try:
            return _adapter(kind).validate_json(keys.decrypt(self._key, sealed))  # type: ignore[no-any-return]
        except ValidationError:
            # Pydantic's own error would quote the text in the log.
            raise keys.DecryptionError(f"The data is no {kind.__name__}.") from None
