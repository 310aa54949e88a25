"""Editing JSON, with comments and trailing commas, by splicing its text.

Blanking those extras with spaces leaves plain JSON with the same offsets, which `json` can read.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'("[^"\\]*(?:\\.[^"\\]*)*")'
_COMMENTS = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMAS = re.compile(_STRING + r"|,(?=\s*[}\]])", re.DOTALL)
_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


class _Object(NamedTuple):
    opening: int
    members: list[_Member]
    closing: int

    def get(self, key: str) -> _Member | None:
        # Of two members with one key, every reader keeps the last.
        return next((member for member in reversed(self.members) if member.key == key), None)


def parse(text: str) -> dict[str, Any]:
    plain = _plain(text)
    try:
        document = json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"bad JSON at line {error.lineno}, column {error.colno} ({error.msg})") from error
    if not isinstance(document, dict):
        raise ValueError("it must hold a JSON object")
    return document


def update(text: str, path: Sequence[str], values: dict[str, object]) -> str:
    """Set members of the object at `path`, which is made if need be."""
    if not _plain(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    for depth, key in enumerate(path):
        if _object_at(text, path[:depth]).get(key) is None:
            text = _set(text, path[:depth], key, {})
    for key, value in values.items():
        member = _object_at(text, path).get(key)
        if isinstance(value, dict) and member and text[member.value] == "{":  # it may hold comments
            text = update(text, (*path, key), value)
        else:
            text = _set(text, path, key, value)
    return text


def delete(text: str, path: Sequence[str]) -> str:
    """Take out the member at `path`, and keep the comments around it."""
    while member := (parent := _object_at(text, path[:-1])).get(path[-1]):
        code = _blank(_COMMENTS, text)
        start, end = member.start, member.end
        comma = code.find(",", end, _next_token(code, end))
        if comma < 0:
            comma = code.rfind(",", len(code[:start].rstrip()) - 1, start)
        before, after = text[:start], text[end:]
        if comma >= end:
            after = text[end:comma] + text[comma + 1 :]
        elif comma >= 0:
            before = text[:comma] + text[comma + 1 : start]
        if not (before[parent.opening + 1 :] + after).partition("}")[0].strip():
            before, after = before.rstrip(), after.lstrip()
        elif re.match(r"[ \t]*[\r\n]", after):
            before = before.rstrip(" \t").removesuffix("\n").removesuffix("\r")
        text = before + after
    return text


def _set(text: str, path: Sequence[str], key: str, value: object) -> str:
    parent = _object_at(text, path)
    encoded = json.dumps(value, ensure_ascii=False)
    if member := parent.get(key):
        return text[: member.value] + encoded + text[member.end :]

    # Going in after the last comment leaves each comment with the member that it describes.
    place = len(text[: parent.closing].rstrip())
    before, addition, after = text[:place], f"{json.dumps(key)}: {encoded}", text[place:]
    if not parent.members:
        outer = _indent_at(text, parent.opening)
        step = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        if "\n" not in text[place : parent.closing]:
            after = f"\n{outer}{text[parent.closing :]}"
        return f"{before}\n{outer}{step[0] if step else '  '}{addition}{after}"

    last = parent.members[-1]
    if "," in _blank(_COMMENTS, text[last.end : place]):
        addition += ","
    else:
        before = f"{text[: last.end]},{text[last.end : place]}"
    on_one_line = not re.search(r"[\r\n]", text[parent.opening : parent.closing])
    return before + ("" if on_one_line else "\n" + _indent_at(text, last.start)) + addition + after


def _object_at(text: str, path: Sequence[str]) -> _Object:
    plain = _plain(text)
    found = _read_object(plain, _next_token(plain, 0))
    for key in path:
        member = found.get(key)
        if member is None:
            raise KeyError(key)
        found = _read_object(plain, member.value)
    return found


def _read_object(plain: str, opening: int) -> _Object:
    members = []
    start = _next_token(plain, opening + 1)
    while plain[start] != "}":
        key, end = _DECODER.raw_decode(plain, start)
        value = _next_token(plain, end)
        _, end = _DECODER.raw_decode(plain, value)
        members.append(_Member(key, start, value, end))
        start = _next_token(plain, end)
    return _Object(opening, members, start)


def _next_token(code: str, start: int) -> int:
    token = _TOKEN.search(code, start)
    return token.start() if token else len(code)


def _indent_at(text: str, index: int) -> str:
    line = text[text.rfind("\n", 0, index) + 1 : index]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _plain(text: str) -> str:
    return _blank(_TRAILING_COMMAS, _blank(_COMMENTS, text))


def _blank(extras: re.Pattern[str], text: str) -> str:
    return extras.sub(lambda match: match[1] or re.sub(r".", " ", match[0]), text)
