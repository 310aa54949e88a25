"""The daemon's files and messages. Every command loads this module, so keep its imports light.

Each message is a line of JSON. The state file holds two secrets. The command sends the first (`knock`) and
the daemon replies with the second (`answer`), so each knows that the other can read that file. Then come a
request, whose method is under the key `job`, any warnings and questions, and one reply. These three keys
and the `close` request must stay as they are, because older releases use them too.
"""

from __future__ import annotations

import json
import os
import stat
import sys
from typing import Any

import pywebmcp
from pywebmcp.core.errors import ConfigError

Json = dict[str, Any]


def encode(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def installation() -> str:
    """Changes when the package is installed anew. Reading its version would cost more than a call."""
    return f"{os.path.realpath(pywebmcp.__file__)} {os.stat(pywebmcp.__file__).st_mtime_ns}"


def _private_folder() -> str:
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
        folder = os.path.join(local, "pywebmcp", "run")
        os.makedirs(folder, 0o700, exist_ok=True)
        return folder
    # Not TMPDIR: agents' shells set their own, and a socket's path holds about 100 bytes.
    folder = os.path.abspath(f"{os.environ.get('XDG_RUNTIME_DIR') or '/tmp'}/pywebmcp-{os.getuid()}")
    advice = "set XDG_RUNTIME_DIR to a folder of yours with a short path."
    if len(os.fsencode(folder)) > 88:
        raise ConfigError(f"{folder} is too long a path for a socket: {advice}")
    try:
        if not os.path.lexists(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        found = os.lstat(folder)
    except OSError as error:
        raise ConfigError(f"{folder} cannot be used ({error.strerror}): {advice}") from error
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise ConfigError(f"{folder} is not a folder that only you can use. Remove it, or {advice}")
    return folder


class DaemonFiles:
    """The files of one named daemon. Its state file says where it listens, or why it `ended`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = _private_folder()

    def file(self, kind: str) -> str:
        return os.path.join(self.folder, f"{self.name}.{kind}")

    def command(self, words: str) -> str:
        """A command for this browser, as advice quotes it."""
        return f"`webmcp {words}`" if self.name == "default" else f"`webmcp {words} --name {self.name}`"

    def read_state(self) -> Json:
        try:
            with open(self.file("json"), "rb") as file:
                state: Json = json.load(file)
        except (FileNotFoundError, ValueError):
            return {}
        return state

    def write_state(self, **state: object) -> None:
        with open(os.open(self.file("new"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(encode({"version": 1} | state))
        os.replace(self.file("new"), self.file("json"))
