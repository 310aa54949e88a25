"""Profile folders: throwaway ones, and lasting ones in which a sign-in holds."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pywebmcp.core.errors import ConfigError

# These have no command-line flag. They are only a new profile's start: the person may change them.
_PREFERENCES = {
    "credentials_enable_service": False,
    "net": {"network_prediction_options": 2},  # never load ahead, which would get past `origins`
    "profile": {"password_manager_leak_detection": False},  # it sends a hash of each password used
}


@dataclass(frozen=True, slots=True)
class Profile:
    folder: Path
    throwaway: bool
    release: Callable[[], None] = lambda: None
    notice: str | None = None


def check_profile_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ConfigError(
            f"{name!r} is not a profile name. Chrome does not let a program drive your everyday profile "
            "folder. Name a dedicated profile, such as `--profile work`, and sign in there once."
        )


def claim_profile(name: str | None) -> Profile:
    """The lasting profile of that name if it is free, and otherwise a throwaway one."""
    if name is None:
        return _throwaway()
    import filelock
    import platformdirs

    folder = platformdirs.user_data_path("pywebmcp", appauthor=False) / "profiles" / name
    lock = filelock.FileLock(folder / "pywebmcp.lock", blocking=False, thread_local=False, mode=0o600)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        return _throwaway(
            f"The profile {name!r} is in use, so this browser has a throwaway one and is signed out."
        )
    except OSError as error:
        raise ConfigError(
            f"The profile {folder} cannot be used: {error.strerror}. Try --isolated."
        ) from error
    return Profile(_prepared(folder), throwaway=False, release=lock.release)


def _throwaway(notice: str | None = None) -> Profile:
    return Profile(_prepared(Path(tempfile.mkdtemp(prefix="webmcp-"))), throwaway=True, notice=notice)


def _prepared(folder: Path) -> Path:
    file = folder / "Default" / "Preferences"
    if not file.exists():
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.write_text(json.dumps(_PREFERENCES), encoding="utf-8")
    return folder
