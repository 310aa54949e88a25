"""Whether a document may have tools, by the rules that the browser applies to its own WebMCP.

A polyfill cannot see response headers, and a page can bring a `modelContext` that asks nobody.
So the bridge applies these rules itself, whatever runtime a document has.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pywebmcp.core.origins import OPAQUE, OriginPattern, origin_of

Denial = Literal["NotAllowedError", "SecurityError"]

HEADERS = ("permissions-policy", "origin-agent-cluster")

_DIRECTIVE = re.compile(r"(?:^|[,\n])\s*tools\s*=\s*(\([^)]*\)|[^,;\s]+)")


@dataclass(frozen=True, slots=True)
class Level:
    """A document, and the `<iframe>` that holds it if one does."""

    origin: str
    headers: Mapping[str, str] = field(default_factory=dict)
    allow: str = ""
    src_origin: str = OPAQUE


def denial(chain: Sequence[Level]) -> Denial | None:
    """Why the last document of a chain that starts at the top may have no tools."""
    for parent, level in zip([None, *chain], chain, strict=False):
        if not _header_allows(level, level.origin):
            return "NotAllowedError"
        if parent and not (_header_allows(parent, level.origin) and _frame_allows(parent, level)):
            return "NotAllowedError"
    return "SecurityError" if chain[-1].headers.get("origin-agent-cluster", "").strip() == "?0" else None


def _header_allows(sender: Level, origin: str) -> bool:
    directives = _DIRECTIVE.findall(sender.headers.get("permissions-policy", ""))
    if not directives:
        return True
    keywords = {"self": sender.origin}
    return any(_names(word.strip('"'), origin, keywords) for word in directives[-1].strip("()").split())


def _frame_allows(parent: Level, frame: Level) -> bool:
    for name, *words in filter(None, map(str.split, frame.allow.split(";"))):
        if name == "tools":
            keywords = {"'self'": parent.origin, "'src'": frame.src_origin}
            return any(_names(word, frame.origin, keywords) for word in words or ["'src'"])
    return frame.origin == parent.origin != OPAQUE


def _names(word: str, origin: str, keywords: Mapping[str, str]) -> bool:
    if word in keywords:
        return keywords[word] == origin
    try:
        return OriginPattern.parse(word).matches(origin)
    except ValueError:
        return origin_of(word) == origin != OPAQUE
