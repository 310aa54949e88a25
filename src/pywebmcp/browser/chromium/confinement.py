"""Browsers from a snap or a Flatpak, which may use only some of the user's folders.

Each has a `/tmp` of its own. A snap may not use the hidden folders of the home folder, and a Flatpak sees
only what its permissions list.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_MAX_LINKS = 8
_MAX_SCRIPT = 65536
_FLATPAK_TIMEOUT = 10
_SNAP = r"(?:\S*/snap/bin/|(?:\S*/)?snap run )([\w-]+)"
_FLATPAK = r"((?:\S*/)?flatpak) run (?:-\S+ )*'?([\w-]+(?:\.[\w-]+){2,})"
_COMMAND = r"(?m)^[ \t]*(?:exec )?"


@dataclass(frozen=True, slots=True)
class Snap:
    name: str

    @property
    def folder(self) -> Path:
        """Ours, in the folder that the browser can always use."""
        return Path.home() / "snap" / self.name / "common" / "pywebmcp"

    def can_write(self, path: Path) -> bool:
        path, home = path.resolve(), Path.home().resolve()
        return home in path.parents and not re.match(r"\.|snap/", str(path.relative_to(home)))


@dataclass(frozen=True, slots=True)
class Flatpak:
    program: str
    app: str

    @property
    def folder(self) -> Path:
        """Ours, in the folder that the browser can always use."""
        return Path.home() / ".var" / "app" / self.app / "data" / "pywebmcp"

    def can_write(self, path: Path) -> bool:
        command = [self.program, "info", f"--file-access={path}", self.app]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_FLATPAK_TIMEOUT, check=False
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
        return done.stdout.strip() == b"read-write"


def confinement_of(executable: str | None) -> Snap | Flatpak | None:
    """Looks behind links, and into scripts such as Ubuntu's `chromium-browser` and Flatpak's exports."""
    if executable is None or sys.platform != "linux":
        return None
    path = executable
    for _ in range(_MAX_LINKS):  # one at a time, since a snap's command is itself a link to `snap`
        if snap := re.search(r"/snap/bin/([\w-]+)[^/]*$", path):
            return Snap(snap[1])
        if not os.path.islink(path):
            break
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    script = _script(executable)
    if snap := re.search(_COMMAND + _SNAP, script):
        return Snap(snap[1])
    if flatpak := re.search(_COMMAND + _FLATPAK, script):
        return Flatpak(flatpak[1], flatpak[2])
    return None


def _script(executable: str) -> str:
    with suppress(OSError), open(executable, "rb") as file:
        if file.read(2) == b"#!":
            return os.fsdecode(file.read(_MAX_SCRIPT))
    return ""
