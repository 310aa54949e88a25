"""Arguments for a replay. Whatever is made is checked against both the constraint and the schema."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.schema import InputCheck, branches, encode_input, properties, types_of
from pywebmcp.core.tools import Json, Tool
from pywebmcp.evals.matching import BOUNDS, brief, difference, is_constraint, type_of

_SCHEMA_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


class CannotMake(Exception):
    pass


def make_arguments(expected: Json, tool: Tool) -> Json:
    made: Json = _make(expected, tool.input_schema, tool, "arguments")
    return made


def _make(expected: Any, field: Json, tool: Tool, where: str) -> Any:
    ways = branches(field, tool.input_schema)
    if is_constraint(expected):
        for value in _candidates(expected, ways, types_of(field, tool.input_schema)):
            if not difference(expected, value, where) and _is_valid(value, field, tool):
                return value
        raise CannotMake(f"no value could be made for {where} that fits {brief(expected)} and its schema")
    if isinstance(expected, list):
        items: Json = next((way["items"] for way in ways if isinstance(way.get("items"), dict)), {})
        return [_make(part, items, tool, f"{where}[{index}]") for index, part in enumerate(expected)]
    if not isinstance(expected, dict):
        return expected
    fields = {name: part for way in ways for name, part in properties(way).items()}
    made = {key: _make(part, fields.get(key, {}), tool, f"{where}.{key}") for key, part in expected.items()}
    shapes = [way for way in ways if "properties" in way or "required" in way]
    # With several shapes, nothing says which is meant. A form's required field may be filled already.
    required = shapes[0].get("required") if len(shapes) == 1 and not tool.form else None
    for key in map(str, required) if isinstance(required, list) else ():
        if key not in made:
            if not (offered := list(_offered(branches(fields.get(key, {}), tool.input_schema)))):
                raise CannotMake(
                    f"{where}.{key} is required, and neither the case nor the schema has a value"
                )
            made[key] = offered[0]
    return made


def _offered(ways: list[Json]) -> Iterator[Any]:
    """The values that the schema itself names."""
    for way in ways:
        yield from (way[key] for key in ("const", "default") if way.get(key) is not None)
        for key in ("examples", "enum"):
            yield from way[key] if isinstance(way.get(key), list) else ()


def _candidates(constraint: Json, ways: list[Json], types: set[str]) -> Iterator[Any]:
    yield from _offered(ways)
    if "$contains" in constraint:
        yield constraint["$contains"]
    if "$pattern" in constraint:
        for choice in re.sub(r"^\(\?[a-z]+\)", "", constraint["$pattern"]).split("|"):
            yield re.sub(r"\\b|\\(\W)|\.\*|\(\?:|[\^$()?*+]", lambda found: found[1] or "", choice)
    own = [constraint[name] for name in BOUNDS if name in constraint]
    edges = own + [way[key] for way in ways for key in _SCHEMA_BOUNDS if type_of(way.get(key)) == "number"]
    for edge in edges:
        yield from (edge, math.floor(edge) + 1, math.ceil(edge) - 1)
    with suppress(OverflowError):
        yield from ((one + other) / 2 for one in own for other in edges)
    if not any("format" in way for way in ways) and (not types or "string" in types):
        yield "example"
    yield from (1, False, [], {}, None)


def _is_valid(value: Any, field: Json, tool: Tool) -> bool:
    shared = {key: tool.input_schema[key] for key in ("$defs", "definitions") if key in tool.input_schema}
    try:
        InputCheck(replace(tool, input_schema=shared | {"properties": {"value": field}}))(
            encode_input({"value": value})
        )
    except Refusal:
        return False
    return True
