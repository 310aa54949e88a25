"""A typed function as a tool: its schemas, and the checks on what goes in and comes out."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Annotated, Any, TypedDict, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic_core import from_json

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Hints, Json
from pywebmcp.site._call import Caller, SiteAnswer
from pywebmcp.site._schema import describe, inline, portable, without_null_defaults
from pywebmcp.site._supplied import find_supplied, for_fastapi, is_caller

KEY = "idempotency_key"
MAX_PROBLEMS = 50
NAME = re.compile(r"[\w.-]{1,128}", re.ASCII)

_KEY_FIELD = Field(
    alias=KEY,
    max_length=200,
    description="Leave out at first. After an unknown outcome, repeat with the key that it gave.",
)


class ToolOptions(TypedDict, total=False):
    name: str | None
    description: str | None
    title: str | None
    read_only: bool
    consequential: bool
    untrusted: bool
    public: bool
    allow: Callable[[Caller], Any] | None
    pages: str | Sequence[str] | None
    refresh: str | Sequence[str]


@dataclass(slots=True)
class Arguments:
    values: Json
    key: str = ""
    identity: object = None
    """Of a write: equal for two calls if one repeats the other."""


class InvalidArguments(Exception):
    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields


class SiteTool:
    needs_script = False
    """Whether only tools.js can make the call, so that it is no form and no server MCP tool."""

    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        if unknown := sorted(options.keys() - ToolOptions.__annotations__.keys()):
            known = ", ".join(ToolOptions.__annotations__)
            raise ConfigError(f"A tool has no option {unknown[0]!r}. The options are: {known}.")
        self.function = function
        self.name = options.get("name") or function.__name__
        self.title = options.get("title")
        self.hints = Hints(*(bool(options.get(hint)) for hint in ("read_only", "consequential", "untrusted")))
        self.public = options.get("public", False)
        self.allow = options.get("allow")
        self.pages = None if (pages := options.get("pages")) is None else _as_list(pages)
        self.refresh = _as_list(options.get("refresh", ()))
        self.is_async = inspect.iscoroutinefunction(function)

        if isinstance(function, partial):
            raise ConfigError(
                f"The tool {self.name!r} is a partial, whose bound values a client could replace. "
                "Write a function that passes them."
            )
        parameters = inspect.signature(function).parameters
        types = get_type_hints(function, include_extras=True)
        summary, notes = describe(function, parameters)
        self.description = options.get("description") or summary
        typed = [each.replace(annotation=types.get(name, each.empty)) for name, each in parameters.items()]
        self.dependencies = [found for each in typed if (found := for_fastapi(each))]
        """The parameters that FastAPI supplies."""
        supplied = {each.name for each in self.dependencies}
        self._check(parameters, types.keys() | supplied)
        self.caller_names = [name for name in parameters if name not in supplied and is_caller(types[name])]
        supplied.update(self.caller_names)
        self._check_inputs([each for each in typed if each.name not in supplied])
        # Fields are numbered, so that a parameter may be called `schema`, `json` or `copy`.
        self._names = {f"p{n}": name for n, name in enumerate(parameters) if name not in supplied}
        fields: dict[str, Any] = {
            field: _field(parameters[name], types[name], notes.get(name))
            for field, name in self._names.items()
        }
        if not self.hints.read_only:
            fields["key"] = (Annotated[str, _KEY_FIELD], "")
        self._model = create_model(
            self.name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields
        )
        self._result: TypeAdapter[Any] = TypeAdapter(types.get("return", Any))

        self.full_schema = inline(self._model.model_json_schema())
        """With the formats and titles that a form is built from."""
        self.input_schema = portable(without_null_defaults(self.full_schema))
        self.output_schema = portable(inline(self._result.json_schema(mode="serialization"))) or None

    def _check(self, parameters: Mapping[str, inspect.Parameter], typed: set[str]) -> None:
        problems = {
            "needs a name of letters, digits, '_', '.' or '-'": not NAME.fullmatch(self.name),
            "needs a docstring, which tells an agent when to use it": not self.description,
            "cannot be both read_only and consequential": self.hints.read_only and self.hints.consequential,
            "must return its result, not yield it": inspect.isgeneratorfunction(self.function)
            or inspect.isasyncgenfunction(self.function),
            f"must not declare {KEY}, which is added for it": KEY in parameters,
        }
        for name, parameter in parameters.items():
            by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            problems[f"must take {name!r} by name, with a type annotation"] = not (by_name and name in typed)
        if problem := next((problem for problem, found in problems.items() if found), None):
            raise ConfigError(f"The tool {self.name!r} {problem}.")

    def _check_inputs(self, inputs: list[inspect.Parameter]) -> None:
        for each in inputs:
            if found := find_supplied(each.annotation, each.default):
                raise ConfigError(
                    f"The tool {self.name!r} has {found} in its parameter {each.name!r}, so a client could "
                    "choose a value that the server must supply. Take a parameter `caller: Caller`, and read "
                    "caller.user or caller.request. On FastAPI, Depends(...) can mark a whole parameter."
                )

    def is_on(self, path: str) -> bool:
        return self.pages is None or any(fnmatchcase(path, pattern) for pattern in self.pages)

    def definition(self) -> Json:
        """What `registerTool` takes, but for `execute`."""
        optional = {"title": self.title, "outputSchema": self.output_schema}
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": self.input_schema,
            "annotations": self.hints.as_json(),
        } | {key: value for key, value in optional.items() if value}

    def read(self, input: bytes | str | Json) -> Arguments:
        """JSON text is held to the schema's types. A dict is a form's text, and is converted."""
        if isinstance(input, dict) or len(input) > MAX_DEPTH:
            _check_depth(input)
        try:
            if isinstance(input, dict):
                model = self._model.model_validate(input)
            else:
                model = self._model.__pydantic_validator__.validate_json(input, strict=True)
        except ValidationError as error:
            raise InvalidArguments(_problems(error)) from None
        given = model.__dict__
        values = {name: given[field] for field, name in self._names.items()}
        if self.hints.read_only:
            return Arguments(values)
        identity = model.model_dump(
            exclude={"key"}, exclude_unset=True, exclude_defaults=True, by_alias=True, warnings=False
        )
        return Arguments(values, given["key"], identity)

    def divert(self, caller: Caller, arguments: Arguments) -> SiteAnswer | None:
        """What to answer in place of running, if the call has to come another way."""
        return None

    def write(self, result: object) -> str:
        """The result as JSON, with only what the return type declares. Raises `BadResult` if it differs."""
        try:
            checked = self._result.validator.validate_python(result, from_attributes=True)
            if hasattr(checked, "__next__"):
                checked = _loading(checked)
            else:
                load_fields(checked)
            return self._result.serializer.to_json(checked, by_alias=True, warnings="error").decode()
        except Exception as error:
            raise BadResult(
                "If a commit expired an ORM row in it, call session.refresh(row) before the session closes."
            ) from error


def _loading(items: Iterator[object]) -> Iterator[object]:
    for each in items:
        load_fields(each)
        yield each


def _as_list(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _problems(error: ValidationError) -> dict[str, str]:
    return {
        shorten(".".join(map(str, each["loc"])) or "input", 100): each["msg"]
        for each in error.errors(include_url=False, include_input=False)[:MAX_PROBLEMS]
    }


def _check_depth(input: bytes | str | Json) -> None:
    if not isinstance(input, dict):
        text = input.encode(errors="replace") if isinstance(input, str) else input
        if text.count(b"[") + text.count(b"{") <= MAX_DEPTH:
            return
        try:
            input = from_json(text)
        except ValueError:  # validation will say what is wrong with it
            return
    if too_deep(input):
        raise InvalidArguments({"input": f"Nested more than {MAX_DEPTH} deep"})


def _field(parameter: inspect.Parameter, annotation: Any, note: str | None) -> tuple[Any, Any]:
    base, *metadata = (
        (annotation.__origin__, *annotation.__metadata__)
        if get_origin(annotation) is Annotated
        else (annotation,)
    )
    described = [Field(description=note)] if note else []
    title = Field(title=parameter.name.replace("_", " ").strip().capitalize())
    annotated = Annotated[(base, title, *described, *metadata, Field(alias=parameter.name))]  # type: ignore[valid-type]
    return annotated, ... if parameter.default is parameter.empty else parameter.default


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
