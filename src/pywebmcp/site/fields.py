"""A tool's parameters as form fields: which control each gets, and its value as text and back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pywebmcp.core.results import parse_json
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

Kind = Literal["text", "number", "checkbox", "choice", "choices", "lines", "json", "group"]
Texts = dict[str, list[str]]
"""What a form holds or sends, by control name."""

_ABSENT: Any = object()


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def _options(schema: Json) -> list[Any]:
    options = schema.get("enum") or [schema.get("const")]
    return [option for option in options if option is not None]


def _kind(schema: Json, nullable: bool) -> Kind:
    if _options(schema):
        return "choice"
    match schema.get("type"), schema.get("items") or {}:
        case "string", _:
            return "text"
        case "integer", _:
            return "number"
        case "boolean", _:
            return "choice" if nullable else "checkbox"
        case "array", dict(items) if _options(items):
            return "choices"
        case "array", {"type": "string" | "integer" | "number"}:
            return "lines"
        case "object", _ if schema.get("properties"):
            return "group"
    return "json"


@dataclass(frozen=True, slots=True)
class Field:
    key: str
    name: str
    """With dots inside a nested model, as in validation errors."""
    schema: Json
    kind: Kind
    required: bool
    nullable: bool
    in_optional_group: bool

    @property
    def label(self) -> str:
        return str(self.schema.get("title") or self.key)

    @property
    def options(self) -> dict[str, Any]:
        options = _options(self.schema["items"] if self.kind == "choices" else self.schema) or [True, False]
        return {as_text(option): option for option in options}

    @property
    def members(self) -> list[Field]:
        return fields_of(self.schema, f"{self.name}.", self.in_optional_group or not self.required)

    def texts(self, value: Any) -> list[str]:
        if value is None:
            return []
        if self.kind in ("choices", "lines") and isinstance(value, list):
            each = [as_text(item) for item in value]
            return each if self.kind == "choices" else ["\n".join(each)]
        return [to_json(value) if self.kind == "json" else as_text(value)]

    def read(self, sent: Texts) -> Any:
        if self.kind == "group":
            blank = not any(any(sent.get(leaf.name, ())) for leaf in leaves(self.members))
            return self._blank() if blank and not self.required else read(self.members, sent)
        texts = sent.get(self.name, [])
        text = texts[-1].replace("\r\n", "\n") if texts else ""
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

    def _blank(self) -> Any:
        """A field that was emptied is empty where its type can be, and otherwise left out."""
        if self.nullable:
            return None
        if self.kind == "lines":
            return []
        is_words = self.kind == "text" and self.schema.get("format") != "decimal"
        return "" if is_words and self.schema.get("default") else _ABSENT


def fields_of(schema: Json, prefix: str = "", optional: bool = False) -> list[Field]:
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
        fields.append(Field(key, prefix + key, own, _kind(own, nullable), required, nullable, optional))
    return fields


def leaves(fields: list[Field]) -> Iterator[Field]:
    for field in fields:
        yield from leaves(field.members) if field.kind == "group" else [field]


def read(fields: list[Field], sent: Texts) -> Json:
    """The arguments that a submission stands for. The tool's own validation converts and judges them."""
    return {field.key: value for field in fields if (value := field.read(sent)) is not _ABSENT}


def write(fields: list[Field], values: Json) -> Texts:
    """What the controls show for these JSON values, and for the defaults of the rest."""
    texts: Texts = {}
    for field in fields:
        value = values.get(field.key, field.schema.get("default"))
        if field.kind != "group":
            texts[field.name] = field.texts(value)
        elif value is not None or not field.nullable:
            texts |= write(field.members, value or {})
    return texts
