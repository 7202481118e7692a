"""Ids in PCP's shape, `<prefix>_<epoch ms>_<hex>`, with 128 random bits."""

import secrets
import time

ID_PATTERN = r"[A-Za-z0-9_-]{1,64}"


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1_000_000}_{secrets.token_hex(16)}"


def new_ids(prefix: str, count: int) -> list[str]:
    head = f"{prefix}_{time.time_ns() // 1_000_000}_"
    return [head + tail for tail in secrets.token_bytes(16 * count).hex(" ", 16).split()]
