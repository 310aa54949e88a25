"""A tool's result as JSON, with only the fields that its return type declares."""

from __future__ import annotations

import copy
import dataclasses
from collections import deque
from collections.abc import Collection
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, TypeAdapter

from pywebmcp.site._lazy import class_names, is_lazy
from pywebmcp.site._supplied import parts

_PLAIN = frozenset((str, int, float, bool, type(None)))
_USUAL = _PLAIN | {dict, list}
_COLLECTIONS = (list, tuple, set, frozenset, deque)


class BadResult(Exception):
    """The tool ran, but its result does not match its return type."""


class ResultType:
    def __init__(self, annotation: Any) -> None:
        self.adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        self._declared = {each for each in parts(annotation) if isinstance(each, type)} - {object, Any}
        self._names_fields = any(
            hasattr(each, "__required_keys__") or _written_fields(each)[0] for each in self._declared
        )

    def write(self, result: object) -> str:
        """Raises `BadResult` if the result does not have this type."""
        try:
            if type(result) not in _USUAL:
                if is_lazy(result):
                    result = str(result)
                elif hasattr(result, "__next__"):  # it can be read only once
                    items = map(_evaluated, result)  # type: ignore[call-overload]
                    return self._write(items if self._names_fields else map(self._loaded, items))
            if not self._names_fields:
                self._refuse_whole_rows(result)
            try:
                return self._write(result)
            except (ValueError, TypeError):
                # Only now, so that a plain result does not pay for the copy.
                return self._write(_evaluated(result))
        except Exception as error:
            raise BadResult(
                "For an ORM row, declare a return type that names the fields to show. If a commit expired "
                "the row, call session.refresh(row) before the session closes."
            ) from error

    def _write(self, result: object) -> str:
        checked = self.adapter.validator.validate_python(result, from_attributes=True)
        checked = map(self._loaded, checked) if hasattr(checked, "__next__") else self._loaded(checked)
        return self.adapter.serializer.to_json(checked, by_alias=True, warnings="error").decode()

    def _refuse_whole_rows(self, result: Any) -> None:
        """Pydantic takes any iterable for a list, also a SQLModel row and a queryset of dicts."""
        kind = type(result)
        for each in result.values() if kind is dict else result[:1] if kind is list else (result,):
            if type(each) not in _USUAL:
                self._refuse_row(type(each))
                _refuse_bare_values(each)

    def _refuse_row(self, kind: type[Any]) -> None:
        if hasattr(kind, "__mapper__") and self._declared.isdisjoint(kind.__mro__):
            raise BadResult(f"The return type does not say which fields of {kind.__name__} to show.")

    def _loaded(self, result: object) -> object:
        """Where the type says `Any`, Pydantic would write all of a row, and not only its declared base."""
        return _evaluated(result, self._declared) if self._load_fields(result) else result

    def _load_fields(self, result: object) -> bool:
        """Read each field of each model in the result. Raises if one has no value, or was not declared.

        Pydantic trusts a model's instance, and writes only what its `__dict__` holds. A commit empties that
        of a SQLModel row. Reading a field loads the row again, if its session is still open.
        Returns whether there is a row of which the type declares only a base class.
        """
        left: list[Any] = [result]
        seen: dict[int, object] = {}
        inherits = False
        while left:
            if (kind := type(each := left.pop())) in _PLAIN or id(each) in seen:
                continue
            seen[id(each)] = each
            names, is_row = _written_fields(kind)  # type: ignore[arg-type]
            if names:
                if is_row and kind not in self._declared:
                    self._refuse_row(kind)
                    inherits = True
                values: Any = [getattr(each, name) for name in names]
            elif isinstance(each, dict):
                values = each.values()
            elif isinstance(each, _COLLECTIONS):
                values = each
            else:
                continue
            if not _PLAIN.issuperset(map(type, values)):
                left += values
        return inherits


@cache
def _written_fields(kind: type[Any]) -> tuple[tuple[str, ...], bool]:
    """The fields that Pydantic would write of this class, and whether SQLAlchemy maps it to a table."""
    names: tuple[str, ...] = ()
    if issubclass(kind, BaseModel):
        names = tuple(name for name, field in kind.model_fields.items() if not field.exclude)
    elif dataclasses.is_dataclass(kind):
        names = tuple(each.name for each in dataclasses.fields(kind))
    return names, hasattr(kind, "__mapper__")


class _Row:
    """An ORM row, of which Pydantic can read the fields that a type names, and nothing else."""

    def __init__(self, row: object) -> None:
        self.__row = row

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # or Pydantic would take it for the row's own dataclass, and write it all
            raise AttributeError(name)
        return _evaluated(getattr(self.__row, name))


def _refuse_bare_values(value: Any) -> None:
    if "django.QuerySet" in class_names(type(value)) and value._fields == ():  # type: ignore[arg-type]
        raise BadResult("values() with no names would show every field. Name the fields to show.")


def _evaluated(value: Any, models: Collection[type] = ()) -> Any:
    """A copy with text for each lazy translation, and a list for each queryset or related manager.

    A SQLModel row becomes the nearest of `models` that it inherits.
    """
    if (kind := type(value)) in _PLAIN:
        return value
    if is_lazy(value):
        return str(value)
    names = class_names(kind)  # type: ignore[arg-type]
    evaluated = partial(_evaluated, models=models)
    if isinstance(value, BaseModel):
        shown: Any = next((each for each in kind.__mro__ if each in models), kind)
        if hasattr(kind, "__mapper__") and shown is not kind and issubclass(shown, BaseModel):
            return shown.model_construct(
                **{name: evaluated(getattr(value, name)) for name in shown.model_fields}
            )
        changed = {name: evaluated(each) for name, each in value if type(each) not in _PLAIN}
        return value if hasattr(kind, "__mapper__") else value.model_copy(update=changed)
    if "django.Model" in names or hasattr(kind, "__mapper__"):
        return _Row(value)
    if "django.BaseManager" in names:
        return [*map(evaluated, value.all())]
    if "django.QuerySet" in names or "sqlalchemy.Query" in names:
        _refuse_bare_values(value)
        return [*map(evaluated, value)]
    if isinstance(value, dict):
        return {str(key) if is_lazy(key) else key: evaluated(each) for key, each in value.items()}
    if isinstance(value, _COLLECTIONS):
        items = [*map(evaluated, value)]
        return kind(items) if kind in _COLLECTIONS else getattr(kind, "_make", list)(items)
    if dataclasses.is_dataclass(kind):
        copied = copy.copy(value)
        for field in dataclasses.fields(kind):
            object.__setattr__(copied, field.name, evaluated(getattr(value, field.name)))
        return copied
    if hasattr(kind, "__next__"):
        raise BadResult("An iterator in the result may be partly read. Return a list in its place.")
    return value
