"""Checking a call's input against the schema that the page gave."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any

from pywebmcp.core.limits import MAX_DEPTH, MAX_INPUT_CHARS, too_deep
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import parse_json
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Json, Tool

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

_MAX_SAFE_INTEGER = 2**53
_MAX_PROBLEMS = 50
_MAX_REPAIRS = 200
_MAX_CHOICES_CHARS = 3_000  # a model is shown 4,000 characters of an error

# In a form's schema these say something other than what the form enforces: `pattern` has no
# anchors, `multipleOf` ignores the step's base, `format` may hold a regular expression. The
# browser checks the real constraints when the form is submitted.
_FORM_QUIRKS = ("pattern", "multipleOf", "format", "anyOf")

_LONG_DIGITS = re.compile(r"\d{16}")
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def encode_input(input: object) -> str:
    """The input as JSON text, refused unless the page would receive exactly these values."""
    if not isinstance(input, dict):
        raise _invalid(f"the input is {type(input).__name__}, and must be an object")
    try:
        text = _encode(input)
        text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise _invalid(f"it is not JSON: {error}") from None
    if len(text) > MAX_INPUT_CHARS or too_deep(input):
        cause = f"The input is past the limit of {MAX_INPUT_CHARS:,} characters or {MAX_DEPTH} levels."
        raise Refusal(Reason.TOO_LARGE, cause, "Send less in one call.")
    if _LONG_DIGITS.search(text):
        json.loads(text, parse_int=_exact_in_javascript)
    return text


def _exact_in_javascript(digits: str) -> None:
    if abs(int(digits)) > _MAX_SAFE_INTEGER:
        raise _invalid(f"JavaScript would round the number {shorten(digits, 40)}; send it as a string")


def _invalid(problem: str) -> Refusal:
    return Refusal(
        Reason.INVALID_INPUT, f"Invalid input: {problem}", "Nothing ran. Fix the input and call again."
    )


class InputCheck:
    """A tool's schema, compiled once."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._validator = _compile(_as_enforced(tool.input_schema) if tool.form else tool.input_schema)

    def __call__(self, text: str) -> None:
        """Refuse the encoded input, naming each bad field and its rule, unless it is valid."""
        input = json.loads(text)
        if self._tool.form:
            fields = properties(self._tool.input_schema)
            input = {name: _as_filled(fields.get(name, {}), value) for name, value in input.items()}
        if self._validator.is_valid(input):
            return
        listed: list[list[object]] = []
        problems = [
            f"{'.'.join(map(str, error.instance_path)) or 'input'}: "
            f"{_message(error, listed)} ({error.schema_path[-1] if error.schema_path else 'schema'})"
            for error in islice(self._validator.iter_errors(input), _MAX_PROBLEMS)
        ]
        raise _invalid("; ".join(problems))


def _message(error: ValidationError, listed: list[list[object]]) -> str:
    """The validator's own message names only a few choices. `listed` has those of earlier messages."""
    if len(choices := _choices(error)) < 2:
        return _elide(error.message)
    value = shorten(_encode(error.instance), 100)
    if choices in listed:
        return f"{value} is not one of the choices given before"
    listed.append(choices)
    texts = list(dict.fromkeys(map(_encode, choices)))
    fitting = sum(size <= _MAX_CHOICES_CHARS for size in accumulate(len(text) + 2 for text in texts))
    rest = [f"{len(texts) - fitting:,} more in the tool's schema"] if fitting < len(texts) else []
    return f"{value} is not one of {', '.join(texts[:fitting] + rest)}"


def _choices(error: ValidationError) -> list[object]:
    """The values that the broken rule allows, if it allows only a list of values."""
    from jsonschema_rs import ValidationErrorKind as Kind

    kind = error.kind
    if isinstance(kind, Kind.Enum):
        return list(kind.options)
    if isinstance(kind, Kind.Constant):
        return [kind.expected_value]
    if isinstance(kind, Kind.Type) and kind.types == ["null"]:
        return [None]
    if isinstance(kind, (Kind.AnyOf, Kind.OneOfNotValid)):
        own = [[each for each in way if each.instance_path == error.instance_path] for way in kind.context]
        ways = [next(filter(None, map(_choices, errors)), []) for errors in own]
        return [choice for way in ways for choice in way] if all(ways) else []
    return []


def _elide(message: str) -> str:
    """Shorten from the middle: a message starts with the value and ends with the rule."""
    return message if len(message) <= 300 else f"{message[:100]}…{message[-200:]}"


def properties(schema: Json) -> dict[str, Json]:
    found = schema.get("properties")
    items = found.items() if isinstance(found, dict) else ()
    return {name: part if isinstance(part, dict) else {} for name, part in items}


def _as_enforced(schema: Json) -> Json:
    """A form's schema as the browser applies it. A required field may already hold a value."""
    fields = {
        name: {key: value for key, value in field.items() if key not in _FORM_QUIRKS}
        for name, field in properties(schema).items()
    }
    return {"type": "object", "properties": fields, "additionalProperties": False}


def _as_filled(field: Json, value: object) -> object:
    """A value as a form control takes it: "3" in a number field, 5 in a text field."""
    if field.get("type") == "boolean" and value in (0, 1):
        return bool(value)
    if isinstance(value, (int, float)):
        return _encode(value) if field.get("type") == "string" else value
    return from_text(value, field, field) if isinstance(value, str) else value


def _compile(schema: Json) -> Validator:
    """Compile what can be: browsers accept any schema, so an unusable keyword is left out."""
    import jsonschema_rs

    for _ in range(_MAX_REPAIRS):
        try:
            return jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            repaired = _without(schema, getattr(error, "instance_path", []))
            if repaired == schema:
                break
            schema = repaired
    return jsonschema_rs.validator_for(True)


def is_valid_schema(schema: Json) -> bool:
    import jsonschema_rs

    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):
        return False
    return True


def _without(schema: Json, path: list[str | int]) -> Json:
    """A copy without the keyword at `path`. With no path, the fault is in a reference."""
    while path and isinstance(path[-1], int):
        path = path[:-1]

    def resolvable(node: Json) -> Json:
        reference = node.get("$ref")
        if isinstance(reference, str) and _follow(reference, schema) is None:
            del node["$ref"]
        return {key: value for key, value in node.items() if key not in ("$schema", "$id")}

    copy: Json = json.loads(json.dumps(schema), object_hook=None if path else resolvable)
    with suppress(LookupError, TypeError):
        node: Any = copy
        for step in path[:-1]:
            node = node[step]
        del node[path[-1]]
    return copy


def _follow(reference: str, root: Json) -> Json | None:
    first, *steps = reference.split("/")
    node: Any = root if first == "#" else None
    for step in steps:
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else None


def branches(field: Json, root: Json) -> list[Json]:
    """The field's schema, with every schema that it refers to or offers as a choice."""
    found = [field]
    for node in found:
        reference = node.get("$ref")
        linked = [_follow(reference, root)] if isinstance(reference, str) else []
        for key in ("anyOf", "oneOf", "allOf"):
            linked += node[key] if isinstance(node.get(key), list) else []
        found += [each for each in linked if isinstance(each, dict) and each not in found]
        if len(found) > MAX_DEPTH:
            break
    return found


def types_of(field: Json, root: Json) -> set[str]:
    names = {str: "string", bool: "boolean", int: "integer", float: "number"}
    found: set[str] = set()
    for node in branches(field, root):
        declared, choices = node.get("type", []), node.get("enum", [node.get("const")])
        found.update(map(str, declared if isinstance(declared, list) else [declared]))
        if isinstance(choices, list):
            found.update(names[type(choice)] for choice in choices if type(choice) in names)
    return found


def from_text(text: str, field: Json, root: Json) -> Any:
    """Typed text as the value that the field wants. What does not fit stays text, to be refused."""
    types = types_of(field, root)
    if "string" in types:
        return text
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if types & {"integer", "number"} and re.fullmatch(r"[+-]?[0-9]{1,100}", text):
        return int(text)
    if "array" in types and not text.lstrip().startswith("["):
        items: Json = next(
            (n["items"] for n in branches(field, root) if isinstance(n.get("items"), dict)), {}
        )
        return [text if "array" in types_of(items, root) else from_text(text, items, root)]
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        return text
