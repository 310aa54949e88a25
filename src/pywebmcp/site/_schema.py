"""A tool's JSON schemas, in the subset that all clients keep, and its descriptions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from pywebmcp.core.tools import Json
from pywebmcp.site._lazy import LazyText, is_lazy
from pywebmcp.site._wording import member_label

LABELS = "x-labels"
"""Beside `enum`: what a form shows for each value."""

_MAPS_OF_SCHEMAS = ("properties", "patternProperties")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf", "not")
_DROPPED = ("$defs", "$ref", "discriminator")
_FORMATS = {
    "date": "YYYY-MM-DD",
    "time": "HH:MM or HH:MM:SS",
    "date-time": "YYYY-MM-DDTHH:MM:SS",
    "duration": "ISO 8601 duration",
}


class WithLabels(GenerateJsonSchema):
    """Adds what a form shows to people. `portable` takes it out again."""

    def enum_schema(self, schema: core_schema.EnumSchema) -> Json:
        return super().enum_schema(schema) | {LABELS: [*map(member_label, schema["members"])]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return True  # or a field would be labelled with the name of its class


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
    kept = _map_children(
        {key: value for key, value in node.items() if key not in ("title", LABELS)}, portable
    )
    if (format := kept.pop("format", None)) == "password":
        kept["writeOnly"] = True
    elif format:
        own = kept.get("description", "")
        described = LazyText(lambda: f"{own!s} ({_FORMATS.get(format, format)})".strip())
        kept["description"] = described if is_lazy(own) else str(described)
    return {"items": {}} | kept if kept.get("type") == "array" else kept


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
    """The descriptions of a tool and of its parameters, from a Google, NumPy or Sphinx docstring."""
    text = inspect.getdoc(function) or ""
    start = section.start() if (section := _SECTION.search(text)) else len(text)
    notes = {}
    for name in parameters:
        matches = (re.search(entry.format(name=name), text[start:], re.MULTILINE) for entry in _ENTRIES)
        if match := next(filter(None, matches), None):
            notes[name] = " ".join(match["text"].split())
    paragraphs = (" ".join(paragraph.split()) for paragraph in text[:start].split("\n\n"))
    return "\n\n".join(filter(None, paragraphs)), notes
