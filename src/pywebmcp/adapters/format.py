"""The adapter file's format. The published JSON Schema is made from these models."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pywebmcp.adapters.queries import parse_query
from pywebmcp.adapters.roles import known_role
from pywebmcp.adapters.yaml_source import as_text
from pywebmcp.core.actions import parse_ref
from pywebmcp.core.keys import parse_chord, parse_modifiers
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.tools import Json

VERSION = 1
_POINTER = ("click", "double_click", "right_click", "hover", "drag")
OPERATIONS = ("fill", "select", "check", *_POINTER, "insert", "select_text", "press", "upload", "submit")
"""The steps that the input engine does."""
ACTIONS = (*OPERATIONS, "navigate")
KINDS = (*ACTIONS, "wait", "assert", "extract", "http")


def _jmespath(expression: str) -> str:
    parse_query(expression)
    return expression


def _position(text: str) -> str:
    if not (ref := parse_ref(text)) or ref.letters or not ref.at:
        raise ValueError('a position is two numbers in quotes, such as "10,20" or "50%,0%"')
    return ",".join(ref.at)


def _modifiers(text: str) -> str:
    if not parse_modifiers(text):
        raise ValueError("the value of a click is the keys to hold, such as Shift or Control+Shift")
    return text


def upload_parameter(value: str) -> str:
    """The name in an upload's `$file` or `${file}`."""
    return value.strip("${}")


def _one_parameter(text: str) -> str:
    if not re.fullmatch(r"\$(\w+|\{\w+\})", text):
        raise ValueError("the value of an upload is a parameter alone, such as $file")
    return text


def _request(text: str) -> str:
    if not re.fullmatch(r"(POST|PUT|PATCH|DELETE) /\S*", text):
        raise ValueError("sends is a method and a path, such as POST /issues/*/close")
    return text


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=str | float | bool)]
Words = Annotated[Text, Field(min_length=1)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]
Query = Annotated[str, AfterValidator(_jmespath)]
Patterns = Annotated[
    list[Words],
    BeforeValidator(lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=str | list[str]),
]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True, defer_build=True)
    short: ClassVar[str | None] = None
    """The key that plain text in place of the whole mapping stands for."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: object) -> object:
        return {cls.short: value} if cls.short and isinstance(value, str) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Json:
        schema: Json = handler(core_schema)
        if cls.short:
            handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
        return schema


class Locator(Model):
    short: ClassVar[str | None] = "css"
    css: Words | None = None
    role: Annotated[Words, AfterValidator(known_role)] | None = None
    """An ARIA role, such as button."""
    label: Words | None = None
    """The whole accessible name."""
    text: Words | None = None
    """Text that the element contains."""
    exact: bool = False
    """Whether `text` must be all the text of the element, or of one piece of it."""
    total: bool = False
    """With `exact`, whether a total may follow the text, as in "Inbox (3)" and "Item 1 of 3"."""
    column: Annotated[int, Field(ge=1)] | None = None
    """With `exact`, the cell of a row that must hold the text, from 1."""
    within: Target | None = None

    @model_validator(mode="after")
    def _refines_exact(self) -> Self:
        if (self.total or self.column) and not (self.exact and self.text):
            raise ValueError("total and column go with text and `exact: true`")
        return self

    @property
    def located(self) -> bool:
        return bool(self.css or self.role or self.label or self.text)


class Target(Locator):
    """An element. Plain text is a CSS selector."""

    @model_validator(mode="after")
    def _located(self) -> Self:
        if not self.located:
            raise ValueError("say which element, with css, role, label or text")
        return self


class Fill(Target):
    short = None
    value: Text


class Select(Target):
    short = None
    value: Text | list[Text]
    """An option's value, or else its label."""


class Check(Target):
    value: bool | Annotated[str, Field(pattern=r"^\$")] = True


class Pointed(Target):
    at: Annotated[str, AfterValidator(_position)] | None = None
    """A position from the element's top left corner, such as "10,20" or "50%,0%". Default: its middle."""


class Click(Pointed):
    value: Annotated[str, AfterValidator(_modifiers)] | None = None
    """The keys to hold, such as Shift."""


class Drag(Pointed):
    short = None
    to: Pointed


class Typed(Locator):
    """Plain text is the value. With no element, the step is for the one that has the focus."""

    short = "value"
    value: Words


class SelectText(Target):
    value: Text | None = None
    """The words to select. Default: all the element's text."""


class Upload(Target):
    short = None
    value: Annotated[str, AfterValidator(_one_parameter)]
    """The parameter that holds the paths, one on each line."""


class StepCondition(Locator):
    absent: bool = False
    url: Words | None = None
    """Text that the page's URL contains."""
    that: Query | None = None
    """JMESPath over the parameters and kept values, which must give a true value."""
    message: Words | None = None
    """What to say if it does not hold."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.located or self.url or self.that):
            raise ValueError("give a condition: css, role, label, text, url or that")
        if self.that and (self.located or self.url or self.absent):
            raise ValueError("`that` goes with message alone")
        return self


class Extract(Locator):
    attribute: Words | None = None
    pattern: Words | None = None
    """A regular expression. The value becomes its first group, or else its match."""
    number: bool = False
    optional: bool = False
    """Gives null where the element is missing."""
    list: Target | None = None
    table: Target | None = None
    empty: Target | None = None
    """What the page shows when there are truly no rows."""
    fields: dict[str, Extract] | None = None
    limit: Annotated[int, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.list and self.table:
            raise ValueError("give list or table, not both")
        if (self.empty or self.limit) and not (self.list or self.table):
            raise ValueError("empty and limit go with list or table")
        if self.fields and (self.table or self.attribute or self.number):
            raise ValueError("fields goes with neither table, attribute nor number")
        return self


class Csrf(Model):
    """Where the token is (cookie or css), and how it is sent (header or field)."""

    cookie: Words | None = None
    css: Words | None = None
    attribute: Words | None = None
    url: Words | None = None
    """The page that css is looked for in. Default: the open one."""
    header: Words | None = None
    field: Words | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.cookie) == bool(self.css) or bool(self.header) == bool(self.field):
            raise ValueError("csrf needs one of cookie and css, and one of header and field")
        return self


class Token(Model):
    """Where the page keeps its token, and the header that it is sent in."""

    local_storage: Words | None = None
    session_storage: Words | None = None
    cookie: Words | None = None
    css: Words | None = None
    attribute: Words | None = None
    pick: Query | None = None
    """JMESPath to the token, if what the page keeps is JSON."""
    header: Words = "Authorization"
    scheme: Text | None = None
    """The word before the token. Default: Bearer in the Authorization header, and none in any other."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if sum(map(bool, (self.local_storage, self.session_storage, self.cookie, self.css))) != 1:
            raise ValueError("token needs exactly one of local_storage, session_storage, cookie and css")
        if self.attribute and not self.css:
            raise ValueError("attribute goes with css")
        if not re.fullmatch(r"[\w.-]+", self.header + (self.scheme or ""), re.ASCII):
            raise ValueError("header and scheme are one word each, such as X-Api-Key and Bearer")
        return self


class Http(Model):
    short = "url"
    url: Text
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    query: dict[str, Any] | str | None = None
    form: dict[str, Any] | str | None = None
    body: Any = Field(None, alias="json")
    headers: dict[str, Text] | None = None
    csrf: Csrf | None = None
    token: Token | None = None
    cookies: bool = False
    """Also send cookies to an origin under `origins`. The page's own origin always gets them."""
    submit: Target | None = None
    """A form, or its button, in the page at url. It is sent with `form` laid over its own values."""
    accept: list[int] | None = None
    """Statuses of 400 and above that are no error."""
    error: Target | None = None
    """If the answer has this element, the step fails with its text."""
    extract: Extract | None = None
    pick: Query | None = None
    """JMESPath over the JSON answer, or over what was extracted."""
    optional: bool = False
    """Whether pick may give null."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.body is not None and (self.form is not None or self.submit):
            raise ValueError("json goes with neither form nor submit")
        if not self.writes and (self.body is not None or (self.form is not None and not self.submit)):
            raise ValueError("a GET has no body. Use query, or add `method: POST`")
        return self

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")


class Step(Model):
    fill: Fill | None = None
    select: Select | None = None
    check: Check | None = None
    click: Click | None = None
    double_click: Pointed | None = None
    right_click: Pointed | None = None
    hover: Pointed | None = None
    drag: Drag | None = None
    insert: Typed | None = None
    select_text: SelectText | None = None
    press: Typed | None = None
    upload: Upload | None = None
    submit: Target | None = None
    navigate: Words | None = None
    wait: StepCondition | None = None
    holds: StepCondition | None = Field(None, alias="assert")
    extract: Extract | None = None
    http: Http | None = None
    frame: Annotated[
        list[Target], BeforeValidator(_listed, json_schema_input_type=Target | list[Target])
    ] = []
    """The frame that the step is for. A list goes from the outer frame to the inner one."""
    popup: bool = False
    """Whether the step is for the tab that an earlier step opened."""
    sends: Annotated[str, AfterValidator(_request)] | None = None
    """A write that the step must cause, such as "POST /issues/*/close". A * is one part of the path."""
    save: Name | None = Field(None, alias="as")
    """Keeps the step's value under this name."""
    when: Name | None = Field(None, alias="if")
    """Skips the step unless this parameter or kept value is given and not false."""
    timeout: Annotated[float, Field(gt=0, le=3600)] | None = None
    """Seconds. Default: 10, and 30 for http."""
    writes: Literal[False] | None = None
    """Your word that this step's POST changes nothing."""
    fresh: bool = True
    """With false, the step does not wait for the page to finish its work."""
    encoding: Annotated[str, Field(pattern=r"^[\w.:-]+$")] | None = None
    """Of the query and the form, such as utf-8. Default: the page's, and UTF-8 for a JSON API."""
    reload: bool = False
    """Whether navigate loads the page again, also if only the part after # differs."""
    optional: bool = False
    """Whether the click is left out if its element is not there once the page has finished its work."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self._kinds()) != 1:
            raise ValueError(
                f"a step has exactly one of {', '.join(KINDS)}, with a value. Start each step with `- `"
            )
        if self.save and not (self.extract or self.http):
            raise ValueError("`as` goes with extract or http")
        if (self.frame or self.popup) and (self.navigate or self.http):
            raise ValueError("`frame` and `popup` go with neither navigate nor http")
        if self.press and "$" not in self.press.value and not parse_chord(self.press.value):
            raise ValueError("press takes one key, such as Enter, or a chord, such as Control+s")
        if self.encoding and not (self.navigate or self.http):
            raise ValueError("`encoding` goes with navigate or http")
        if self.reload and not self.navigate:
            raise ValueError("`reload` goes with navigate")
        if self.optional and (not self.click or self.frame or self.popup or self.sends):
            raise ValueError("`optional` goes beside a click that has no frame, popup or sends")
        return self

    def _kinds(self) -> list[str]:
        return [kind for kind in KINDS if getattr(self, "holds" if kind == "assert" else kind) is not None]

    @property
    def kind(self) -> str:
        return self._kinds()[0]


class Parameter(Model):
    """JSON Schema keywords. Plain text is the description of a required string."""

    short = "description"
    type: Literal["string", "integer", "number", "boolean", "array", "object"] = "string"
    description: Text | None = None
    required: bool | None = None
    """Default: true, unless there is a default."""
    default: Any = None
    enum: list[Any] | None = None
    title: Text | None = None
    format: str | None = None
    pattern: Text | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    multipleOf: int | float | None = None
    minLength: int | None = None
    maxLength: int | None = None
    minItems: int | None = None
    maxItems: int | None = None
    uniqueItems: bool | None = None
    items: Json | None = None
    properties: Json | None = None
    additionalProperties: bool | Json | None = None

    def as_schema(self) -> Json:
        schema = self.model_dump(exclude_none=True, exclude={"required"})
        if self.type == "string" and self.enum:
            schema["enum"] = [as_text(each) for each in self.enum]
        if self.type == "string" and self.default is not None:
            schema["default"] = as_text(self.default)
        return schema


class Example(Model):
    input: Json = {}
    url: Words | None = None
    """The page to start on."""
    contains: Text | None = None
    """Text that the output must contain."""
    expect: Query | None = None
    """JMESPath over the output, which must give a true value."""
    empty: bool = False
    """Whether the output must be an empty list. Otherwise it must not be."""


class AdapterTool(Model):
    description: Words
    title: Text | None = None
    match: Patterns | None = None
    """Narrows the adapter's pages for this tool."""
    read_only: bool = False
    consequential: bool | None = None
    """Default: true for a tool that acts or writes and is not read_only."""
    untrusted: bool = True
    parameters: dict[Name, Parameter] = {}
    steps: list[Step] = Field([], max_length=200)
    script: Words | None = None
    """A JavaScript file beside the adapter: the body of `async execute(input, {signal})`."""
    writes: Literal[False] | None = None
    """Your word that the script changes nothing."""
    loads: Literal[False] | None = None
    """Your word that no step before the first navigate loads a page, which an exported extension needs."""
    output: Query | None = None
    """JMESPath over the parameters and kept values. Default: the last value."""
    examples: list[Example] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.steps) == bool(self.script):
            raise ValueError("a tool has either steps or a script")
        if self.read_only and self.consequential:
            raise ValueError("a tool cannot be both read_only and consequential")
        if self.steps and self.writes is not None:
            raise ValueError("put `writes: false` on the step that it is about")
        return self

    @property
    def acts(self) -> bool:
        """Whether it may change the page or the site."""
        return bool(self.script) or any(
            step.kind in ACTIONS or (step.http and step.http.writes and step.writes is None)
            for step in self.steps
        )

    @property
    def is_consequential(self) -> bool:
        return self.acts and not self.read_only if self.consequential is None else self.consequential

    def input_schema(self) -> Json:
        required = [
            name
            for name, each in self.parameters.items()
            if (each.default is None if each.required is None else each.required)
        ]
        properties = {name: each.as_schema() for name, each in self.parameters.items()}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": required} if required else {})


def _origin(text: str) -> str:
    if not re.fullmatch(r"\w+://[^\s/\\?#@*$%]+/?", text) or origin_of(text) == OPAQUE:
        raise ValueError(
            f"{text!r} is not an origin. Write it with no path and no *, like https://api.example"
        )
    return origin_of(text)


class AdapterFile(Model):
    """Tools for a site that publishes none."""

    model_config = ConfigDict(title="pywebmcp adapter")
    version: Literal[1]
    name: ToolName | None = None
    """Default: the file's name."""
    description: Text | None = None
    url: Words | None = None
    """Where the site is. `--adapter FILE=URL` overrides it."""
    match: Patterns = ["*"]
    """The pages that get the tools: whole URL patterns, or paths relative to url."""
    origins: list[Annotated[Words, AfterValidator(_origin)]] = []
    """The other origins that the steps may reach, such as https://api.example."""
    tools: dict[ToolName, AdapterTool] = Field(min_length=1, max_length=500)


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | AdapterFile.model_json_schema()
    return json.dumps(schema, indent=1) + "\n"
