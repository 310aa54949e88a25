"""Brave's scripts: a `==WebMCP==` comment header above the body of one tool."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from pywebmcp.adapters.format import VERSION, AdapterFile
from pywebmcp.adapters.url_patterns import Pattern
from pywebmcp.config.source import error_at
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.results import decode
from pywebmcp.core.tools import Json

_OPENING = re.compile(r"(?m)^[ \t]*//[ \t]*==WebMCP==")
_CLOSING = re.compile(r"(?m)^[ \t]*//[ \t]*==/WebMCP==")
_ENTRY = re.compile(r"\s*//\s*@(\w+)\s++(.*\S)")


def read_header(text: str, path: Path) -> tuple[AdapterFile, Json]:
    """The script as an adapter of one tool, and that tool's input schema."""
    opening = _OPENING.search(text)
    if not (opening and (closing := _CLOSING.search(text, opening.end()))):
        raise error_at(
            path, 1, "there is no `// ==WebMCP==` header. Add one, or name the script in an adapter"
        )
    first = text.count("\n", 0, opening.start()) + 1
    entries: dict[str, dict[int, str]] = defaultdict(dict)
    for number, line in enumerate(text[opening.start() : closing.end()].split("\n"), first):
        if entry := _ENTRY.match(line):
            entries[entry[1]][number] = entry[2]

    def mistake(key: str, problem: str) -> ConfigError:
        return error_at(path, min(entries[key], default=first), problem)

    for key in ("name", "match", "description"):
        if not entries[key]:
            raise mistake(key, f"the header has no @{key}. Add one")
    name, description, given = (" ".join(entries[key].values()) for key in ("name", "description", "schema"))
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", name):
        raise mistake("name", "give one @name, of ASCII letters, digits and _")
    for number, pattern in entries["match"].items():
        try:
            Pattern.parse(pattern)
        except ValueError as error:
            raise error_at(path, number, error) from None
    if not isinstance(schema := decode(given or "{}"), dict):
        raise mistake("schema", "@schema must be a JSON object")
    tools = {name: {"description": description, "script": path.name}}
    file = {"version": VERSION, "match": list(entries["match"].values()), "tools": tools}
    return AdapterFile.model_validate(file), {"type": "object", "properties": {}} | schema
