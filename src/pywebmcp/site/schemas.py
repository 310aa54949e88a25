"""Pydantic's schemas in the subset that browsers and MCP clients all keep."""

from __future__ import annotations

from typing import Any

from pywebmcp.core.tools import Json

_MAPS_OF_SCHEMAS = ("properties", "patternProperties")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf", "not")
_DROPPED = ("$defs", "$ref", "discriminator")
_FORMATS = {
    "date": "YYYY-MM-DD",
    "time": "HH:MM or HH:MM:SS",
    "date-time": "YYYY-MM-DDTHH:MM:SS",
    "duration": "ISO 8601 duration",
}


def _map_children(node: Json, change: Any) -> Json:
    mapped = dict(node)
    for key, child in node.items():
        if key in _MAPS_OF_SCHEMAS:
            mapped[key] = {name: change(each) for name, each in child.items()}
        elif key in _SCHEMAS and not isinstance(child, bool):
            mapped[key] = [*map(change, child)] if isinstance(child, list) else change(child)
    return mapped


def inline(schema: Json) -> Json:
    """With every `$ref` written out. A type that contains itself is left open at that point."""
    definitions = schema.get("$defs", {})

    def expand(node: Json, within: tuple[str, ...]) -> Json:
        if name := node.get("$ref", "").rpartition("/")[2]:
            node = ({"type": "object"} if name in within else definitions[name]) | node
            within = (*within, name)
        kept = {key: value for key, value in node.items() if key not in _DROPPED}
        return _map_children(kept, lambda child: expand(child, within))

    return expand(schema, ())


def without_null_defaults(schema: Json) -> Json:
    """Where leaving a parameter out already means None, its schema need not offer null as well."""

    def plain(node: Json) -> Json:
        if node.get("default", ...) is not None:
            return node
        kept = {key: value for key, value in node.items() if key not in ("default", "anyOf")}
        types = [each for each in node.get("anyOf", ()) if each != {"type": "null"}]
        return {"anyOf": types} | kept if len(types) > 1 else dict(*types) | kept

    return schema | {"properties": {name: plain(each) for name, each in schema["properties"].items()}}


def portable(node: Json) -> Json:
    """An inlined schema with no titles, and with each `format` put into words."""
    kept = _map_children({key: value for key, value in node.items() if key != "title"}, portable)
    if (format := kept.pop("format", None)) == "password":
        kept["writeOnly"] = True
    elif format:
        kept["description"] = f"{kept.get('description', '')} ({_FORMATS.get(format, format)})".strip()
    return {"items": {}} | kept if kept.get("type") == "array" else kept
