"""A page's names and schemas, in a shape that MCP clients and model providers accept."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import Any

from pywebmcp.core.schema import is_valid_schema
from pywebmcp.core.text import inert, to_json
from pywebmcp.core.tools import Json, Tool

_ANY_OBJECT = {"type": "object", "properties": {}, "additionalProperties": True}
_ROOT_KEYWORDS = ("properties", "required", "additionalProperties", "$defs", "definitions")


def digest(text: str, length: int) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:length]


def plain_name(name: str, room: int) -> str:
    """Letters, digits and underscores. A name that had to change gets a digest, to stay distinct."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    return plain if plain == name and len(plain) <= room else f"{plain[: room - 7]}_{digest(name, 6)}"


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
    schema = {"type": "object", "properties": {}} | {
        key: tool.input_schema[key] for key in _ROOT_KEYWORDS if key in tool.input_schema
    }
    if isinstance(fields := schema["properties"], dict):
        # `true` and `false` are schemas, but clients take only objects here.
        schema["properties"] = {
            name: {} if field is True else field for name, field in fields.items() if field is not False
        }
    usable = len(to_json(schema)) <= limit and is_valid_schema(schema := _portable(schema))
    return schema if usable else _ANY_OBJECT
