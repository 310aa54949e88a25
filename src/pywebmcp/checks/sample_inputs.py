"""Sample inputs for probes, made from a schema. The validator confirms which of them are valid."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from pywebmcp.checks.schema_rules import required
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.schema import InputCheck, branches, encode_input, properties
from pywebmcp.core.tools import Json, Tool

_MAX_VALID, _MAX_INVALID = 8, 3
_MAX_DEPTH = 6
_MAX_VALUES = 500
_MAX_LENGTH = 1000
_FORMATS = {
    "date": "{today}",
    "date-time": "{today}T12:00:00Z",
    "time": "12:00:00Z",
    "email": "test@example.invalid",
    "uuid": "00000000-0000-4000-8000-000000000000",
    # A tool may fetch what it is given, so this names no real host.
    "uri": "https://example.invalid/",
    "url": "https://example.invalid/",
}


@dataclass(frozen=True, slots=True)
class Sample:
    input: Json
    valid: bool
    guessed: bool
    """It holds a value that we made up, such as an id, which the tool may fairly turn down."""


class _Maker:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._left = _MAX_VALUES
        self.guessed = False

    def merged(self, field: Json) -> Json:
        nodes = [node for node in branches(field, self._root) if node.get("type") != "null"]
        return {key: value for node in reversed(nodes) for key, value in node.items()}

    def value(self, field: Json, depth: int = 0) -> Any:
        node, self._left = self.merged(field), self._left - 1
        for given in (node.get("examples"), [node.get("default")], [node.get("const")], node.get("enum")):
            if isinstance(given, list) and given and given[0] is not None:
                return given[0]
        kind = node.get("type", "object" if "properties" in node else "string")
        kind = next((each for each in kind if each != "null"), None) if isinstance(kind, list) else kind
        if kind == "boolean":
            return True
        if depth > _MAX_DEPTH or self._left < 0:
            return None
        if kind == "object":
            return {name: self.value(properties(node).get(name, {}), depth + 1) for name in required(node)}
        if kind == "array":
            item = self.value(node["items"] if isinstance(node.get("items"), dict) else {}, depth + 1)
            return [item] * min(int(_number(node, "minItems", 1)) or 1, 5)
        self.guessed = True
        if kind in ("integer", "number"):
            low = _number(node, "minimum", _number(node, "exclusiveMinimum", 0) + 1)
            return min(max(low, 1), _number(node, "maximum", max(low, 1)))
        if text := _FORMATS.get(str(node.get("format"))):
            return text.format(today=date.today())
        text = "test".ljust(min(int(_number(node, "minLength", 0)), _MAX_LENGTH), "x")
        return text[: int(_number(node, "maxLength", len(text)))]


def _number(node: Json, key: str, fallback: float) -> float:
    value = node.get(key)
    return value if isinstance(value, int | float) and abs(value) < 2**53 else fallback


def _candidates(schema: Json) -> Iterator[tuple[Json, bool]]:
    maker = _Maker(schema)
    fields = {name: maker.merged(field) for name, field in properties(schema).items()}
    least = {name: maker.value(fields.get(name, {})) for name in required(schema)}
    guessed = maker.guessed
    yield least, guessed
    yield {name: maker.value(field) for name, field in fields.items()}, maker.guessed
    if least:
        yield dict(list(least.items())[1:]), guessed
    for name, node in fields.items():
        choices = node["enum"] if isinstance(node.get("enum"), list) else []
        for choice in (*choices[:_MAX_VALID], *(["not-a-choice"] if choices else [])):
            yield least | {name: choice}, guessed
        for key, beyond in (("minimum", -1), ("maximum", 1)):
            if key in node:
                yield least | {name: _number(node, key, 0)}, True
                yield least | {name: _number(node, key, 0) + beyond}, True
        if node.get("type") == "string" and not choices and "format" not in node:
            yield least | {name: ""}, True
            yield least | {name: "x" * min(int(_number(node, "maxLength", 0)), _MAX_LENGTH)}, True
        if node.get("type") == "array":
            yield least | {name: []}, True
        yield least | {name: "text" if node.get("type") == "object" else {"wrong": "type"}}, True


def samples(tool: Tool) -> list[Sample]:
    """The valid ones first: the least input, the fullest, then choices and bounds."""
    check, seen = InputCheck(tool), set[str]()
    valid: list[Sample] = []
    invalid: list[Sample] = []
    for input, guessed in _candidates(tool.input_schema):
        with suppress(Refusal):
            if (text := encode_input(input)) not in seen:
                seen.add(text)
                try:
                    check(text)
                    valid.append(Sample(input, True, guessed))
                except Refusal:
                    invalid.append(Sample(input, False, guessed))
    return valid[:_MAX_VALID] + invalid[:_MAX_INVALID]
