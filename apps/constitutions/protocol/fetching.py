"""The one request that a tenant can cause: a small JSON document from a public HTTPS address."""

import http.client
import ipaddress
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from apps.constitutions.protocol.manifests import load_json
from apps.core.errors import Refusal

MAX_BYTES = 1024 * 1024
SECONDS = 5.0

Value = TypeVar("Value")

_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_TUNNELS = [ipaddress.ip_network(it) for it in ("2001::/23", "2002::/16")]


class Unreachable(Exception):
    pass


def within(seconds: float, work: Callable[[], Value]) -> Value:
    """Raises `TimeoutError` on time. The work cannot be stopped, and is left to end alone."""
    outcome: Future[Value] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    # Other IPv6 ranges can carry an IPv4 address, which may be a private one.
    if address.version == 6 and (
        address not in _GLOBAL_UNICAST or any(address in it for it in _TUNNELS)
    ):
        return False
    return address.is_global and not address.is_multicast


def resolve(host: str) -> list[str]:
    return [str(it[4][0]) for it in socket.getaddrinfo(host, 443, type=socket.SOCK_STREAM)]


def connect(address: str, host: str) -> socket.socket:
    """To the address that was checked: the name could resolve differently a second time."""
    plain = socket.create_connection((address, 443), SECONDS)
    return ssl.create_default_context().wrap_socket(plain, server_hostname=host)


def fetch_json(url: str) -> dict[str, Any]:
    """It follows no redirect and uses no proxy."""
    try:
        with ExitStack() as on_leaving:
            document = load_json(within(SECONDS, lambda: _get(url, on_leaving)).decode())
    except TimeoutError:
        raise Unreachable(f"The issuer did not answer within {SECONDS:g} seconds.") from None
    except (OSError, ValueError, http.client.HTTPException, Refusal):
        raise Unreachable("The issuer's address gave no JSON.") from None
    if not isinstance(document, dict):
        raise Unreachable("The issuer's answer is no JSON object.")
    return document


def _get(url: str, on_leaving: ExitStack) -> bytes:
    parts = urlsplit(url)
    host = parts.hostname
    if parts.scheme != "https" or not host or "@" in parts.netloc or parts.port not in (None, 443):
        raise Unreachable("A revocation address must be HTTPS, on port 443, with no user name.")
    addresses = resolve(host)
    if not addresses or not all(map(is_public, addresses)):
        raise Unreachable("A revocation address must be public.")
    with connect(addresses[0], host) as stream:
        on_leaving.callback(_hang_up, stream)
        connection = http.client.HTTPConnection(host)
        connection.sock = stream
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        connection.request("GET", target, headers={"Accept": "application/json"})
        with connection.getresponse() as response:
            if response.status != 200:
                raise Unreachable(f"The issuer's address answered {response.status}.")
            body = response.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise Unreachable("The issuer's answer is larger than 1 MiB.")
    return body


def _hang_up(stream: socket.socket) -> None:
    """Frees the thread from a server that sends a byte now and then."""
    with suppress(OSError):
        stream.shutdown(socket.SHUT_RDWR)
