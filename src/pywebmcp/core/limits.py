"""How much we take from a page or a caller. Each limit is far above real use."""

from __future__ import annotations

from typing import Any

MAX_DEPTH = 100
MAX_INPUT_CHARS = 8_000_000
MAX_SCHEMA_CHARS = 1_000_000
MAX_RESULT_CHARS = 64_000_000
MAX_TOOLS = 10_000  # in one document

_FLAT = frozenset({str, int, float, bool, type(None)})  # telling these by type halves the walk


def too_deep(value: object) -> bool:
    """Whether lists and objects nest past `MAX_DEPTH`, found level by level with no recursion."""
    level: list[Any] = [value] if isinstance(value, (dict, list)) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if type(child) not in _FLAT and isinstance(child, (dict, list))
        ]
    return bool(level)
