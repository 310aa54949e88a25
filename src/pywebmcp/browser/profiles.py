"""Profile folders: throwaway ones, and lasting ones in which a sign-in holds."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pywebmcp.core.errors import ConfigError


@dataclass(frozen=True, slots=True)
class Profile:
    folder: Path
    throwaway: bool
    release: Callable[[], None] = lambda: None
    notice: str | None = None


def claim_profile(name: str | None) -> Profile:
    """The lasting profile of that name if it is free, and otherwise a throwaway one."""
    if name is None:
        return _throwaway()
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ConfigError(
            f"{name!r} is not a profile name. Chrome does not let a program drive your everyday profile "
            "folder. Name a dedicated profile, such as `--profile work`, and sign in there once."
        )
    import filelock
    import platformdirs

    folder = platformdirs.user_data_path("pywebmcp", appauthor=False) / "profiles" / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / "pywebmcp.lock", blocking=False, thread_local=False, mode=0o600)
    try:
        lock.acquire()
    except filelock.Timeout:
        return _throwaway(
            f"The profile {name!r} is in use, so this browser has a throwaway one and is signed out."
        )
    return Profile(folder, throwaway=False, release=lock.release)


def _throwaway(notice: str | None = None) -> Profile:
    return Profile(Path(tempfile.mkdtemp(prefix="webmcp-")), throwaway=True, notice=notice)
