"""The rules for one tool's input schema."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pywebmcp.checks import text_rules
from pywebmcp.checks.rules import Finding, Location, finding, quote
from pywebmcp.core.schema import branches, is_valid_schema, properties
from pywebmcp.core.secrets import is_secret_name
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json, Tool

_UNIONS = ("anyOf", "oneOf", "allOf")
_UNEVEN = ("$ref", *_UNIONS, "not", "if", "patternProperties", "dependentSchemas")
_MAX_CHARS = 10_000
_MAX_DEPTH = 4


def leaves(value: Any) -> Iterator[Any]:
    """Every key and every plain value."""
    pending = [value]
    for node in pending:
        if isinstance(node, dict):
            pending += [*node, *node.values()]
        elif isinstance(node, list):
            pending += node
        else:
            yield node


def required(schema: Json) -> list[str]:
    names = schema.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _fields(root: Json) -> Iterator[tuple[tuple[str, ...], list[Json]]]:
    """Each parameter's path, and the schemas that apply to it. A shared definition is entered once."""
    pending: list[tuple[tuple[str, ...], Json]] = [((), root)]
    entered: set[int] = set()
    for path, field in pending:
        nodes = branches(field, root)
        if path:
            yield path, nodes
        for node in nodes:
            if id(node) not in entered:
                entered.add(id(node))
                pending += [((*path, name), each) for name, each in properties(node).items()]
                if isinstance(node.get("items"), dict):
                    pending.append(((*path, "[]"), node["items"]))


def _fault(schema: Json) -> str | None:
    if schema.get("type") != "object":
        return f'The root has the type {quote(schema.get("type"))}. MCP clients need "object".'
    if not is_valid_schema(schema):
        return "It is not valid JSON Schema, or refers to a schema outside itself."
    defined = {name for node in branches(schema, schema) for name in properties(node)}
    if undefined := [name for name in required(schema) if name not in defined]:
        return f"It requires {quote(undefined)}, which it does not define."
    return None


def _lost_limits(nodes: list[Json], said: str) -> Iterator[str]:
    for node in nodes:
        for key in ("minimum", "maximum", "maxLength"):
            limit = node.get(key)
            evident = limit in (0, 1) if key == "minimum" else isinstance(limit, int) and limit > 99
            if key in node and not evident and str(limit) not in said:
                yield key
        if not any(each.get("description") for each in nodes):
            yield from (key for key in ("pattern", "format") if key in node)


def check_schema(tool: Tool, place: Location) -> Iterator[Finding]:
    schema = tool.input_schema
    if (size := len(to_json(schema))) > _MAX_CHARS:
        yield finding("schema-large", place, f"The schema has {size:,} characters.")
    fields = list(_fields(schema))
    for path, _ in fields:
        if is_secret_name(path[-1]):
            yield finding("param-secret", _at(place, path), "The agent is asked for a secret.")
    if tool.form:  # the browser wrote the rest, and the server chose the names
        return
    if fault := _fault(schema):
        yield finding("schema-invalid", place, fault)
    if unions := [key for key in _UNIONS if key in schema]:
        yield finding("schema-root-union", place, f"The root has {unions[0]}.")
    nodes = [node for _, each in fields for node in each]
    uneven = {key for node in nodes for key in _UNEVEN if key in node}
    if uneven := uneven | {key for key in _UNEVEN if key in schema and key not in _UNIONS}:
        yield finding("schema-keywords", place, f"The schema uses {', '.join(sorted(uneven))}.")
    if None in leaves(schema):
        yield finding("schema-null", place, "The schema holds a null.")
    if deep := next((path for path, _ in fields if len(path) - path.count("[]") > _MAX_DEPTH), None):
        yield finding("schema-deep", _at(place, deep), f"It lies more than {_MAX_DEPTH} levels deep.")
    if len(styles := set(filter(None, map(text_rules.style, properties(schema))))) > 1:
        yield finding("name-style", place, f"Its parameters mix {' and '.join(sorted(styles))}.")
    for path, each in fields:
        yield from _check_field(tool, _at(place, path), path, each)


def _at(place: Location, path: tuple[str, ...]) -> Location:
    return replace(place, part=".".join(path).replace(".[]", "[]"))


def _check_field(tool: Tool, place: Location, path: tuple[str, ...], nodes: list[Json]) -> Iterator[Finding]:
    def has(*keys: str) -> bool:
        return any(node.get(key) not in (None, "") for node in nodes for key in keys)

    if any("array" in leaves(node.get("type")) for node in nodes) and not has("items", "prefixItems"):
        yield finding("schema-array-items", place, "The array does not say what it holds.")
    if path[-1] == "[]":
        return
    if not re.fullmatch(r"[\w.-]{1,64}", path[-1], re.ASCII):
        yield finding("param-name", place, "Some model APIs refuse a tool with such a parameter name.")
    if len(path) == 1 and not has("description", "enum", "const", "format", "properties"):
        yield finding("param-undescribed", place, "A model has only its name to go by.")
    said = " ".join([tool.description, *(str(node.get("description", "")) for node in nodes)])
    if lost := sorted(set(_lost_limits(nodes, said))):
        yield finding("schema-lost-limit", place, f"A model in Codex never sees its {' and '.join(lost)}.")
