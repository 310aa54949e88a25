"""Lazy translations, which become text only when a request has chosen the language.

Their classes are known by name, so that no framework has to be imported.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_CLASSES = {
    "django.Promise",
    "flask_babel.LazyString",
    "flask_babelex.LazyString",
    "babel.LazyProxy",
    "speaklater._LazyString",
    "pywebmcp.LazyText",
}


class LazyText:
    """Text that is made from a lazy translation each time that it is needed."""

    def __init__(self, make: Callable[[], str]) -> None:
        self._make = make

    def __str__(self) -> str:
        return self._make()


@cache
def class_names(kind: type) -> frozenset[str]:
    """As `package.Name`, for the class and those that it inherits."""
    return frozenset(f"{str(each.__module__).partition('.')[0]}.{each.__name__}" for each in kind.__mro__)


def is_lazy(value: object) -> bool:
    return not _CLASSES.isdisjoint(class_names(type(value)))  # type: ignore[arg-type]


def has_lazy(value: object) -> bool:
    if is_lazy(value):
        return True
    if isinstance(value, dict):
        return any(map(has_lazy, value.values()))
    return isinstance(value, list) and any(map(has_lazy, value))


def translated(value: Any) -> Any:
    """A copy of a JSON value, with each lazy translation in the active language."""
    if is_lazy(value):
        return str(value)
    if isinstance(value, dict):
        return {key: translated(each) for key, each in value.items()}
    return [*map(translated, value)] if isinstance(value, list) else value


class Translated(Generic[T]):
    """An attribute that takes lazy translations, at any depth, and gives them in the active language."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: T) -> None:
        vars(instance)[self._name] = value, has_lazy(value)

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value, lazy = vars(instance)[self._name]
        result: T = translated(value) if lazy else value
        return result
