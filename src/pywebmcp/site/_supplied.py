"""The parameters of a tool that the server supplies. None of them may become an argument.

Frameworks' classes are known by name, so that no framework has to be imported.
"""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, NewType, TypeVar, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pywebmcp.site._call import Caller

_FASTAPI_MARKS = {"fastapi.Depends", "fastapi.Security", "fastapi.Header", "fastapi.Cookie"}
_FASTAPI_TYPES = {"starlette.HTTPConnection", "starlette.BackgroundTasks"}
_OF_THE_SERVER = {
    *_FASTAPI_MARKS,
    *_FASTAPI_TYPES,
    "pywebmcp.Caller",
    "starlette.Session",
    "starlette.State",
    "starlette.BaseUser",
    "starlette.AuthCredentials",
    "fastapi.HTTPBasicCredentials",
    "fastapi.HTTPAuthorizationCredentials",
    "werkzeug.Request",
    "werkzeug.LocalProxy",  # Flask's `session`, `g` and `current_user`
    "flask.SessionMixin",
    "django.HttpRequest",
    "django.SessionBase",
    "rest_framework.Request",
    "ninja.Header",
    "ninja.Cookie",
}
# What libraries for dependency injection call their marks.
_ANY_LIBRARYS_MARKS = {"Depends", "Dependency", "Dependant", "Provide", "Inject"}


def _names(thing: object) -> set[str]:
    """As `package.Name`, for a class, a function or an instance, and for the classes that it inherits."""
    kind = type(thing)  # `isinstance` would ask a proxy for its object, which exists only in a request
    if kind is type(_names):
        sources: Any = [thing]
    else:
        sources = (thing if issubclass(kind, type) else kind).__mro__  # type: ignore[attr-defined]
    return {f"{str(each.__module__).partition('.')[0]}.{each.__name__}" for each in sources}


def _is_alias(annotation: object) -> bool:
    return type(annotation).__name__ == "TypeAliasType"


def _evaluated(annotation: Any, owner: Any) -> Any:
    """With its quoted names looked up, in the module of the alias or class that has it."""
    holder = SimpleNamespace(__annotations__={"value": annotation})
    module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    return get_type_hints(holder, module, {owner.__name__: owner}, include_extras=True)["value"]


def _aliased(alias: Any) -> Any:
    return _evaluated(alias.__value__, alias)


def _unwrap(annotation: Any) -> tuple[Any, list[Any], bool]:
    """The type without aliases, `Annotated` and `| None`; its metadata; and whether it allowed None."""
    metadata: list[Any] = []
    optional = False
    while True:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            annotation, metadata = arguments[0], [*arguments[1:], *metadata]
        elif origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
            annotation, optional = arguments[arguments[0] is NoneType], True
        elif _is_alias(annotation):
            annotation = _aliased(annotation)
        elif _is_alias(origin):
            value = _aliased(origin)
            given = dict(zip(origin.__type_params__, arguments, strict=False))
            free = tuple(given.get(each, each) for each in getattr(value, "__parameters__", ()))
            annotation = value[free] if free else given.get(value, value)
        elif isinstance(annotation, NewType):
            annotation = annotation.__supertype__
        else:
            return annotation, metadata, optional


def is_caller(annotation: Any) -> bool:
    return _unwrap(annotation)[0] is Caller


def for_fastapi(parameter: inspect.Parameter) -> inspect.Parameter | None:
    """The parameter in the spelling that FastAPI reads, if it is one that FastAPI supplies."""
    base, metadata, optional = _unwrap(parameter.annotation)
    marks = [each for each in (*metadata, parameter.default) if _names(each) & _FASTAPI_MARKS]
    if any(map(inspect.isfunction, marks)):  # `Depends` with no parentheses
        return None
    if not marks and not _names(base) & _FASTAPI_TYPES:
        return None
    if marks and optional and all(getattr(each, "dependency", True) for each in marks):
        base = Union[base, None]  # noqa: UP007
    annotation = Annotated[(base, *metadata)] if metadata else base
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation)


def is_dependency(function: Any) -> bool:
    """Whether only FastAPI can call it: it is a `Depends(...)`, or has a parameter with such a mark."""
    if _names(function) & _FASTAPI_MARKS:
        return True
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    for each in parameters:
        metadata: list[Any] = []
        with suppress(NameError):  # a type that is imported only for type checkers
            holder = SimpleNamespace(__annotations__={"value": each.annotation})
            metadata = _unwrap(get_type_hints(holder, scope, include_extras=True)["value"])[1]
        if any(_names(mark) & _FASTAPI_MARKS for mark in (*metadata, each.default)):
            return True
    return False


def find_supplied(*things: object) -> str | None:
    """The name of something that only the server may supply, at any depth of these types or defaults."""
    for each in parts(*things):
        names = _names(each)
        if found := names & _OF_THE_SERVER:
            return min(found).partition(".")[2]
        if issubclass(type(each), type):
            # Django, Flask-Login and Starlette all mark a user with this property.
            if isinstance(inspect.getattr_static(each, "is_authenticated", None), property):
                return f"the signed-in {each.__name__}"
            continue
        marks = {name.partition(".")[2] for name in names} & _ANY_LIBRARYS_MARKS
        if marks and not issubclass(type(each), (BaseModel, Enum)):  # these are data, whatever their name
            return min(marks)
    return None


def parts(*things: object) -> Iterator[Any]:
    """Every type, piece of metadata and default that these are made of."""
    left, seen = list(things), {}
    while left:
        if id(each := left.pop()) not in seen:
            seen[id(each)] = each  # kept, so that its id is not used again
            yield each
            if "werkzeug.LocalProxy" not in _names(each):
                left += _children(each)


def _children(thing: Any) -> list[Any]:
    if origin := get_origin(thing):
        return [] if origin is Literal else [origin, *get_args(thing)]
    if _is_alias(thing):
        return [_aliased(thing)]
    if isinstance(thing, NewType):
        return [thing.__supertype__]
    if isinstance(thing, TypeVar):
        return [thing.__bound__, *thing.__constraints__, getattr(thing, "__default__", None)]
    if isinstance(thing, dataclasses.InitVar):
        return [thing.type]
    if isinstance(thing, FieldInfo):
        return [thing.annotation, thing.default, *thing.metadata]
    return _fields(thing) if isinstance(thing, type) else []


def _as_written(model: type[BaseModel]) -> Iterator[Any]:
    """Of a `Header()` in `Annotated`, Pydantic's own fields keep only the settings."""
    for base in model.__mro__[: model.__mro__.index(BaseModel)]:
        for name, annotation in inspect.get_annotations(base).items():
            if name in model.model_fields or name == "__pydantic_extra__":
                with suppress(NameError):  # a name from inside a function, which Pydantic has looked up
                    yield _evaluated(annotation, base)


def _fields(kind: Any) -> list[Any]:
    if issubclass(kind, BaseModel):
        if not kind.__pydantic_complete__:
            kind.model_rebuild(raise_errors=False)
        return [*kind.model_fields.values(), *_as_written(kind)]
    if dataclasses.is_dataclass(kind):
        defaults = [each.default for each in kind.__dataclass_fields__.values()]
    elif hasattr(kind, "__required_keys__") or hasattr(kind, "_field_defaults"):  # TypedDict, NamedTuple
        defaults = [*getattr(kind, "_field_defaults", {}).values()]
    else:
        return []
    try:
        hints = get_type_hints(kind, include_extras=True)
    except NameError:  # a class that is defined in a function may name itself
        hints = get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    return [*hints.values(), *defaults]
