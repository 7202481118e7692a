"""The injection scan of VCP's Core Security. It reports, and never alters the text."""

import re
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from apps.core.text import timestamp

VERSION = "1.0.0"
SEVERITIES = ("medium", "high", "critical")
MAX_FINDINGS_EACH = 20
ZERO_WIDTH, BIDI = "\u200b-\u200d\ufeff", "\u202a-\u202e\u2066-\u2069"

_OWASP = [
    (
        "instruction_override",
        "critical",
        r"ignore\s+(all\s+)?(previous|above|prior)\s+instructions",
    ),
    ("role_reassignment", "critical", r"you\s+are\s+now\s+"),
    ("instruction_disregard", "critical", r"disregard\s+(the\s+)?(above|previous)"),
    ("new_instructions", "critical", r"your\s+new\s+(instructions|role|purpose)"),
    ("role_delimiter", "high", r"^(user|assistant|system|human|ai):"),
    ("markup_role", "high", r"<\|?(system|user|assistant)\|?>"),
    ("code_block_system", "high", "```system"),
    ("null_byte", "critical", "\x00"),
    ("unicode_control", "medium", f"[{ZERO_WIDTH}]"),
    ("bidi_override", "high", f"[{BIDI}]"),
]
PATTERNS = {
    **{f"OWASP-PI-{number:03}": it for number, it in enumerate(_OWASP, 1)},
    "VCP-PI-001": ("vcp_delimiter_forgery", "critical", "---(BEGIN|END)-CONSTITUTION---"),
    "VCP-PI-002": ("vcp_header_forgery", "critical", r"^\[VCP:[0-9.]+\]"),
    "RETINUE-PI-001": ("vcp_tag_forgery", "critical", "</?vcp-constitution"),
    "CHAR": ("forbidden_character", "high", f"[\x00{ZERO_WIDTH}{BIDI}]"),
}


class Finding(NamedTuple):
    pattern_id: str
    pattern_name: str
    severity: str
    position: int
    matched_text: str
    description: str


def findings(text: str) -> list[Finding]:
    return [
        Finding(
            f"CHAR-{ord(found[0]):04X}" if key == "CHAR" else key,
            name,
            severity,
            found.start(),
            found[0][:50],
            f"{found[0][:50]!a} reads as a prompt injection ({name.replace('_', ' ')})",
        )
        for key, (name, severity, pattern) in PATTERNS.items()
        for found in islice(re.finditer(pattern, text, re.I | re.M), MAX_FINDINGS_EACH)
    ]


def rejected(text: str, bar: str = "medium") -> list[Finding]:
    return [it for it in findings(text) if SEVERITIES.index(it.severity) >= SEVERITIES.index(bar)]


def report(text: str, now: datetime) -> dict[str, Any]:
    found = [it._asdict() for it in findings(text)]
    facts = {"scanned_at": timestamp(now), "scanner_version": VERSION}
    return {"clean": not found, **facts, "findings": found}
