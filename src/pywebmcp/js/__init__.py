"""The JavaScript that must run in a page."""

from __future__ import annotations

from functools import cache
from pathlib import Path


@cache
def source(name: str) -> str:
    """The text of a script. The bridge's each hold one function, so they are also expressions."""
    return Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8")
