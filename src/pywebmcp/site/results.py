"""A result that Pydantic would write with fields missing."""

from __future__ import annotations

import dataclasses
from collections import deque
from functools import cache
from typing import Any

from pydantic import BaseModel

_PLAIN = frozenset((str, int, float, bool, type(None)))


class BadResult(Exception):
    """The tool ran, but its result does not match its return type."""


@cache
def _written_fields(kind: type[Any]) -> tuple[str, ...]:
    if issubclass(kind, BaseModel):
        return tuple(name for name, field in kind.model_fields.items() if not field.exclude)
    return tuple(each.name for each in dataclasses.fields(kind)) if dataclasses.is_dataclass(kind) else ()


def load_fields(result: object) -> None:
    """Read each field of each model in the result. Raises if one has no value.

    Pydantic trusts a model's instance, and writes only what its `__dict__` holds. A commit empties that of
    a SQLModel row. Reading a field loads the row again, if its session is still open.
    """
    left: list[Any] = [result]
    seen: dict[int, object] = {}
    while left:
        if (kind := type(each := left.pop())) in _PLAIN or id(each) in seen:
            continue
        seen[id(each)] = each
        if names := _written_fields(kind):  # type: ignore[arg-type]
            values: Any = [getattr(each, name) for name in names]
        elif isinstance(each, dict):
            values = each.values()
        elif isinstance(each, (list, tuple, set, frozenset, deque)):
            values = each
        else:
            continue
        if not _PLAIN.issuperset(map(type, values)):
            left += values
