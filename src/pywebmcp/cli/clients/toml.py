"""Editing TOML and keeping its layout.

tomlkit counts the comments above a table as part of the table before it, so it would move or drop them
with that one. Whole tables are therefore added and removed as text.
"""

from __future__ import annotations

import io
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"bad TOML: {error}") from error


def update(text: str, path: tuple[str, str], values: dict[str, object]) -> str:
    """Set keys of the table at `path`, which is made if need be."""
    group, name = path
    document: Any = tomlkit.parse(text)
    tables = document.get(group, {})
    if name in tables:
        tables[name].update(values)
    elif isinstance(tables, InlineTable):
        tables[name] = values
    else:
        table = tomlkit.dumps({group: {name: {key: _item(value) for key, value in values.items()}}})
        return text.removesuffix("\n") + "\n\n" + table if text else table
    return tomlkit.dumps(document)


def delete(text: str, path: tuple[str, str]) -> str:
    """Take out the table at `path` with its sub-tables, and keep the comments around them."""
    kept: list[str] = []
    inside = False
    for statement in _statements(text):
        code = statement.strip()
        if code.startswith("["):
            inside = _holds(code, path)
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or not code or code.startswith("#"):
            kept.append(statement)
    text = "".join(kept)
    if not _holds(text, path):
        return text
    # It has no header of its own: it is an inline table or dotted keys.
    document: Any = tomlkit.parse(text)
    del document[path[0]][path[1]]
    return tomlkit.dumps(document)


def _item(value: Any) -> object:
    too_long = isinstance(value, list) and len(str(value)) > 100
    return tomlkit.item(value).multiline(True) if too_long else value


def _holds(text: str, path: Sequence[str]) -> bool:
    return path[1] in parse(text).get(path[0], {})


def _statements(text: str) -> Iterator[str]:
    """The text line by line, but with a value that spans lines in one piece."""
    statement = ""
    for line in io.StringIO(text):
        statement += line
        try:
            tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue
        yield statement
        statement = ""
