"""The MCP clients that `webmcp setup` knows: where each keeps its servers, and what an entry needs."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# Codex starts a server with little more than PATH and HOME. Without these the browser has no window
# and no keyring, and the server looks for its profile elsewhere than the command line does.
_DESKTOP_VARIABLES = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CURRENT_DESKTOP",
    "XDG_SESSION_TYPE",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
]


@dataclass(frozen=True)
class Client:
    title: str
    default_file: Callable[[], Path]
    home: Callable[[], Path]
    """The folder that holds its `skills`."""
    servers_key: str = "mcpServers"
    syntax: Literal["jsonc", "toml"] = "jsonc"
    settings: Callable[[], dict[str, object]] = dict
    """What an entry needs beside its command. Never anything that approves a tool."""
    one_list: bool = False
    """Whether `command` is a list that holds the arguments too."""
    asks: str = ""
    """Where it shows a server's question to the person. Empty if it never does."""
    unattended: str = ""
    """The command that runs it with nobody to ask, if it asks otherwise."""


def _folder(variable: str, default: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _vscode_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("Code", appauthor=False, roaming=True) / "User" / "mcp.json"


def _opencode_folder() -> Path:
    return _folder("XDG_CONFIG_HOME", ".config") / "opencode"


def _opencode_file() -> Path:
    """It reads both files, and the one with comments wins."""
    commented = _opencode_folder() / "opencode.jsonc"
    return commented if commented.exists() else commented.with_suffix(".json")


def _gemini_settings() -> dict[str, object]:
    # Gemini CLI passes on a variable with AUTH in its name only if the entry names it. The path changes at
    # each login, so Gemini fills it in. An empty value would hide X's own default file.
    return {"env": {"XAUTHORITY": "${XAUTHORITY:-$HOME/.Xauthority}"}}


def _stdio() -> dict[str, object]:
    return {"type": "stdio"}


def _codex_settings() -> dict[str, object]:
    from pywebmcp.bridge.settings import Options

    ours = [f"WEBMCP_{option.upper()}" for option in Options.__annotations__]
    # Unless a server is required, Codex waits a second for it and then starts without its tools.
    return {"required": True, "env_vars": [*_DESKTOP_VARIABLES, *ours]}


CLIENTS = {
    "codex": Client(
        "Codex",
        lambda: _folder("CODEX_HOME", ".codex") / "config.toml",
        lambda: Path.home() / ".agents",
        servers_key="mcp_servers",
        syntax="toml",
        settings=_codex_settings,
        asks="in its interactive mode",
        unattended="codex exec",
    ),
    "claude": Client(
        "Claude Code",
        lambda: _folder("CLAUDE_CONFIG_DIR") / ".claude.json",
        lambda: _folder("CLAUDE_CONFIG_DIR", ".claude"),
        settings=_stdio,
        asks="in its interactive mode",
        unattended="claude -p",
    ),
    "cursor": Client(
        "Cursor",
        lambda: Path.home() / ".cursor" / "mcp.json",
        lambda: Path.home() / ".cursor",
        settings=_stdio,
        asks="in its chat",
    ),
    "vscode": Client(
        "VS Code",
        _vscode_file,
        lambda: Path.home() / ".copilot",
        servers_key="servers",
        settings=_stdio,
        asks="in its chat",
    ),
    "gemini": Client(
        "Gemini CLI",
        lambda: _folder("GEMINI_CLI_HOME") / ".gemini" / "settings.json",
        lambda: _folder("GEMINI_CLI_HOME") / ".gemini",
        settings=_gemini_settings,
    ),
    "opencode": Client(
        "opencode",
        _opencode_file,
        _opencode_folder,
        servers_key="mcp",
        settings=lambda: {"type": "local"},
        one_list=True,
    ),
}
