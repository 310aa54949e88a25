"""A typed function as a tool: its schemas, and the checks on what goes in and comes out."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypedDict, get_origin, get_type_hints

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic_core import from_json

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Hints, Json
from pywebmcp.site._call import Caller, SiteAnswer
from pywebmcp.site._lazy import Translated, is_lazy
from pywebmcp.site._pages import compile_page
from pywebmcp.site._results import BadResult as BadResult
from pywebmcp.site._results import ResultType
from pywebmcp.site._schema import WithLabels, describe, inline, portable, without_null_defaults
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
        self.fields = {name: str(problem) for name, problem in fields.items()}


class SiteTool:
    needs_script = False
    """Whether only tools.js can make the call, so that it is no form and no server MCP tool."""

    title = Translated[str | None]()
    description = Translated[str]()
    input_schema = Translated[Json]()
    output_schema = Translated[Json | None]()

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
        pages = options.get("pages")
        self.pages = None if pages is None else [compile_page(each, self.name) for each in _as_list(pages)]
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
        # Even a test for emptiness would translate it, and the app may not be ready for that.
        description: Any = options.get("description")
        self.description = description = description if is_lazy(description) else description or summary
        typed = [each.replace(annotation=types.get(name, each.empty)) for name, each in parameters.items()]
        self.dependencies = [found for each in typed if (found := for_fastapi(each))]
        """The parameters that FastAPI supplies."""
        supplied = {each.name for each in self.dependencies}
        self._check(parameters, types.keys() | supplied, described=is_lazy(description) or bool(description))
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
        self._result = ResultType(types.get("return", Any))

        self.full_schema = inline(self._model.model_json_schema(schema_generator=WithLabels))
        """With the formats, titles and lazy translations that a form is built from."""
        self.input_schema = portable(without_null_defaults(self.full_schema))
        self.output_schema = portable(inline(self._result.adapter.json_schema(mode="serialization"))) or None

    def _check(
        self, parameters: Mapping[str, inspect.Parameter], typed: set[str], *, described: bool
    ) -> None:
        problems = {
            "needs a name of letters, digits, '_', '.' or '-'": not NAME.fullmatch(self.name),
            "needs a docstring, which tells an agent when to use it": not described,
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
        return self.pages is None or any(pattern.match(path) for pattern in self.pages)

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
        return self._result.write(result)


def _as_list(value: str | Sequence[str]) -> list[str]:
    is_one = isinstance(value, (str, re.Pattern)) or is_lazy(value)
    return [value] if is_one else list(value)  # type: ignore[list-item]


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
