"""The eval file and the tools file, and their reader. What could make a case pass by accident is an error."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pywebmcp.config.source import KeyPath, Mistake, read_text
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.results import parse_json
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Hints, Json, Tool
from pywebmcp.evals.matching import (
    ANYTHING,
    BOUNDS,
    OPERATORS,
    TYPES,
    ExpectedCall,
    Group,
    brief,
    is_constraint,
    searcher,
    type_of,
)

T = TypeVar("T")
_BETWEEN = re.compile(r"[\s,:]*")
_value_at = json.JSONDecoder().raw_decode
MAX_CALLS = 100
MAX_NESTED = 15
_CALL_KEYS = ("functionName", "arguments", "result", "mockOutput", "optional")
_MESSAGES = {"message": ("user", "model"), "functioncall": ("model",), "functionresponse": ("user",)}
_WANTED = {"string": "text", "array": "a list", "object": "an object", "boolean": "true or false"}
_REQUIRED = object()


@dataclass(frozen=True)
class Case:
    """A conversation, and the calls that should follow it."""

    name: str
    messages: list[Json]
    expected: Group


def _read_json(path: Path, interpret: Callable[[Any], T]) -> T:
    """Read a JSON file. A `Mistake` from `interpret` becomes an error with its line and key path."""
    text = read_text(path)
    try:
        if too_deep(data := parse_json(text)):
            raise RecursionError
        json.loads(text, object_pairs_hook=_refuse_repeats)
    except json.JSONDecodeError as error:
        advice = "JSON needs straight double quotes, and has no comments or trailing commas."
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{place}: this is not JSON ({error.msg}). {advice}") from None
    except RecursionError:
        raise ConfigError(f"{path} nests deeper than {MAX_DEPTH} levels. Is it the right file?") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}. Remove it.") from None
    try:
        return interpret(data)
    except Mistake as mistake:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in mistake.where)
        place = f"{path}, line {_line_of(mistake.where, text)}" + (
            f", at {steps.lstrip('.')}" if steps else ""
        )
        raise ConfigError(f"{place}: {mistake}.") from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> Json:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f"an object has the key {key!r} a second time")
    return {}


def _line_of(where: KeyPath, text: str) -> int:
    def skip(at: int) -> int:
        return found.end() if (found := _BETWEEN.match(text, at)) else at

    def after(at: int) -> int:
        return skip(_value_at(text, at)[1])

    at = skip(0)
    for step in where:
        at = skip(at + 1)
        if isinstance(step, int):
            for _ in range(step):
                at = after(at)
        else:
            while _value_at(text, at)[0] != step:
                at = after(after(at))
            at = after(at)
    return text.count("\n", 0, at) + 1


def read_cases(path: Path) -> list[Case]:
    return _read_json(path, _cases)


def read_tools(path: Path) -> list[Tool]:
    """Google's `{"tools": [...]}`, or the list that `webmcp tools --json` prints."""
    return _read_json(path, _tools)


def _typed(value: Any, kind: str, where: KeyPath) -> Any:
    if type_of(value) != kind:
        raise Mistake(where, f"{brief(value)} is not {_WANTED.get(kind, 'a number')}. Make it so")
    return value


def _field(holder: Json, key: str, kind: str | None, where: KeyPath, default: Any = _REQUIRED) -> Any:
    if default is not _REQUIRED and holder.get(key) is None:
        return default
    if key not in holder:
        close = get_close_matches(key, holder, 1)
        raise Mistake(
            where, f"{key!r} is missing. " + (f"Rename {close[0]!r}, or add it" if close else "Add it")
        )
    return _typed(holder[key], kind, (*where, key)) if kind else holder[key]


def _one_of(word: str, known: Collection[str], what: str, where: KeyPath) -> str:
    if word not in known:
        guess = "".join(f"Did you mean {close!r}? " for close in get_close_matches(word, known, 1))
        raise Mistake(where, f"unknown {what} {word!r}. {guess}Use {', '.join(known)}")
    return word


def _cases(data: Any) -> list[Case]:
    if isinstance(data, dict) and "tools" in data:
        raise Mistake((), "this is a tools file. Give it with --tools, and name the file of cases first")
    if not (isinstance(data, list) and data):
        raise Mistake((), 'there are no cases. Write a list: [{"messages": [...], "expectedCall": [...]}]')
    return [_case(_typed(each, "object", (index,)), (index,)) for index, each in enumerate(data)]


def _case(data: Json, where: KeyPath) -> Case:
    messages = _field(data, "messages", "array", where)
    unanswered: list[str] = []
    for index, message in enumerate(messages):
        _check_message(message, unanswered, (*where, "messages", index))
    if unanswered:
        raise Mistake((*where, "messages"), f"the call of {unanswered[0]!r} has no functionresponse. Add one")
    if not messages or messages[-1]["role"] != "user":
        raise Mistake(
            (*where, "messages"), "the model has nothing to answer. End with a message of the user's"
        )
    nodes = _field(data, "expectedCall", None, where)
    expected = _group([] if nodes is None else nodes, True, (*where, "expectedCall"))
    if len(list(expected.leaves())) > MAX_CALLS:
        raise Mistake((*where, "expectedCall"), f"a case may expect up to {MAX_CALLS} calls. Split it")
    said = next((each["content"] for each in reversed(messages) if each["type"] == "message"), "")
    name = _field(data, "name", "string", where, "").strip() or shorten(" ".join(said.split()), 60)
    return Case(name, messages, expected)


def _check_message(message: Any, unanswered: list[str], where: KeyPath) -> None:
    _typed(message, "object", where)
    kind = message["type"] = _field(message, "type", "string", where, "message")
    _one_of(kind, _MESSAGES, "type", (*where, "type"))
    _one_of(_field(message, "role", "string", where), _MESSAGES[kind], f"role for a {kind}", (*where, "role"))
    if kind == "message":
        _field(message, "content", "string", where)
        return
    name = _field(message, "name", "string", where)
    if kind == "functioncall":
        message["arguments"] = _field(message, "arguments", "object", where, {})
        unanswered.append(name)
    elif name in unanswered:
        _field(message, "response", None, where)
        unanswered.remove(name)
    else:
        raise Mistake(where, f"this answers no call of {name!r}. Put its functioncall before it")


def _group(nodes: Any, ordered: bool, where: KeyPath) -> Group:
    children = [_node(node, (*where, index)) for index, node in enumerate(_typed(nodes, "array", where))]
    if not ordered and len(children) > MAX_NESTED and any(isinstance(each, Group) for each in children):
        raise Mistake(
            where, f"an unordered group that holds groups may have up to {MAX_NESTED} nodes. Split it"
        )
    return Group(tuple(children), ordered)


def _node(node: Any, where: KeyPath) -> ExpectedCall | Group:
    for key in _typed(node, "object", where):
        _one_of(key, (*_CALL_KEYS, "ordered", "unordered"), "key", (*where, key))
    for key in ("ordered", "unordered"):
        if key in node:
            if len(node) > 1:
                raise Mistake(
                    where, f"{key!r} must be the only key of its object. Move the others into its nodes"
                )
            return _group(node[key], key == "ordered", (*where, key))
    for key in node.keys() & {"arguments", "result"}:
        _check_constraints(node[key], (*where, key))
    return ExpectedCall(
        _field(node, "functionName", "string", where),
        _field(node, "arguments", "object", where, {}),
        node.get("result", ANYTHING),
        node.get("mockOutput", {}),
        _field(node, "optional", "boolean", where, False),
    )


def _check_constraints(value: Any, where: KeyPath) -> None:
    if is_constraint(value):
        for name, operand in value.items():
            _check_operand(_one_of(name, OPERATORS, "operator", (*where, name)), operand, (*where, name))
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            if key in OPERATORS:
                raise Mistake(
                    where, f"{key} stands beside a plain key. In a constraint, all keys start with $"
                )
            _check_constraints(part, (*where, key))


def _check_operand(name: str, operand: Any, where: KeyPath) -> None:
    if name != "$any":
        _typed(operand, "number" if name in BOUNDS else "string", where)
    if name == "$type":
        _one_of(operand, dict.fromkeys(TYPES.values()), "type", where)
    elif name == "$pattern":
        try:
            searcher(operand)
        except ValueError:
            raise Mistake(
                where, f"{brief(operand)} is not a regular expression. Check its brackets and escapes"
            ) from None


def _tools(data: Any) -> list[Tool]:
    start: KeyPath = ()
    if isinstance(data, dict):
        data, start = _field(data, "tools", "array", ()), ("tools",)
    tools: dict[str, Tool] = {}
    for index, each in enumerate(_typed(data, "array", start)):
        where = (*start, index)
        if "expectedCall" in _typed(each, "object", where):
            raise Mistake(where, "this is a case. Give --tools a file of tools")
        if (name := _field(each, "name", "string", where)) in tools:
            raise Mistake(where, f"there is already a tool {name!r}. Remove one")
        tools[name] = Tool(
            name,
            _field(each, "description", "string", where, ""),
            "",
            _field(each, "inputSchema", "object", where, {"type": "object", "properties": {}}),
            Hints(read_only=_field(each, "annotations", "object", where, {}).get("readOnlyHint") is True),
            form=each["form"] if each.get("form") in ("auto", "manual") else None,
        )
    return list(tools.values())
