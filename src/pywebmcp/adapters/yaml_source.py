"""YAML as plain data, with the line of each value.

Only JSON's spellings are booleans and numbers, so `no`, `on`, `007` and `12:30` stay text.
Where YAML would drop or split what looks like one value, as in `form #go` and `{a: 1,000}`, that is an error.
"""

from __future__ import annotations

import json
import math
import re
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from pywebmcp.config.source import MAX_CHARS, KeyPath, Mistake, error_at

MAX_VALUES = 100_000
MAX_DEPTH = 40
JSON_TAG = "\0json"
"""A value with the tag `!json` becomes this text and its JSON. `js/adapter/template.js` fills it in."""

_WORDS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.[0-9]+")

_COMMENT = re.compile(r"( +)#(.*)")
_THOUSANDS = re.compile(r"(?<![0-9])[1-9][0-9]{0,2},([0-9]{3})(?![0-9])")
_DATA_KEYS = {"json", "form", "query", "headers", "input", "fields"}
_ONE_WORD_KEYS = {"as", "attribute", "format", "if", "method", "name", "role", "script", "type", "url"}
_PROSE_KEYS = {"contains", "label", "text", "value"}


class _Decimal(float):
    """A float that remembers its spelling, since `1.10` may be meant as text."""

    text: str


def as_text(value: object) -> object:
    if isinstance(value, _Decimal):
        return value.text
    return json.dumps(value) if isinstance(value, int | float) and math.isfinite(value) else value


class _Misread(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(problem)
        self.line = node.end_mark.line + 1


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class _Loader(yaml.BaseLoader):
    """A parser that refuses misread values. It stops at `MAX_VALUES`, since the rest takes seconds."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.values = 0
        self._text = text
        self._keys: list[str] = []

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.values += index is not None  # a key has no index
        if self.values > MAX_VALUES:
            raise Mistake((), f"the file is past the limit of {MAX_VALUES:,} values")
        self._keys.append(index.value if isinstance(index, yaml.ScalarNode) else "")
        alias = self.check_event(yaml.AliasEvent)
        node: yaml.Node = super().compose_node(parent, index)
        if alias:
            pass  # it was checked at its anchor
        elif isinstance(node, yaml.ScalarNode) and not node.style:
            self._check_comment(node)
        elif isinstance(node, yaml.MappingNode) and node.flow_style:
            self._check_pairs(node)
        elif isinstance(node, yaml.SequenceNode) and node.flow_style and self._keys[-1] != "accept":
            self._check_numbers(node)
        self._keys.pop()
        return node

    def _between(self, first: yaml.Node, second: yaml.Node) -> str:
        return self._text[first.end_mark.index : second.start_mark.index]

    def _check_comment(self, node: yaml.ScalarNode) -> None:
        """`form #go` may be one value. `form # go`, `form  #the first one` and `5 #seconds` are not."""
        if not (comment := _COMMENT.match(self._text, node.end_mark.index)):
            return
        gap, rest, key = comment[1], comment[2].split(" # ")[0].rstrip(), self._keys[-1]
        is_data = not _DATA_KEYS.isdisjoint(self._keys[2:-1])
        is_prose = is_data or key in _PROSE_KEYS
        if rest[:1] in ("", " ", "\t", "#"):
            lost = is_prose and gap == " " and rest.strip().isdecimal()
        elif not node.value:
            lost = True
        elif isinstance(_scalar(node.value), str):
            lost = (gap == " " or " " not in rest) and (is_data or key not in _ONE_WORD_KEYS)
        else:
            lost = is_prose and rest[0].isdecimal()
        if lost:
            whole = "" if self.flow_level else f": {_quoted(f'{node.value} #{rest}'.strip())}"
            raise _Misread(
                node,
                f"YAML drops {'#' + rest!r} as a comment. If it is part of the value, put quotes around "
                f"the value{whole}. If it is a comment, put two spaces before # and one after it",
            )

    def _check_pairs(self, node: yaml.MappingNode) -> None:
        """In `{css: a, b}`, YAML reads `b` as a key with no value."""
        before = None
        for key, value in node.value:
            empty = isinstance(value, yaml.ScalarNode) and not (value.value or value.style)
            if empty and isinstance(key, yaml.ScalarNode) and ":" not in self._between(key, value):
                if self._text[node.start_mark.index - 1] == "{":
                    return  # `{{name}}` has its own error
                if not isinstance(before, yaml.ScalarNode) or before.style:
                    raise _Misread(key, f"{key.value!r} has no value. Write `key: value`, with the space")
                whole = before.value + self._between(before, key) + key.value
                number = ", or write the number with no comma" if re.search(r"\d,\d", whole) else ""
                raise _Misread(
                    key,
                    f"inside {{ }} a comma ends the value, so {key.value!r} became a key. "
                    f"Put quotes around the whole value, as in {_quoted(whole)}{number}",
                )
            before = value

    def _check_numbers(self, node: yaml.SequenceNode) -> None:
        """`[1,000]` and `[1,500, 2,500]` hold split numbers. `[100,200]` does not."""
        pairs = [(first, self._between(first, second), second) for first, second in pairwise(node.value)]
        spaced = any(gap != "," for _, gap, _ in pairs)
        for first, gap, second in pairs:
            if gap != "," or not all(isinstance(n, yaml.ScalarNode) and not n.style for n in (first, second)):
                continue
            found = _THOUSANDS.search(whole := f"{first.value},{second.value}")
            if found and (spaced or found[1].startswith("0")):
                raise _Misread(
                    second,
                    f"inside [ ] a comma ends the value, so {whole} became two. Write one number with no "
                    "comma, put quotes around text, or put a space after the comma",
                )


class YamlSource:
    """A YAML file's data, and the line of each value."""

    def __init__(self, text: str, path: Path) -> None:
        self._error = partial(error_at, path)
        self._chars = 0
        self._lines: dict[KeyPath, int] = {(): 1}
        # Text that was copied from a web page has no-break spaces for its indentation and after its keys.
        lines = [line.replace("\xa0", " ").rstrip(" \t") for line in text.split("\n")]
        try:
            loader = _Loader("\n".join(lines))
            root = loader.get_single_node()
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            begun = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
            advice = "Indent with spaces, and put straight quotes around text that has : # * [ or {"
            if mark and mark.line < len(lines) and lines[mark.line].startswith("```"):
                advice = "Remove the lines of ``` that Markdown puts around code"
            raise self._error(mark.line + 1 if mark else 1, f"{error.problem}{begun}. {advice}") from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise self._error(line, "there is a control character. Save the file as UTF-8 text") from None
        except _Misread as misread:
            raise self._error(misread.line, misread) from None
        except Mistake as mistake:
            raise self._error(loader.line + 1, mistake) from None
        except (ValueError, OverflowError):
            problem = "a number in an escape or a directive is out of range. Put \\ in single quotes"
            raise self._error(loader.line + 1, problem) from None
        except RecursionError:
            raise self._error(1, f"it nests deeper than {MAX_DEPTH} levels") from None
        self.data: Any = self._plain(root, ()) if root else None

    def line(self, where: KeyPath) -> int:
        while where not in self._lines:
            where = where[:-1]
        return self._lines[where]

    def _plain(self, node: yaml.Node, where: KeyPath) -> Any:
        line = self._lines.setdefault(where, node.start_mark.line + 1)
        if len(where) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            limit = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels, aliases written out"
            raise self._error(line, f"the file is past the limit of {limit}")
        if not (node.tag == "!json" or node.tag.endswith((":str", ":seq", ":map"))):
            problem = "YAML tags are not read, except !json. Put quotes around text that begins with !"
            raise self._error(line, problem)
        if node.tag != "!json":
            return self._content(node, where, line)
        if "steps" not in where[2:3]:
            raise self._error(line, "!json goes in a step. Put quotes around text that begins with !")
        return JSON_TAG + json.dumps(self._content(node, where, line))

    def _content(self, node: yaml.Node, where: KeyPath, line: int) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(each, (*where, index)) for index, each in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            self._chars += len(node.value)
            if self._chars > MAX_CHARS:
                limit = f"{MAX_CHARS:,} characters, aliases written out"
                raise self._error(line, f"the file is past the limit of {limit}")
            return node.value if node.style else _scalar(node.value)
        mapping = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(line, "a key must be text. A parameter is written $name, with no braces")
            if key.value == "<<" and not key.style:
                raise self._error(line, "`<<` does not merge here. Write the keys out, or use an alias alone")
            if key.value in mapping:
                first = self._lines[*where, key.value]
                raise self._error(line, f"{key.value!r} is already on line {first}. Remove one")
            self._lines[*where, key.value] = line
            mapping[key.value] = self._plain(value, (*where, key.value))
        return mapping


def _scalar(text: str) -> Any:
    if text in ("", "null"):
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        number = _Decimal(text)
        number.text = text
        return number
    return _WORDS.get(text, text)
