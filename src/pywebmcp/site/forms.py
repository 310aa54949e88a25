"""A tool as an HTML form, for a person and for a browser's agent."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from secrets import token_hex
from uuid import uuid4

from pydantic_core import to_jsonable_python

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Json
from pywebmcp.site.answers import Answer
from pywebmcp.site.fields import Field, Texts, fields_of, leaves, write
from pywebmcp.site.markup import Html, join, tag
from pywebmcp.site.tools import KEY, SiteTool

# No Python parameter has a hyphen.
SUBMIT, PAGE = "webmcp-submit", "webmcp-page"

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


def visible_fields(tool: SiteTool) -> list[Field]:
    return [field for field in fields_of(tool.full_schema) if field.name != KEY]


def initial(tool: SiteTool, values: Mapping[str, object]) -> Texts:
    fields = visible_fields(tool)
    if unknown := sorted(values.keys() - {field.key for field in fields}):
        known = ", ".join(field.key for field in fields)
        raise ConfigError(f"The tool {tool.name!r} has no parameter {unknown[0]!r}. It has: {known}.")
    return write(fields, to_jsonable_python(dict(values)))


def render(
    tool: SiteTool, action: str, texts: Texts, *, autosubmit: bool = False, answer: Answer | None = None
) -> Html:
    """`texts` also holds our own hidden fields. `answer` is the error that brought the form back."""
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
    )


class _Controls:
    def __init__(self, fields: list[Field], texts: Texts, problems: dict[str, str]) -> None:
        self.texts = texts
        self.prefix = f"webmcp-{token_hex(4)}-"
        self.errors: dict[str, str] = {}
        self.items: list[Html] = []
        for place, problem in problems.items():
            if field := next((f for f in leaves(fields) if f"{place}.".startswith(f"{f.name}.")), None):
                self.errors.setdefault(field.name, problem)
                self.items.append(tag("a", {"href": f"#{self.id(field)}"}, f"{field.label}: {problem}"))
            else:
                self.items.append(join(f"{place}: {problem}"))

    def id(self, field: Field) -> str:
        return self.prefix + "_".join(field.name.split())

    def summary(self, answer: Answer) -> Html:
        listed = tag("ul", {}, *(tag("li", {}, item) for item in self.items)) if self.items else ""
        heading = tag("p", {}, "Correct these, then submit again." if self.items else answer.text)
        return tag(
            "div",
            {"role": "alert", "class": "webmcp-alert", "tabindex": -1, "autofocus": True},
            heading,
            listed,
        )

    def block(self, field: Field) -> Html:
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
                    tag("label", {}, _checkbox(field, text, text in held, invalid), " ", text)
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


def _checkbox(field: Field, value: str, checked: bool, more: Json) -> Html:
    return tag("input", {"type": "checkbox", "name": field.name, "value": value, "checked": checked} | more)


def _control(field: Field, text: str, shared: Json) -> Html:
    schema, shared = field.schema, {"name": field.name} | shared
    if field.kind == "choice":
        labels = {"true": "Yes", "false": "No"} if schema.get("type") == "boolean" else {}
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
