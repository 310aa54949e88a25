"""Reading the configuration file. Every mistake is an error with its line."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pywebmcp.config.adapter_specs import anchored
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
    "timeout": float,
    "debugging": bool,
    "native": bool,
    "log": str,
    "downloads": str,
    "json": bool,
    "adapter": list,
}

_MAX_CHARS = 1_000_000
# `tomllib` takes time and memory by the square of a dotted key's length.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")
_WANTED = {bool: "true or false", str: "text in quotes", float: "a number", list: "a list"}


class _Mistake(Exception):
    def __init__(self, key: str, problem: str, rule: int | None = None) -> None:
        super().__init__(problem)
        self.key = key
        self.rule = rule


def read_config(path: Path) -> tuple[dict[str, Any], Policy]:
    import tomllib

    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARS + 1)
        if len(text) > _MAX_CHARS:
            raise ConfigError(f"{path} is past the limit of {_MAX_CHARS:,} characters. Is it the right file?")
        if _LONG_KEY.search(text):
            raise ConfigError(f"{path} has a name of more than 100 dotted parts. Is it the right file?")
        values, policy = _interpret(tomllib.loads(text))
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise ConfigError(f"{path} is not UTF-8. Save it again with that encoding.") from error
    except (ValueError, RecursionError) as error:
        advice = "Fix that line. Text needs straight quotes, and a Windows path single ones."
        raise ConfigError(f"{path} is not valid TOML: {error}. {advice}") from error
    except _Mistake as mistake:
        raise ConfigError(f"{path}, line {_line_of(mistake, text)}: {mistake}.") from None
    for key in values.keys() & {"log", "downloads"}:
        values[key] = path.parent / os.path.expanduser(values[key])
    if "adapter" in values:
        values["adapter"] = [anchored(str(spec), path.parent) for spec in values["adapter"]]
    return values, policy


def _interpret(table: dict[str, Any]) -> tuple[dict[str, Any], Policy]:
    if (version := _typed({"version": VERSION} | table, "version", float)) != VERSION:
        raise _Mistake("version", f"this release reads version {VERSION}, not {version!r}. Upgrade pywebmcp")
    _check_keys(table, [*KEYS, "version", "origins", "trusted", "rule"])
    values = {key: _typed(table, key, kind) for key, kind in KEYS.items() if key in table}
    if not 0 < values.get("timeout", 1) < MAX_TIMEOUT:
        raise _Mistake("timeout", "timeout must be a number of seconds above 0")
    rules = table.get("rule", [])
    if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
        raise _Mistake("rule", "start each rule with [[rule]], in double brackets")
    policy = Policy(
        rules=tuple(_rule(rule, index) for index, rule in enumerate(rules)),
        origins=_patterns(table, "origins") if "origins" in table else None,
        trusted=_patterns(table, "trusted") if "trusted" in table else (),
    )
    return values, policy


def _check_keys(table: dict[str, Any], known: Collection[str], rule: int | None = None) -> None:
    for key in table:
        if key not in known:
            if rule is not None and key in (*KEYS, "origins", "trusted"):
                advice = "Move it above the first [[rule]]"
            elif close := get_close_matches(key.lower(), known, 1):
                advice = f"Did you mean {close[0]!r}? The keys are {', '.join(known)}"
            else:
                advice = f"The keys are {', '.join(known)}"
            raise _Mistake(key, f"unknown key {key!r}. {advice}", rule)


def _typed(table: dict[str, Any], key: str, kind: type, rule: int | None = None) -> Any:
    value = table[key]
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise _Mistake(key, f"{key} must be {_WANTED[kind]}", rule)
    if isinstance(value, str) and not value.strip():
        raise _Mistake(key, f"{key} is empty. Give it a value, or remove the line", rule)
    return value.strip() if isinstance(value, str) else value


def _pattern(text: object, key: str, rule: int | None = None) -> OriginPattern:
    try:
        return OriginPattern.parse(str(text))
    except ValueError as error:
        raise _Mistake(key, str(error), rule) from None


def _patterns(table: dict[str, Any], key: str) -> tuple[OriginPattern, ...]:
    return tuple(_pattern(text, key) for text in _typed(table, key, list))


def _rule(table: dict[str, Any], index: int) -> Rule:
    _check_keys(table, ("action", "origin", "tool"), index)
    for key in ("action", "origin"):
        if key not in table:
            raise _Mistake(key, f"this rule has no {key}. Add one", index)
    action, origin, tool = (
        _typed({"tool": "*"} | table, key, str, index) for key in ("action", "origin", "tool")
    )
    if action not in STRICTEST_FIRST:
        raise _Mistake("action", f'action is {action!r}, and must be "allow", "ask" or "deny"', index)
    if not re.fullmatch(r"[A-Za-z0-9_.*-]+", tool):
        raise _Mistake("tool", f"no tool can be called {tool!r}. Give one name, with * as a wildcard", index)
    return Rule(action, _pattern(origin, "origin", index), tool)


def _line_of(mistake: _Mistake, text: str) -> int:
    """`tomllib` keeps no positions, so the key is looked for in the text, within its rule."""
    start, end = 0, len(text)
    headers = [match.start() for match in re.finditer(r"(?m)^[ \t]*\[\[[ \t]*rule[ \t]*\]\]", text)]
    if mistake.rule is not None and mistake.rule < len(headers):
        start, end = [*headers, end][mistake.rule : mistake.rule + 2]
    key = re.compile(rf"""(?m)(?:^|[{{,])[ \t\[]*["']?{re.escape(mistake.key)}["']?[ \t]*[=.\]]""")
    found = key.search(text, start, end)
    return text.count("\n", 0, found.start() if found else start) + 1
