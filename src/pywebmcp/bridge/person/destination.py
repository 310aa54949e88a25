"""Checking the file for a tool before the person does the task."""

from __future__ import annotations

import os
from pathlib import Path

from pywebmcp.adapters.loader import load_adapter
from pywebmcp.adapters.saving import file
from pywebmcp.core.errors import ConfigError


def tools_in(path: Path, origin: str) -> list[str]:
    """The tools that the file has. Raises `ConfigError` if no tool for that site can be added to it."""
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    is_right_kind = os.path.isfile(path) if nearest == path else os.path.isdir(nearest)
    folder = path.resolve().parent if nearest == path else nearest
    if not (is_right_kind and os.access(nearest, os.W_OK) and os.access(folder, os.W_OK | os.X_OK)):
        raise ConfigError(f"{path} cannot be written. Name a file in a folder that you can write to.")
    trial = {"description": "A trial.", "steps": [{"navigate": "/"}]}
    file.merged(origin, f"trial_{os.urandom(4).hex()}", trial, path)
    return list(load_adapter(path).file.tools) if path.exists() else []
