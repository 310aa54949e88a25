"""Our entry in a client's list of servers: what it holds, and putting it in or taking it out."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from pywebmcp.cli.clients import Client, jsonc, toml
from pywebmcp.cli.clients.files import rewrite

NAME = "webmcp"
_SYNTAXES = {"jsonc": jsonc, "toml": toml}


def render(client: Client, serve_args: Sequence[str]) -> str:
    """A whole configuration file that holds only our entry."""
    return _with_entry(client, "", serve_args)


def write(client: Client, path: Path, serve_args: Sequence[str]) -> bool:
    """Add or refresh our entry, and say whether the file changed."""
    return rewrite(path, lambda text: _with_entry(client, text, serve_args))


def remove(client: Client, path: Path) -> bool:
    """Take our entry out, and say whether the file changed."""
    return rewrite(path, lambda text: _without_entry(client, text))


def _with_entry(client: Client, text: str, serve_args: Sequence[str]) -> str:
    current = _find(client, text) or {}
    # -P keeps the client's working folder off sys.path, where a project's mcp.py would shadow the SDK.
    args = ["-P", "-m", "pywebmcp", "serve", *(serve_args or _serve_args(current) or ())]
    wanted: dict[str, object] = (
        {"command": [sys.executable, *args]} if client.one_list else {"command": sys.executable, "args": args}
    )
    for key, ours in client.settings().items():
        theirs = current.get(key, ours)
        if isinstance(ours, list) and isinstance(theirs, list):
            theirs = theirs + [item for item in ours if item not in theirs]
        elif isinstance(ours, dict) and isinstance(theirs, dict):
            theirs = theirs | {name: value for name, value in ours.items() if name not in theirs}
        wanted[key] = theirs
    changes = {key: value for key, value in wanted.items() if current.get(key) != value}
    edited: str = _SYNTAXES[client.syntax].update(text, (client.servers_key, NAME), changes)
    return edited


def _without_entry(client: Client, text: str) -> str:
    if _find(client, text) is None:
        return text
    edited: str = _SYNTAXES[client.syntax].delete(text, (client.servers_key, NAME))
    return edited


def _find(client: Client, text: str) -> dict[str, Any] | None:
    servers = _SYNTAXES[client.syntax].parse(text).get(client.servers_key, {})
    if not isinstance(servers, dict):
        raise ValueError(f'"{client.servers_key}" must map names to servers')
    entry = servers.get(NAME)
    if NAME in servers and not (isinstance(entry, dict) and _serve_args(entry) is not None):
        raise ValueError(f'its server "{NAME}" does not run `webmcp serve`, and needs another name')
    return entry


def _serve_args(entry: dict[str, Any]) -> list[str] | None:
    """What the entry passes to `webmcp serve`, or None if it runs something else."""
    command, args = entry.get("command"), entry.get("args")
    given = [command, *args] if isinstance(args, list) else command
    words = [str(word) for word in given] if isinstance(given, list) else []
    for index, word in enumerate(words[:-1]):
        # A Windows path splits at either kind of slash.
        if PureWindowsPath(word).stem in ("webmcp", "pywebmcp") and words[index + 1] == "serve":
            return words[index + 2 :]
    return None
