"""A saved list of each page's tools, and how today's differ from it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pywebmcp.checks.rules import Finding, Place, finding, quote
from pywebmcp.checks.schema_changes import Change, schema_changes
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import too_deep
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json, Tool

VERSION = 1
_MAX_BYTES = 100_000_000
_KINDS = {"description": str, "inputSchema": dict, "outputSchema": dict, "annotations": dict}
_BREAKS_AT = {"readOnlyHint": False, "consequentialHint": True, "debugging": True}

Contract = dict[str, dict[str, Json]]
"""By path, then by name. It names no origin of the site's own, so that staging can be held to production."""


def terms(tools: list[Tool], origin: str) -> dict[str, Json]:
    return {
        tool.name: {
            key: value
            for key, value in tool.as_json().items()
            if key != "name" and (key, value) != ("origin", origin)
        }
        for tool in tools
    }


def dump_contract(contract: Contract) -> str:
    pages = {path: dict(sorted(tools.items())) for path, tools in sorted(contract.items()) if tools}
    return to_json({"version": VERSION, "pages": pages}, indent=2) + "\n"


def load_contract(path: Path) -> Contract:
    def bad(why: str) -> ConfigError:
        return ConfigError(f"The contract {path} {why}. Write it with --save-contract.")

    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)  # a pipe has no size to ask for
        if len(content) > _MAX_BYTES:
            raise bad(f"is over {_MAX_BYTES:,} bytes")
        data = json.loads(content)  # from bytes, it takes UTF-8, UTF-16 and a BOM
    except OSError as error:
        raise bad(f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise bad(f"is not JSON: {error}") from error
    if not isinstance(data, dict) or type(data.get("version")) is not int:
        raise bad('has no "version" number')
    if data["version"] != VERSION:
        raise ConfigError(
            f"The contract {path} has version {data['version']}, and this pywebmcp reads version {VERSION}. "
            "Upgrade pywebmcp, or write it anew with --save-contract."
        )
    if not isinstance(pages := data.get("pages"), dict):
        raise bad('has no "pages" object')
    for page, tools in pages.items():
        if not (page.startswith("/") and isinstance(tools, dict)):
            raise bad(f"has {quote(page)} where a path and its tools belong")
        for name, tool in tools.items():
            if not _well_formed(tool):
                raise bad(f"has a malformed tool, {quote(name)}")
    return pages


def _well_formed(tool: Any) -> bool:
    return isinstance(tool, dict) and all(
        isinstance(tool.get(key, kind()), kind) and not too_deep(tool.get(key))
        for key, kind in _KINDS.items()
    )


def compare(saved: Contract, live: Contract, origin: str) -> Iterator[Finding]:
    for path in dict.fromkeys([*saved, *live]):
        before, after = saved.get(path, {}), live.get(path, {})
        for name in dict.fromkeys([*before, *after]):
            for change in tool_changes(before.get(name), after.get(name)):
                rule = "contract-breaking" if change.breaking else "contract-changed"
                yield finding(rule, Place(origin + path, name, change.part), change.what)


def tool_changes(old: Json | None, new: Json | None) -> Iterator[Change]:
    if old is None or new is None:
        yield Change(new is None, "", "The tool is gone." if new is None else "The tool is new.")
        return
    if old == new:
        return
    for key in ("description", "title", "origin"):
        if old.get(key) != new.get(key):
            yield Change(key == "origin", "", f"Its {key} changed.")
    if old.get("form") != new.get("form"):
        waits = new.get("form") == "manual"
        yield Change(
            waits, "", "It now waits for a person." if waits else "It is now submitted in another way."
        )
    for hint, value in new.get("annotations", {}).items():
        if bool(old.get("annotations", {}).get(hint)) != value:
            yield Change(_BREAKS_AT.get(hint) == value, "", f"Its {hint} is now {quote(value)}.")
    yield from schema_changes(old.get("inputSchema", {}), new.get("inputSchema", {}), output=False)
    if "outputSchema" not in old and "outputSchema" in new:
        yield Change(False, "", "It now has an output schema.")
    elif "outputSchema" in old:
        yield from schema_changes(old["outputSchema"], new.get("outputSchema", {}), output=True)
