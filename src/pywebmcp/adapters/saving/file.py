"""The file that a saved tool goes into."""

from __future__ import annotations

import codecs
import re
import textwrap
from pathlib import Path

from pywebmcp.adapters.format import VERSION
from pywebmcp.adapters.loader import Adapter, load_adapter, parse_adapter
from pywebmcp.adapters.yaml_output import comment, to_yaml, with_tool
from pywebmcp.config.adapter_specs import user_folder
from pywebmcp.config.writing import replace_file
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import origin_of
from pywebmcp.core.tools import Json

_OPENING = "These tools were saved from tasks that were done in a browser. You may edit them."


def own_file(origin: str) -> Path:
    """Where a site's tools go if no file is named."""
    return user_folder() / f"saved-{re.sub(r'[^a-z0-9.]+', '-', origin.lower())}.yaml"


def has_tool(path: Path, name: str) -> bool:
    return path.exists() and name in load_adapter(path).file.tools


def alone(origin: str, name: str, tool: Json, path: Path) -> Adapter:
    """An adapter with only this tool."""
    head = comment(_OPENING) + to_yaml({"version": VERSION, "url": f"{origin}/"})
    return parse_adapter(f"{head}tools:\n{textwrap.indent(to_yaml({name: tool}), '  ')}", path)


def merged(origin: str, name: str, tool: Json, path: Path) -> Adapter:
    """The adapter at `path` with this tool added, or in place of one of that name. Nothing is written."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise ConfigError(f"A tool is saved as YAML, so {path} must end in .yaml.")
    if not (path.exists() and path.stat().st_size):
        return alone(origin, name, tool, path)
    old = load_adapter(path)
    if origin_of(old.base or "") != origin:
        raise ConfigError(f"The url of {path} is not {origin}. Name another file for this site.")
    if path == own_file(origin) and not old.text.startswith(comment(_OPENING)):
        raise ConfigError(f"{path} was not saved from a task, so it is left alone. Rename it.")
    text = with_tool(old.text.replace("\r\n", "\n"), name, to_yaml({name: tool}))
    if text is None:
        raise ConfigError(
            f"The tools of {path} are written in braces, so none can be added. Name another file."
        )
    new = parse_adapter(text, path)
    if new.file.tools != old.file.tools | alone(origin, name, tool, path).file.tools:
        raise ConfigError(
            f"Adding a tool would change another in {path}, perhaps through an alias. Name another file."
        )
    return new


def write(adapter: Adapter) -> None:
    """The file keeps its line endings and its byte order mark."""
    path = adapter.path.resolve()
    try:
        old = path.read_bytes() if path.exists() else b""
        text = adapter.text.replace("\n", "\r\n" if b"\r\n" in old else "\n")
        replace_file(path, text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"))
    except OSError as error:
        raise ConfigError(
            f"{adapter.path} cannot be written: {error.strerror}. Name another file."
        ) from error
