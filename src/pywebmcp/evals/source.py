"""A JSON file whose mistakes are named with their line and path."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pywebmcp.adapters.yaml_source import Location, Mistake, read_text
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.results import parse_json
from pywebmcp.core.tools import Json

T = TypeVar("T")

_BETWEEN = re.compile(r"[\s,:]*")
_value_at = json.JSONDecoder().raw_decode


def read_json(path: Path, interpret: Callable[[Any], T]) -> T:
    """`interpret` raises `Mistake`."""
    text = read_text(path)
    try:
        if too_deep(data := parse_json(text)):
            raise RecursionError
        json.loads(text, object_pairs_hook=_refuse_repeats)
    except json.JSONDecodeError as error:
        advice = "JSON needs straight double quotes, and has no comments or trailing commas."
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{place}: this is not JSON ({error.msg}). {advice}") from None
    except RecursionError:
        raise ConfigError(f"{path} nests deeper than {MAX_DEPTH} levels. Is it the right file?") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}. Remove it.") from None
    try:
        return interpret(data)
    except Mistake as mistake:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in mistake.where)
        place = f"{path}, line {_line_of(mistake.where, text)}" + (
            f", at {steps.lstrip('.')}" if steps else ""
        )
        raise ConfigError(f"{place}: {mistake}.") from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> Json:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f"an object has the key {key!r} a second time")
    return {}


def _line_of(where: Location, text: str) -> int:
    def skip(at: int) -> int:
        return found.end() if (found := _BETWEEN.match(text, at)) else at

    def after(at: int) -> int:
        return skip(_value_at(text, at)[1])

    at = skip(0)
    for step in where:
        at = skip(at + 1)
        if isinstance(step, int):
            for _ in range(step):
                at = after(at)
        else:
            while _value_at(text, at)[0] != step:
                at = after(after(at))
            at = after(at)
    return text.count("\n", 0, at) + 1
