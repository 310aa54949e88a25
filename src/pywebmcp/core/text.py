"""Making other people's text safe to show and to encode."""

from __future__ import annotations

import json
import re

# Terminal controls, line separators, direction overrides and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def inert(text: str) -> str:
    """Spell out the characters that would drive a terminal or that UTF-8 cannot hold."""
    if text.isprintable():
        return text
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def to_json(value: object, indent: int | None = None) -> str:
    """Exact, readable JSON that is safe in a terminal and always encodes as UTF-8."""
    return inert(json.dumps(value, ensure_ascii=False, indent=indent) if indent else _compact(value))


def sentences(first: str, second: str) -> str:
    """One after the other. The first may quote a page, and so lack its full stop."""
    return f"{first}{'' if first.endswith(('.', '!', '?')) else '.'} {second}".strip()


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
