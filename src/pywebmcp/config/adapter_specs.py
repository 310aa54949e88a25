"""The values of `--adapter`: `PATH`, `NAME`, `PATH=URL` and `NAME=URL`. Nothing here loads an adapter."""

from __future__ import annotations

import os
import re
from pathlib import Path


def user_folder() -> Path:
    import platformdirs

    return platformdirs.user_config_path("pywebmcp", appauthor=False) / "adapters"


def split_spec(spec: str) -> tuple[str, str | None]:
    """The path or name, and the URL after `=` if there is one."""
    match = re.fullmatch(r"(.+?)\s*=\s*(\w+://.*)", spec.strip())
    return (match[1], match[2]) if match else (spec.strip(), None)


def is_path(name: str) -> bool:
    """A bare name is never looked for in the current folder."""
    return bool(re.search(r"[/\\]|^\.+$|\.(ya?ml|js|json)$", name, re.IGNORECASE))


def anchored(spec: str, folder: str | os.PathLike[str] = ".") -> str:
    name, url = split_spec(spec)
    name = os.path.abspath(os.path.join(folder, os.path.expanduser(name))) if is_path(name) else name
    return f"{name}={url}" if url else name
