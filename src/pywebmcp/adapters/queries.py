"""The JMESPath parser for adapters. A page then only has to walk the tree."""

from __future__ import annotations

import json
from typing import Any

from pywebmcp.core.tools import Json


def parse_query(expression: str) -> Json:
    """What `js/adapter/query.js` runs. Raises `ValueError` for an expression that could never work."""
    import jmespath

    try:
        tree = jmespath.compile(expression).parsed
        _check(tree)
    except (jmespath.exceptions.JMESPathError, RecursionError):
        raise ValueError(f"{expression!r} is not JMESPath. Write a number as `1`, and text as 'a'") from None
    return {"text": expression, "tree": tree}


def _check(node: Any) -> None:
    from jmespath.functions import Functions

    if node["type"] == "slice":
        return
    if node["type"] == "literal":
        json.dumps(node["value"], allow_nan=False)
    if node["type"] == "function_expression":
        name, given = node["value"], len(node["children"])
        if name not in Functions.FUNCTION_TABLE:
            raise ValueError(f"JMESPath has no {name}(). It has {', '.join(Functions.FUNCTION_TABLE)}")
        wanted: Any = Functions.FUNCTION_TABLE[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise ValueError(f"{name}() takes {len(wanted)} argument(s), and was given {given}")
    for child in node["children"]:
        _check(child)
