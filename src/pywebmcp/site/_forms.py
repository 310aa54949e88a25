"""A tool as an HTML form: its fields, and their markup."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Literal
from uuid import uuid4

from pydantic_core import to_jsonable_python

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.results import parse_json
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._call import SiteAnswer
from pywebmcp.site._lazy import translated
from pywebmcp.site._schema import LABELS
from pywebmcp.site._tool import KEY, NAME, SiteTool
from pywebmcp.site._wording import problem_in_words, words
from pywebmcp.site.markup import Html, attributes, join, tag

Kind = Literal["text", "number", "checkbox", "choice", "choices", "lines", "json", "group"]
Texts = dict[str, list[str]]
"""What a form holds or sends, by control name."""

_ABSENT: Any = object()
_IDENTIFIER = re.compile(r"[a-z]{3,}|[a-z]+(?:_[a-z]+)+")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def as_typed(text: str) -> str:
    """A browser counts a line break as one character toward `maxlength`, but sends it as two."""
    return text.replace("\r\n", "\n")


def _options(schema: Json) -> list[Any]:
    options = schema.get("enum") or [schema.get("const")]
    return [option for option in options if option is not None]


def _kind(schema: Json, may_be_blank: bool) -> Kind:
    if _options(schema):
        return "choice"
    match schema.get("type"), schema.get("items") or {}:
        case "string", _:
            return "text"
        case "integer", _:
            return "number"
        case "boolean", _:
            return "choice" if may_be_blank else "checkbox"
        case "array", dict(items) if _options(items):
            return "choices"
        case "array", {"type": "string" | "integer" | "number"}:
            return "lines"
        case "object", _ if schema.get("properties"):
            return "group"
    return "json"


@dataclass(frozen=True, slots=True)
class FormField:
    """One parameter of a tool in a form: its kind of control, and its value as text and back."""

    key: str
    name: str
    """With dots inside a nested model, as in validation errors."""
    schema: Json
    kind: Kind
    required: bool
    nullable: bool
    in_optional_group: bool
    in_nullable_group: bool

    @property
    def label(self) -> str:
        return str(self.schema.get("title") or words(self.key))

    @property
    def options(self) -> dict[str, Any]:
        options = _options(self.schema["items"] if self.kind == "choices" else self.schema) or [True, False]
        return {as_text(option): option for option in options}

    @property
    def labels(self) -> dict[str, str]:
        """What a person sees for each of the options."""
        schema = self.schema["items"] if self.kind == "choices" else self.schema
        if LABELS in schema:
            return dict(zip(map(as_text, schema["enum"]), schema[LABELS], strict=True))
        if schema.get("type") == "boolean":
            return {"true": "Yes", "false": "No"}
        return {text: words(text) if _IDENTIFIER.fullmatch(text) else text for text in self.options}

    @property
    def members(self) -> list[FormField]:
        optional = self.in_optional_group or not self.required
        return fields_of(self.schema, f"{self.name}.", optional, self.in_nullable_group or self.nullable)

    def texts(self, value: Any) -> list[str]:
        if value is None:
            return []
        if self.kind in ("choices", "lines") and isinstance(value, list):
            each = [as_text(item) for item in value]
            return each if self.kind == "choices" else ["\n".join(each)]
        return [to_json(value) if self.kind == "json" else as_text(value)]

    def read(self, sent: Texts) -> Any:
        if self.kind == "group":
            return self._blank() if self._is_left_out(sent) else read_fields(self.members, sent)
        texts = sent.get(self.name, [])
        text = as_typed(texts[-1]) if texts else ""
        if self.kind == "checkbox":
            return text or False
        if self.kind == "choices":
            return [self.options.get(each, each) for each in texts] or (None if self.nullable else [])
        if not texts:
            return _ABSENT
        if not text.strip():
            return self._blank()
        if self.kind == "choice":
            return self.options.get(text, text)
        if self.kind == "lines":
            return [line.strip() for line in text.split("\n") if line.strip()]
        if self.kind == "json":
            with suppress(ValueError, RecursionError):
                return parse_json(text)
        return text

    def _is_left_out(self, sent: Texts) -> bool:
        fields = [*leaves(self.members)]
        if self.required or any(any(sent.get(field.name, ())) for field in fields):
            return False
        # A box that a person unticks sends nothing, and must not fall back to its default.
        has_boxes = any(field.kind == "checkbox" for field in fields)
        return self.nullable or not has_boxes or any(field.required for field in fields)

    def _blank(self) -> Any:
        """A field that was emptied is empty where its type can be, and otherwise left out."""
        if self.nullable:
            return None
        if self.kind == "lines":
            return []
        is_words = self.kind == "text" and self.schema.get("format") != "decimal"
        return "" if is_words and self.schema.get("default") else _ABSENT


def fields_of(
    schema: Json, prefix: str = "", optional: bool = False, in_nullable: bool = False
) -> list[FormField]:
    fields = []
    for key, declared in schema.get("properties", {}).items():
        union = declared.get("anyOf", [])
        types = [each for each in union if each.get("type") != "null"]
        nullable = len(types) < len(union)
        own = types[0] | declared if len(types) == 1 else declared
        is_decimal = [each.get("type") for each in types] == ["number", "string"]
        if is_decimal or (own.get("type") == "number" and not _options(own)):
            # Chromium rounds a fraction that an agent puts into a number input.
            own = own | {"type": "string", "format": "decimal"}
        required = key in schema.get("required", ()) and not nullable
        # A group that may be None starts blank, and there an unticked box would overrule a default of True.
        kind = _kind(own, nullable or (in_nullable and own.get("default") is True))
        fields.append(FormField(key, prefix + key, own, kind, required, nullable, optional, in_nullable))
    return fields


def leaves(fields: list[FormField]) -> Iterator[FormField]:
    for field in fields:
        yield from leaves(field.members) if field.kind == "group" else [field]


def read_fields(fields: list[FormField], sent: Texts) -> Json:
    """The arguments that a submission stands for. The tool's own validation converts and judges them."""
    return {field.key: value for field in fields if (value := field.read(sent)) is not _ABSENT}


def _write_fields(fields: list[FormField], values: Json) -> Texts:
    """What the controls show for these JSON values, and for the defaults of the rest."""
    texts: Texts = {}
    for field in fields:
        value = values.get(field.key, field.schema.get("default"))
        if field.kind != "group":
            texts[field.name] = field.texts(value)
        elif value is not None or not field.nullable:
            texts |= _write_fields(field.members, value or {})
    return texts


# No Python parameter has a hyphen.
SUBMIT, PAGE, FORM_KEY = "webmcp-submit", "webmcp-page", "webmcp-key"

_INPUT_TYPES = {
    "email": "email",
    "uri": "url",
    "date": "date",
    "time": "time",
    "date-time": "datetime-local",
    "password": "password",
}
_HOW_TO_WRITE = {"lines": "One per line.", "json": "As JSON."}
_LONGEST_LINE = 255
_ZONE = re.compile(r"(Z|[+-]\d\d:\d\d)$")


def tool_attributes(
    name: str, description: str, title: str | None, *, autosubmit: bool, consequential: bool
) -> Json:
    if autosubmit and consequential:
        raise ConfigError(f"{name!r} is consequential, so a person must submit its form. Drop autosubmit.")
    return {
        "toolname": name,
        "tooldescription": description,
        "tooltitle": title,
        "toolautosubmit": autosubmit,
    }


def form_key() -> Html:
    """A hidden field with a new key, for a form whose view has `submit_once`."""
    return tag("input", {"type": "hidden", "name": FORM_KEY, "value": uuid4()})


class ToolForm:
    """What makes a form of Django or WTForms a tool."""

    tool_name = ""
    tool_description = ""
    tool_title: str | None = None
    tool_autosubmit = False
    tool_consequential = False

    @property
    def tool_key(self) -> Html:
        return form_key()

    @property
    def tool_attrs(self) -> Html:
        if not (NAME.fullmatch(self.tool_name) and self.tool_description):
            raise ConfigError(
                f"{type(self).__name__} needs a tool_description, and a tool_name of letters, digits, "
                "'_', '.' or '-'."
            )
        return attributes(
            tool_attributes(
                self.tool_name,
                self.tool_description,
                self.tool_title,
                autosubmit=self.tool_autosubmit,
                consequential=self.tool_consequential,
            )
        )


def visible_fields(tool: SiteTool) -> list[FormField]:
    return [field for field in fields_of(translated(tool.full_schema)) if field.name != KEY]


def initial_texts(tool: SiteTool, values: Mapping[str, object]) -> Texts:
    fields = visible_fields(tool)
    if unknown := sorted(values.keys() - {field.key for field in fields}):
        known = ", ".join(field.key for field in fields)
        raise ConfigError(f"The tool {tool.name!r} has no parameter {unknown[0]!r}. It has: {known}.")
    return _write_fields(fields, to_jsonable_python(translated(dict(values))))


def render_form(
    tool: SiteTool, action: str, texts: Texts, *, autosubmit: bool = False, answer: SiteAnswer | None = None
) -> Html:
    """The form as HTML. `texts` has our hidden fields too. `answer` is the error that brought it back."""
    fields = visible_fields(tool)
    controls = _Controls(fields, texts, answer.fields if answer else {})
    hidden = [{"name": name, "value": texts[name][-1]} for name in (SUBMIT, PAGE) if texts.get(name)]
    if not tool.hints.read_only:
        description = tool.full_schema["properties"][KEY]["description"]
        key = texts.get(KEY, [""])[-1] or str(uuid4())
        hidden.append({"name": KEY, "value": key, "toolparamdescription": description})
    own = {"method": "post", "action": action, "accept-charset": "utf-8", "class": "webmcp-form"}
    # A boosted form would be sent by htmx, which gives an agent no answer.
    own |= {"data-webmcp-form": "", "hx-boost": "false"}
    for_agents = tool_attributes(
        tool.name, tool.description, tool.title, autosubmit=autosubmit, consequential=tool.hints.consequential
    )
    return tag(
        "form",
        own | for_agents,
        controls.summary(answer) if answer else "",
        *map(controls.block, fields),
        *(tag("input", {"type": "hidden"} | each) for each in hidden),
        tag("button", {"type": "submit"}, texts.get(SUBMIT, ["Submit"])[-1]),
        tag("p", {"role": "status"}),
        tag("p", {"aria-live": "polite", "data-webmcp-notice": True}),
    )


class _Controls:
    def __init__(self, fields: list[FormField], texts: Texts, problems: dict[str, str]) -> None:
        self.texts = texts
        self.prefix = f"webmcp-{token_hex(4)}-"
        self.errors: dict[str, str] = {}
        self.items: list[Html] = []
        for place, problem in problems.items():
            problem = problem_in_words(problem)
            if field := next((f for f in leaves(fields) if f"{place}.".startswith(f"{f.name}.")), None):
                self.errors.setdefault(field.name, problem)
                self.items.append(tag("a", {"href": f"#{self.id(field)}"}, f"{field.label}: {problem}"))
            else:
                self.items.append(join(f"{words(place)}: {problem}"))

    def id(self, field: FormField) -> str:
        return self.prefix + "_".join(field.name.split())

    def summary(self, answer: SiteAnswer) -> Html:
        listed = tag("ul", {}, *(tag("li", {}, item) for item in self.items)) if self.items else ""
        heading = tag("p", {}, "Correct these, then submit again." if self.items else answer.text)
        return tag(
            "div",
            {"role": "alert", "class": "webmcp-alert", "tabindex": -1, "autofocus": True},
            heading,
            listed,
        )

    def block(self, field: FormField) -> Html:
        id, error = self.id(field), self.errors.get(field.name)
        hint = f"{field.schema.get('description', '')} {_HOW_TO_WRITE.get(field.kind, '')}".strip()
        texts = {kind: text for kind, text in (("hint", hint), ("error", error)) if text}
        notes = [tag("p", {"id": f"{id}-{kind}", "class": f"webmcp-{kind}"}, texts[kind]) for kind in texts]
        shared: Json = {
            "id": id,
            "aria-describedby": " ".join(f"{id}-{kind}" for kind in texts) or None,
            "toolparamdescription": hint or field.label,
        }
        invalid = {"aria-invalid": "true" if error else None}
        held, box = self.texts.get(field.name, []), {"class": "webmcp-field"}
        if field.kind in ("group", "choices"):
            members = (
                map(self.block, field.members)
                if field.kind == "group"
                else (
                    tag("label", {}, _checkbox(field, text, text in held, invalid), " ", field.labels[text])
                    for text in field.options
                )
            )
            return tag("fieldset", box | shared, tag("legend", {}, field.label), *notes, *members)
        if field.kind == "checkbox":
            checkbox = _checkbox(field, "true", "true" in held, shared | invalid)
            return tag("div", box, tag("label", {"for": id}, checkbox, " ", field.label), *notes)
        required = field.required and not field.in_optional_group
        control = _control(field, held[-1] if held else "", shared | invalid | {"required": required})
        return tag("div", box, tag("label", {"for": id}, field.label), *notes, control)


def _checkbox(field: FormField, value: str, checked: bool, more: Json) -> Html:
    return tag("input", {"type": "checkbox", "name": field.name, "value": value, "checked": checked} | more)


def _control(field: FormField, text: str, shared: Json) -> Html:
    schema, shared = field.schema, {"name": field.name} | shared
    if field.kind == "choice":
        labels, default = field.labels, as_text(schema.get("default"))
        if default in labels and not field.nullable:
            labels[""] = f"Default ({labels[default]})"
        options = [*field.options] if text and not field.nullable else ["", *field.options]
        return tag(
            "select",
            shared,
            *(tag("option", {"value": o, "selected": o == text}, labels.get(o, o)) for o in options),
        )
    if field.kind == "number":
        return tag("input", {"type": "number", "value": text} | shared | _range(schema))
    shared |= {"minlength": schema.get("minLength"), "maxlength": schema.get("maxLength")}
    format = schema.get("format", "")
    long = not format and (schema.get("maxLength", 0) > _LONGEST_LINE or "\n" in text)
    if field.kind != "text" or long or format == "textarea":
        # The parser drops a first newline, so it gets one of ours.
        return tag("textarea", shared | {"rows": 4}, "\n" + text)
    kind = _INPUT_TYPES.get(format, "text")
    if kind in ("time", "datetime-local") and _ZONE.search(text):
        kind = "text"  # a picker would drop the zone
    elif kind in ("time", "datetime-local"):
        # These controls refuse seconds unless told otherwise.
        text, shared = text[: 8 if kind == "time" else 19], shared | {"step": "any"}
    if (pattern := schema.get("pattern")) and (pattern[0] + pattern[-1] != "^$" or "|" in pattern):
        pattern = f".*(?:{pattern}).*"  # HTML matches the whole value, and a schema any part
    # A phone's decimal keypad has no minus sign.
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    unsigned = format == "decimal" and low is not None and low >= 0
    own = {"type": kind, "value": None if kind == "password" else text, "pattern": pattern}
    return tag("input", own | shared | {"inputmode": "decimal" if unsigned else None})


def _range(schema: Json) -> Json:
    """As near as HTML can say it, and never narrower. The server has the last word."""
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    step = multiple if isinstance(multiple := schema.get("multipleOf"), int) else 1
    if low is not None:
        low = math.ceil(low) if "minimum" in schema else math.floor(low) + 1
        low += -low % step
    if high is not None:
        high = math.floor(high) if "maximum" in schema else math.ceil(high) - 1
    # With no minimum, steps would count from the value shown, which may be wrong.
    return {"min": low, "max": high, "step": 1 if low is None else step}
