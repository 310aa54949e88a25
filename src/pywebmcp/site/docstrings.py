"""A tool's description, and those of its parameters, from a Google, NumPy or Sphinx docstring."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable

_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Raises|Yields|Examples?)(?::[ ]*$|\n-{3,})"
    r"|:(?:param|return|raise))",
    re.MULTILINE,
)
_ENTRIES = (
    r"^(?P<indent>):param (?:[^:\n]+ )?{name}:(?P<text>.*(?:\n +.+)*)",
    r"^(?P<indent> +){name}(?: \(.*?\))?:(?P<text>.*(?:\n(?P=indent) +.+)*)",
    r"^(?P<indent>){name}(?: : .*)?(?P<text>(?:\n +.+)+)",
)


def describe(function: object, parameters: Iterable[str]) -> tuple[str, dict[str, str]]:
    text = inspect.getdoc(function) or ""
    start = section.start() if (section := _SECTION.search(text)) else len(text)
    notes = {}
    for name in parameters:
        matches = (re.search(entry.format(name=name), text[start:], re.MULTILINE) for entry in _ENTRIES)
        if match := next(filter(None, matches), None):
            notes[name] = " ".join(match["text"].split())
    paragraphs = (" ".join(paragraph.split()) for paragraph in text[:start].split("\n\n"))
    return "\n\n".join(filter(None, paragraphs)), notes
