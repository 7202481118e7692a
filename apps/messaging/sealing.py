"""What agents write rests encrypted, under a key of the organisation."""

from typing import Any

import orjson

from apps.core import keys
from apps.tenants.models import organisation_key
from apps.tenants.scope import scoped_organisation


def seal(value: Any) -> bytes:
    return keys.encrypt(_key(), orjson.dumps(value, default=list))


def unseal(sealed: bytes | memoryview) -> Any:
    return orjson.loads(keys.decrypt(_key(), sealed))


def _key() -> bytes:
    return keys.derive(organisation_key(str(scoped_organisation())), "messaging")
