"""Whether a value is what a file expects: objects as subsets, arrays by position, and constraints."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeGuard

from pywebmcp.core.results import parse_json
from pywebmcp.core.secrets import Secrets
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json

BOUNDS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
OPERATORS = ("$pattern", "$contains", *BOUNDS, "$type", "$any")
TYPES = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


def type_of(value: object) -> str:
    return TYPES[type(value)]


def brief(value: object, name: str = "") -> str:
    """For a report, which others read. `name` is the value's path, which may say that it is secret."""
    (shown,) = Secrets().masked({name: value}).values()
    return shorten(to_json(shown), 200)


def is_constraint(value: object) -> TypeGuard[Json]:
    return isinstance(value, dict) and bool(value) and all(key.startswith("$") for key in value)


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """Raises ValueError. JSON Schema's patterns are JavaScript's, as these are, and its engine is bounded."""
    import jsonschema_rs

    return jsonschema_rs.validator_for({"pattern": pattern}).is_valid


def _holds(name: str, operand: Any, value: Any) -> bool:
    if name in BOUNDS:
        return type_of(value) == "number" and BOUNDS[name](value, operand)
    if name == "$pattern":
        return isinstance(value, str) and searcher(operand)(value.encode(errors="replace").decode())
    if name == "$contains":
        return isinstance(value, str) and operand in value
    return name == "$any" or (name == "$type" and type_of(value) == operand)


def difference(expected: Any, value: Any, where: str) -> str | None:
    """The first way in which the value is not as expected, or None."""
    if is_constraint(expected):
        same = all(_holds(name, operand, value) for name, operand in expected.items())
    elif isinstance(expected, dict) and isinstance(value, dict):
        for key, part in expected.items():
            if key not in value:
                return f"{where}.{key} is missing, expected {brief(part, key)}"
            if found := difference(part, value[key], f"{where}.{key}"):
                return found
        return None
    elif isinstance(expected, list) and isinstance(value, list) and len(expected) == len(value):
        pairs = enumerate(zip(expected, value, strict=True))
        return next(filter(None, (difference(*pair, f"{where}[{index}]") for index, pair in pairs)), None)
    else:
        same = type_of(expected) == type_of(value) and expected == value
    name = "" if is_constraint(expected) else where
    return None if same else f"{where} is {brief(value, where)}, expected {brief(expected, name)}"


def result_difference(expected: Any, output: Any) -> str | None:
    """A page answers in text, so "42" may be the number, and a decoded object may be searched as text."""
    readings = [output]
    if isinstance(output, str):
        with suppress(ValueError, RecursionError):
            readings.append(parse_json(output))
    elif output is not None and is_constraint(expected) and expected.keys() <= {"$contains", "$pattern"}:
        readings.append(to_json(output))
    found = [difference(expected, reading, "result") for reading in readings]
    return found[0] if all(found) else None
