"""A drafted parameter from a form's field, and a value to try it with."""

from __future__ import annotations

import json
import math
from typing import Any

import jsonschema_rs

from pywebmcp.adapters.draft.naming import phrase, slug
from pywebmcp.core.form_model import Field
from pywebmcp.core.tools import Json

_MAX_ENUM = 60
_SHOWN_CHOICES = 5
# For each type of input: JSON Schema keywords, and a value that it takes.
_TYPED: dict[str, tuple[Json, str]] = {
    "email": ({"format": "email"}, "someone@example.com"),
    "url": ({"format": "uri"}, "https://example.com/"),
    "date": ({"format": "date"}, "2030-01-15"),
    "time": ({"pattern": r"^\d\d:\d\d(:\d\d)?$"}, "09:00"),
    "datetime-local": ({"pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?$"}, "2030-01-15T09:00"),
    "month": ({"pattern": r"^\d{4}-\d\d$"}, "2030-01"),
    "week": ({"pattern": r"^\d{4}-W\d\d$"}, "2030-W03"),
    "color": ({"pattern": "^#[0-9a-fA-F]{6}$"}, "#336699"),
}


def parameter(field: Field, *, required: bool) -> Json:
    said = [phrase(field.label) or phrase(field.name), phrase(field.help)]
    if field.type in ("number", "range"):
        schema = _number(field)
    elif field.type == "checkbox" and not field.multiple:
        schema = {"type": "boolean"}
    elif field.options:
        schema, remark = _choice(field)
        said.append(remark)
    else:
        schema = _text(field)
        said += [f"{word} {phrase(field.limits[key])}" for key, word in _RANGE if field.limits.get(key)]
    if field.multiple:
        schema = {"type": "array", "items": {"type": "string"} | schema}
    description = ". ".join(dict.fromkeys(filter(None, said))) or "The field has no label"
    return {"description": description} | schema | ({} if required else {"required": False})


_RANGE = ("min", "From"), ("max", "Up to")


def _limit(field: Field, name: str) -> float | None:
    try:
        number = float(field.limits.get(name, ""))
    except ValueError:
        return None
    # An adapter has no spelling for a number with an exponent.
    if not math.isfinite(number) or abs(number) >= 1e15 or 0 < abs(number) < 1e-4:
        return None
    return int(number) if number.is_integer() else number


def _number(field: Field) -> Json:
    low, high, step = (_limit(field, name) for name in ("min", "max", "step"))
    if field.type == "range":
        low, high = low or 0, 100 if high is None else high
    whole = isinstance(step if "step" in field.limits else 1, int) and isinstance(low or 0, int)
    stepped = whole and step and step > 1 and (low or 0) % step == 0
    schema = {"minimum": low, "maximum": high, "multipleOf": step if stepped else None}
    return {"type": "integer" if whole else "number"} | {k: v for k, v in schema.items() if v is not None}


def _choice(field: Field) -> tuple[Json, str]:
    options = [each for each in field.options if each.value or not field.required]
    values, labels = [each.value for each in options], [each.label for each in options]
    # A select goes by value or text, so its texts serve only where they cannot be taken for another option.
    by_text = (
        field.type.startswith("select")
        and len(set(labels)) == len(labels)
        and all(each.label == each.value or (each.label and each.label not in values) for each in options)
    )
    choices = list(dict.fromkeys(labels if by_text else values))
    if len(choices) > _MAX_ENUM:
        return {}, f"One of many, such as {', '.join(map(phrase, choices[:_SHOWN_CHOICES]))}"
    meanings = [
        f"{phrase(each.value)} = {phrase(each.label)}"
        for each in options
        if not by_text and each.label.lower() not in ("", each.value.lower())
    ]
    return ({"enum": choices} if choices else {}), ", ".join(meanings)


def _text(field: Field) -> Json:
    schema = dict(_TYPED.get(field.type, ({}, ""))[0])
    for key in ("minLength", "maxLength"):
        if isinstance(length := _limit(field, key.lower()), int) and length > 0:
            schema[key] = length
    # HTML's pattern covers the whole value. One that the validator cannot read is left to the site.
    if (pattern := field.limits.get("pattern")) and _validator({"pattern": f"^(?:{pattern})$"}):
        schema["pattern"] = f"^(?:{pattern})$"
    return schema


def _validator(schema: Json) -> jsonschema_rs.Draft202012Validator | None:
    try:
        return jsonschema_rs.Draft202012Validator(json.dumps(schema))
    except ValueError:
        return None


def sample(field: Field, parameter: Json) -> Any:
    """A value that the parameter takes, or None if none was found."""
    schema = {key: each for key, each in parameter.items() if key != "required"}
    one = schema.get("items", schema)
    if "enum" in one:
        candidates = [each for each in one["enum"] if each]
    elif field.options and one.get("type") != "boolean":
        candidates = [each.value for each in field.options if each.value]
    elif one.get("type", "string") != "string":
        candidates = [True, 1, one.get("minimum"), one.get("maximum"), one.get("multipleOf")]
    elif field.type in _TYPED:
        candidates = [field.limits.get("min") or field.limits.get("max") or _TYPED[field.type][1]]
    else:
        runs = [char * length for length in range(1, 21) for char in "1Aa"]
        named = [_TYPED[word][1] for word in slug(field.label).split("_") if word in _TYPED]
        candidates = [
            *named,
            "test",
            "test".ljust(min(one.get("minLength", 0), 1000), "s"),
            field.help,
            *runs,
        ]
    validator = _validator(schema)
    values = ([each] if field.multiple else each for each in candidates if each not in ("", None))
    return next((each for each in values if validator and validator.is_valid(each)), None)
