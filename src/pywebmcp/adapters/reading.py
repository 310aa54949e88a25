"""YAML as plain data, with the line of each value.

Only JSON's spellings are booleans and numbers, so `no`, `on`, `007` and `12:30` stay text.
"""

from __future__ import annotations

import json
import math
import re
from pathlib import Path
from typing import Any

import yaml

from pywebmcp.core.errors import ConfigError

Location = tuple[str | int, ...]

MAX_CHARS = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 40

_WORDS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.[0-9]+")


class Mistake(Exception):
    def __init__(self, where: Location, problem: str) -> None:
        super().__init__(problem)
        self.where = where


class _Decimal(float):
    """Remembers its spelling, since `1.10` may be meant as text."""

    text: str


def as_text(value: object) -> object:
    if isinstance(value, _Decimal):
        return value.text
    return json.dumps(value) if isinstance(value, int | float) and math.isfinite(value) else value


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARS + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise ConfigError(f"{path} is not UTF-8. Save it again with that encoding.") from error
    if len(text) > MAX_CHARS:
        raise ConfigError(f"{path} is past the limit of {MAX_CHARS:,} characters. Is it the right file?")
    return text


class _Loader(yaml.BaseLoader):
    """Stops at the limit, since parsing the rest of such a file takes many seconds."""

    values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.values += index is not None  # a key has no index
        if self.values > MAX_VALUES:
            raise Mistake((), f"the file is past the limit of {MAX_VALUES:,} values")
        return super().compose_node(parent, index)


class Source:
    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        self._chars = 0
        self._lines: dict[Location, int] = {(): 1}
        # Text that was copied from a web page has no-break spaces for its indentation and after its keys.
        lines = [line.replace("\xa0", " ").rstrip(" \t") for line in text.split("\n")]
        try:
            loader = _Loader("\n".join(lines))
            root = loader.get_single_node()
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            begun = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
            advice = "Indent with spaces, and put straight quotes around text that has : # * [ or {"
            raise self._error(mark.line + 1 if mark else 1, f"{error.problem}{begun}. {advice}") from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise self._error(line, "there is a control character. Save the file as UTF-8 text") from None
        except Mistake as mistake:
            raise self._error(loader.line + 1, str(mistake)) from None
        except (ValueError, OverflowError):
            problem = "a number in an escape or a directive is out of range. Put \\ in single quotes"
            raise self._error(loader.line + 1, problem) from None
        except RecursionError:
            raise self._error(1, f"it nests deeper than {MAX_DEPTH} levels") from None
        self.data: Any = self._plain(root, ()) if root else None

    def line(self, where: Location) -> int:
        while where not in self._lines:
            where = where[:-1]
        return self._lines[where]

    def _error(self, line: int, problem: str) -> ConfigError:
        return ConfigError(f"{self._path}, line {line}: {problem}.")

    def _plain(self, node: yaml.Node, where: Location) -> Any:
        line = self._lines.setdefault(where, node.start_mark.line + 1)
        if len(where) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            limit = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels, aliases written out"
            raise self._error(line, f"the file is past the limit of {limit}")
        if not node.tag.endswith((":str", ":seq", ":map")):
            raise self._error(line, "YAML tags are not read. Put quotes around text that begins with !")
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
