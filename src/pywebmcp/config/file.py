"""The reader of the configuration file. Every mistake is an error with its line."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pywebmcp.config.adapter_specs import anchored
from pywebmcp.config.source import KeyPath, Mistake, error_at, read_text
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import OriginPattern
from pywebmcp.core.policy import STRICTEST_FIRST, Policy, Rule

VERSION = 1
MAX_TIMEOUT = 1e7
KEYS: dict[str, type] = {
    "headless": bool,
    "browser": str,
    "connect": str,
    "headers": list,
    "profile": str,
    "isolated": bool,
    "storage_state": str,
    "timeout": float,
    "debugging": bool,
    "native": bool,
    "log": str,
    "downloads": str,
    "json": bool,
    "approval_window": bool,
    "adapter": list,
}

# `tomllib` takes time and memory by the square of a dotted key's length.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")
_WANTED = {bool: "true or false", str: "text in quotes", float: "a number", list: "a list"}


def read_config(path: Path) -> tuple[dict[str, Any], Policy]:
    import tomllib

    text = read_text(path)
    if _LONG_KEY.search(text):
        raise ConfigError(f"{path} has a name of more than 100 dotted parts. Is it the right file?")
    try:
        values, policy = _interpret(tomllib.loads(text), path.parent)
    except (ValueError, RecursionError) as error:
        advice = "Fix that line. Text needs straight quotes, and a Windows path single ones."
        raise ConfigError(f"{path} is not valid TOML: {error}. {advice}") from error
    except Mistake as mistake:
        raise error_at(path, _line_of(mistake.where, text), mistake) from None
    for key in values.keys() & {"log", "downloads", "storage_state"}:
        values[key] = path.parent / os.path.expanduser(values[key])
    if "adapter" in values:
        values["adapter"] = [anchored(str(spec), path.parent) for spec in values["adapter"]]
    return values, policy


def _interpret(table: dict[str, Any], folder: Path) -> tuple[dict[str, Any], Policy]:
    if (version := _typed({"version": VERSION} | table, "version", float)) != VERSION:
        raise Mistake(
            ("version",), f"this release reads version {VERSION}, not {version!r}. Upgrade pywebmcp"
        )
    _check_keys(table, [*KEYS, "version", "origins", "trusted", "upload_folders", "rule"])
    values = {key: _typed(table, key, kind) for key, kind in KEYS.items() if key in table}
    if not 0 < values.get("timeout", 1) < MAX_TIMEOUT:
        raise Mistake(("timeout",), "timeout must be a number of seconds above 0")
    rules = table.get("rule", [])
    if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
        raise Mistake(("rule",), "start each rule with [[rule]], in double brackets")
    policy = Policy(
        rules=tuple(_rule(rule, ("rule", index)) for index, rule in enumerate(rules)),
        origins=_patterns(table, "origins") if "origins" in table else None,
        trusted=_patterns(table, "trusted") if "trusted" in table else (),
        upload_folders=_folders(table, "upload_folders", folder) if "upload_folders" in table else (),
    )
    return values, policy


def _folders(table: dict[str, Any], key: str, base: Path) -> tuple[Path, ...]:
    names = _typed(table, key, list)
    if not all(isinstance(name, str) and name.strip() and "\0" not in name for name in names):
        raise Mistake((key,), f'{key} is a list of folders in quotes, such as ["~/Uploads"]')
    return tuple(Path(os.path.realpath(base / os.path.expanduser(name.strip()))) for name in names)


def _check_keys(table: dict[str, Any], known: Collection[str], within: KeyPath = ()) -> None:
    for key in table:
        if key not in known:
            if within and key in (*KEYS, "origins", "trusted", "upload_folders"):
                advice = "Move it above the first [[rule]]"
            elif close := get_close_matches(key.lower(), known, 1):
                advice = f"Did you mean {close[0]!r}? The keys are {', '.join(known)}"
            else:
                advice = f"The keys are {', '.join(known)}"
            raise Mistake((*within, key), f"unknown key {key!r}. {advice}")


def _typed(table: dict[str, Any], key: str, kind: type, within: KeyPath = ()) -> Any:
    value = table[key]
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise Mistake((*within, key), f"{key} must be {_WANTED[kind]}")
    if isinstance(value, str) and not value.strip():
        raise Mistake((*within, key), f"{key} is empty. Give it a value, or remove the line")
    return value.strip() if isinstance(value, str) else value


def _pattern(text: object, key: str, within: KeyPath = ()) -> OriginPattern:
    try:
        return OriginPattern.parse(str(text))
    except ValueError as error:
        raise Mistake((*within, key), str(error)) from None


def _patterns(table: dict[str, Any], key: str) -> tuple[OriginPattern, ...]:
    return tuple(_pattern(text, key) for text in _typed(table, key, list))


def _rule(table: dict[str, Any], within: KeyPath) -> Rule:
    _check_keys(table, ("action", "origin", "tool"), within)
    for key in ("action", "origin"):
        if key not in table:
            raise Mistake((*within, key), f"this rule has no {key}. Add one")
    action, origin, tool = (
        _typed({"tool": "*"} | table, key, str, within) for key in ("action", "origin", "tool")
    )
    if action not in STRICTEST_FIRST:
        raise Mistake((*within, "action"), f'action is {action!r}, and must be "allow", "ask" or "deny"')
    if not re.fullmatch(r"[A-Za-z0-9_.*-]+", tool):
        raise Mistake(
            (*within, "tool"), f"no tool can be called {tool!r}. Give one name, with * as a wildcard"
        )
    return Rule(action, _pattern(origin, "origin", within), tool)


def _line_of(where: KeyPath, text: str) -> int:
    """The line of a key. `tomllib` keeps no positions, so it is looked for in the text of its rule."""
    start, end = 0, len(text)
    headers = [match.start() for match in re.finditer(r"(?m)^[ \t]*\[\[[ \t]*rule[ \t]*\]\]", text)]
    if len(where) > 1 and (rule := int(where[1])) < len(headers):
        start, end = [*headers, end][rule : rule + 2]
    key = re.compile(rf"""(?m)(?:^|[{{,])[ \t\[]*["']?{re.escape(str(where[-1]))}["']?[ \t]*[=.\]]""")
    found = key.search(text, start, end)
    return text.count("\n", 0, found.start() if found else start) + 1
