"""The JavaScript that must run in a page."""

from __future__ import annotations

from functools import cache
from pathlib import Path


def path(name: str) -> Path:
    """The file of a bundle that `scripts/build-js` made."""
    return Path(__file__).with_name("dist") / f"{name}.js"


@cache
def source(name: str) -> str:
    """The text of a bundle. One that only Python sends is an expression, which gives its default export."""
    return path(name).read_text(encoding="utf-8")


# The globals that our scripts use and that a page might declare for itself, or wrap.
_BUILTINS = """AbortController AbortSignal Array Blob Comment CSS Date Document DOMException Element Error
Event EventSource EventTarget FormData Headers InputEvent JSON Map MessageChannel MutationObserver
Navigator Node NodeFilter Number Object Promise Proxy Range Reflect Request Response Set String Symbol
Text URL URLSearchParams WeakMap WeakRef WeakSet WebSocket Worker clearTimeout navigation origin
performance requestAnimationFrame setTimeout"""


def with_builtins(expression: str, captured: str | None = None) -> str:
    """An expression that sees the browser's own globals, whatever the page declares.

    It also has them as `builtIns`. They are captured when it runs, unless `captured` is JavaScript
    that gives earlier ones.
    """
    names = _BUILTINS.split()
    captured = captured or f"({source('builtins')})({names})"
    return f"((builtIns, {{{', '.join(names)}}} = builtIns) => ({expression}\n))({captured})"
