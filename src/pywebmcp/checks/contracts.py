"""Contracts: a saved list of each page's tools, and how today's tools differ from it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pywebmcp.checks.rules import Finding, Location, finding, quote
from pywebmcp.checks.schema_rules import required
from pywebmcp.config.source import read_bounded
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.schema import branches, properties
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json, Tool

VERSION = 1
_MAX_BYTES = 100_000_000
_KINDS = {"description": str, "inputSchema": dict, "outputSchema": dict, "annotations": dict}
_BREAKS_AT = {"readOnlyHint": False, "consequentialHint": True, "debugging": True}

Contract = dict[str, dict[str, Json]]
"""Tools by path, then by name. It leaves out the site's origin, so it fits any deployment of the site."""
Effect = Literal["narrows", "widens", "both", "none"]
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_WORDS = ("description", "title", "examples", "deprecated", "$comment", "$schema", "$id", "default")
_APART = ("properties", "required", "$defs", "definitions")
_MEANS_NOTHING = {"additionalProperties": True, "uniqueItems": False, "minLength": 0, "minItems": 0}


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
            content = read_bounded(file, _MAX_BYTES)
        if content is None:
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
                yield finding(rule, Location(origin + path, name, change.part), change.what)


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


@dataclass(frozen=True, slots=True)
class Change:
    breaking: bool
    part: str
    what: str


def schema_changes(old: Json, new: Json, *, output: bool) -> Iterator[Change]:
    """How two schemas differ. An input breaks callers by taking less, and an output by promising less."""
    breaks = ("both", "widens" if output else "narrows")
    pending, seen = [("result" if output else "", old, new)], set[tuple[int, int]]()
    for part, was, now in pending:
        if (id(was), id(now)) in seen:  # a definition may refer to itself
            continue
        seen.add((id(was), id(now)))
        a, b = _plain(was, old), _plain(now, new)
        for name in dict.fromkeys([*properties(a), *properties(b), *required(a), *required(b)]):
            inner, must, had_to = f"{part}.{name}".lstrip("."), name in required(b), name in required(a)
            if name in properties(a) and name not in properties(b):
                yield Change(True, inner, "It is gone.")
            elif name in properties(b) and name not in properties(a):
                yield Change(must and not output, inner, "It is new, and required." if must else "It is new.")
            elif must != had_to:
                yield Change(must != output, inner, f"It is now {'required' if must else 'optional'}.")
            if name in properties(a) and name in properties(b):
                pending.append((inner, a["properties"][name], b["properties"][name]))
        for key in dict.fromkeys([*a, *b]):
            x, y = (each.get(key) for each in (a, b))
            if key in ("items", "additionalProperties") and isinstance(x, dict) and isinstance(y, dict):
                pending.append((f"{part}[]", x, y))
            elif key in ("anyOf", "oneOf", "allOf") and _same_length(x, y):
                pending += [(part, *pair) for pair in zip(a[key], b[key], strict=True)]
            elif key not in _APART and (effect := _effect(key, x, y)):
                yield Change(effect in breaks, part, f"Its {key} went from {_show(x)} to {_show(y)}.")


def _same_length(x: Any, y: Any) -> bool:
    return isinstance(x, list) and isinstance(y, list) and len(x) == len(y)


def _show(value: Any) -> str:
    return "nothing" if value is None else quote(value, 80)


def _plain(node: Any, root: Json) -> Json:
    """One spelling for schemas that mean the same: references followed, and simple unions merged."""
    node = dict(node) if isinstance(node, dict) else {} if node is not False else {"not": {}}
    for _ in range(MAX_DEPTH):
        choices = node.get("anyOf")
        if "$ref" in node and (target := branches({"$ref": node["$ref"]}, root)[1:2]):
            del node["$ref"]
            node = target[0] | node
        elif isinstance(choices, list) and len(choices) == 2 and choices.count({"type": "null"}) == 1:
            other = next(each for each in node.pop("anyOf") if each != {"type": "null"})
            node = (other if isinstance(other, dict) else {}) | node | {"nullable": True}
        else:
            break
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "enum" in node:
        node.pop("anyOf", None)  # a form repeats its choices there, with their labels
    if "type" in node:
        types = node["type"] if isinstance(node["type"], list) else [node["type"]]
        node["type"] = [*types, *(["null"] if node.pop("nullable", False) else [])]
    return {key: value for key, value in node.items() if (key, value) not in _MEANS_NOTHING.items()}


def _members(key: str, values: list[Any]) -> set[str]:
    return set(map(to_json, [*values, "integer"] if key == "type" and "number" in values else values))


def _effect(key: str, old: Any, new: Any) -> Effect | None:
    if old == new:
        return None
    if key in _WORDS or key.startswith("x-"):
        return "none"
    if old is None or new is None:
        opens = (old is None) == (key == "nullable")
        return "widens" if opens else "narrows"
    if key in ("type", "enum", "anyOf", "oneOf") and isinstance(old, list) and isinstance(new, list):
        was, now = _members(key, old), _members(key, new)
        return None if was == now else "widens" if was < now else "narrows" if now < was else "both"
    if key in (*_FLOORS, *_CEILINGS) and isinstance(old, int | float) and isinstance(new, int | float):
        return "narrows" if (new > old) == (key in _FLOORS) else "widens"
    return "both"
