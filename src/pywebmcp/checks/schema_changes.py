"""How two schemas differ. An input breaks callers by taking less, and an output by promising less."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pywebmcp.checks.rules import quote
from pywebmcp.checks.schema_rules import required
from pywebmcp.core.limits import MAX_DEPTH
from pywebmcp.core.schema import branches, properties
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

Effect = Literal["narrows", "widens", "both", "none"]

_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_WORDS = ("description", "title", "examples", "deprecated", "$comment", "$schema", "$id", "default")
_APART = ("properties", "required", "$defs", "definitions")
_MEANS_NOTHING = {"additionalProperties": True, "uniqueItems": False, "minLength": 0, "minItems": 0}


@dataclass(frozen=True, slots=True)
class Change:
    breaking: bool
    part: str
    what: str


def schema_changes(old: Json, new: Json, *, output: bool) -> Iterator[Change]:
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
