"""A tool's schema as a model is given it, and the model's arguments as the tool takes them."""

from __future__ import annotations

import re
from typing import Any

from pywebmcp.core.model_output import digest
from pywebmcp.core.schema import branches, is_valid_schema, properties
from pywebmcp.core.text import inert, to_json
from pywebmcp.core.tools import Json, Tool

_ANY_OBJECT = {"type": "object", "properties": {}, "additionalProperties": True}
_ROOT_KEYWORDS = ("properties", "required", "additionalProperties", "$defs", "definitions")
_SCHEDULING_FIELD = "wait_for_previous"


def without_client_fields(arguments: Json, schema: Json) -> Json:
    """Gemini CLI adds a field for its own scheduling to every schema, and then sends it to the server."""
    if _SCHEDULING_FIELD not in arguments or any(
        _SCHEDULING_FIELD in properties(each) for each in branches(schema, schema)
    ):
        return arguments
    return {name: value for name, value in arguments.items() if name != _SCHEDULING_FIELD}


def _safe_name(name: str) -> str:
    """Anthropic's API refuses a whole request over one parameter with any other name."""
    if re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        return name
    words = "_".join(re.findall("[A-Za-z0-9]+", name)) or "field"
    return f"{words[:57]}_{digest(name, 6)}"


def with_safe_names(input: Json) -> Json:
    """A tool's input under the names that `portable_schema` gives its parameters."""
    return {_safe_name(name): value for name, value in input.items()}


def with_page_names(arguments: Json, tool: Tool) -> Json:
    """The reverse of `with_safe_names`. A model may also use the page's own names."""
    fields = properties(tool.input_schema)
    names = {_safe_name(name): name for name in fields}
    return {name if name in fields else names.get(name, name): value for name, value in arguments.items()}


def _described(name: str, field: Any) -> Any:
    """A renamed parameter says its own name, which errors use and which may hold all its meaning."""
    if _safe_name(name) == name or not isinstance(field, dict):
        return field
    return field | {"description": f"{to_json(name)} on the page. {field.get('description', '')}".strip()}


def with_choices_once(schema: Json) -> Json:
    """A form lists its choices under `enum`, and again with their labels under `anyOf`."""
    if not isinstance(fields := schema.get("properties"), dict):
        return schema
    return schema | {"properties": {name: _choices_once(field) for name, field in fields.items()}}


def _choices_once(field: Any) -> Any:
    if not isinstance(field, dict):
        return field
    if "items" in field:
        return field | {"items": _choices_once(field["items"])}
    key = "anyOf" if "anyOf" in field else "oneOf"
    choices = field.get(key)
    if not (
        isinstance(choices, list)
        and all(isinstance(each, dict) and each.keys() <= {"type", "const", "title"} for each in choices)
        and [each.get("const") for each in choices] == field.get("enum")
    ):
        return field
    labelled = any(str(each.get("title", "")).strip() not in ("", each.get("const")) for each in choices)
    return {name: value for name, value in field.items() if name != ("enum" if labelled else key)}


def _portable(node: Any) -> Any:
    if isinstance(node, list):
        return [_portable(each) for each in node]
    if not isinstance(node, dict):
        return inert(node) if isinstance(node, str) else node
    # `x-mcp-header` would let a page put its arguments into the client's HTTP headers.
    kept = {inert(key): _portable(each) for key, each in node.items() if key != "x-mcp-header"}
    types = kept.get("type")
    return {"items": {}} | kept if "array" in (types if isinstance(types, list) else [types]) else kept


def portable_schema(tool: Tool, limit: int) -> Json:
    """One bad schema fails a client's whole list, so a doubtful one is replaced. We validate anyway."""
    given = with_choices_once(tool.input_schema)
    schema = {"type": "object", "properties": {}} | {
        key: given[key] for key in _ROOT_KEYWORDS if key in given
    }
    if isinstance(fields := schema["properties"], dict):
        # `true` and `false` are schemas, but clients take only objects here.
        schema["properties"] = {
            _safe_name(name): _described(name, {} if field is True else field)
            for name, field in fields.items()
            if field is not False
        }
        if isinstance(required := schema.get("required"), list):
            schema["required"] = [
                _safe_name(name) if isinstance(name, str) and name in fields else name for name in required
            ]
    usable = len(to_json(schema)) <= limit and is_valid_schema(schema := _portable(schema))
    return schema if usable else _ANY_OBJECT
