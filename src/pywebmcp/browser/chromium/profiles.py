"""Profile folders: throwaway ones, and persistent ones in which a sign-in holds."""

from __future__ import annotations

import asyncio
import errno
import json
import os
import re
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from pywebmcp.browser.chromium.confinement import confinement_of
from pywebmcp.core.errors import ConfigError

_SHARED_MEMORY = "/dev/shm"
_MIN_FREE_BYTES = 2**32  # a container's has 64 MB, which the browser's cache would fill
_LAST_SESSION = 1
_UNLOCK_TIMEOUT = 7  # a little more than a browser gets to save its profile after its owner has died

# These have no command-line flag. They are only a new profile's start: the user may change them.
_PREFERENCES = {
    "credentials_enable_service": False,
    "net": {"network_prediction_options": 2},  # never load ahead, which would get past `origins`
    "profile": {"password_manager_leak_detection": False},  # it sends a hash of each password used
    "session": {"restore_on_startup": _LAST_SESSION},  # or closing the last tab drops session cookies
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


async def claim_profile(name: str | None, executable: str | None = None) -> Profile:
    """The persistent profile of that name if it is free, and otherwise a throwaway one."""
    if name is None:
        return _throwaway(executable)
    return await claim_persistent(name, executable) or _throwaway(
        executable, f"The profile {name!r} is in use, so this browser has a throwaway one and is signed out."
    )


def profile_folder(name: str, executable: str | None) -> Path:
    """A confined browser has profiles of its own, except for those that it can use where they are."""
    usual = _usual_folder(name)
    if not (confinement := confinement_of(executable)):
        return usual
    own = confinement.folder / "profiles" / name
    return usual if not own.exists() and _was_used(usual) and confinement.can_write(usual) else own


def _was_used(folder: Path) -> bool:
    return os.path.exists(folder / "Local State")


def _usual_folder(name: str) -> Path:
    import platformdirs

    return platformdirs.user_data_path("pywebmcp", appauthor=False) / "profiles" / name


def visited_urls(name: str, executable: str) -> list[str]:
    """The pages in the history of a persistent profile that is not in use."""
    import sqlite3

    history = (profile_folder(name, executable) / "Default" / "History").absolute()
    try:
        with closing(sqlite3.connect(f"{history.as_uri()}?mode=ro", uri=True)) as database:
            return [url for (url,) in database.execute("SELECT url FROM urls")]
    except sqlite3.Error:
        return []  # a browser's policy can switch the history off


async def claim_persistent(name: str, executable: str | None) -> Profile | None:
    """The persistent profile of that name, or None if it is in use."""
    import filelock

    folder, usual, notice = profile_folder(name, executable), _usual_folder(name), None
    if _was_used(usual) and not _was_used(folder):
        notice = (
            f"This browser is a snap or a Flatpak, and may not use the profile in {usual}. "
            f"It has a new one in {folder}, and is signed out."
        )
    lock = filelock.FileLock(folder / "pywebmcp.lock", timeout=0, thread_local=False, mode=0o600)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as held:
            held.enter_context(lock)
            if not await _wait_until_free(folder):
                return None
            # Chromium clears a dead browser's lock itself only if it bears this host's name.
            for leftover in folder.glob("Singleton*"):
                leftover.unlink(missing_ok=True)
            # CDPSession cookies come back with the last session. Without these files its tabs do not.
            for tabs in (folder / "Default").glob("Sessions*"):
                shutil.rmtree(tabs, ignore_errors=True)
            _keep_session_cookies(_prepared(folder))
            return Profile(folder, throwaway=False, release=held.pop_all().close, notice=notice)
    except filelock.Timeout:
        return None
    except OSError as error:
        raise ConfigError(
            f"The profile {folder} cannot be used: {error.strerror or error}. Try --isolated."
        ) from error


def _keep_session_cookies(folder: Path) -> None:
    """Set the preference without which closing the last window deletes session cookies."""
    file = folder / "Default" / "Preferences"
    with suppress(ValueError):  # the browser replaces a damaged file
        preferences = json.loads(file.read_bytes())
        if (session := preferences.setdefault("session", {})).get("restore_on_startup") != _LAST_SESSION:
            session["restore_on_startup"] = _LAST_SESSION
            file.write_text(json.dumps(preferences), encoding="utf-8")


async def _wait_until_free(folder: Path) -> bool:
    """Whether the profile's last browser ends in time. After a crash, our lock is free before that."""
    deadline = time.monotonic() + _UNLOCK_TIMEOUT
    while _has_browser(folder):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.05)
    return True


def _has_browser(folder: Path) -> bool:
    if sys.platform == "win32":
        return (folder / "lockfile").exists()  # Windows deletes it when its browser ends
    if not (address := (folder / "SingletonSocket").resolve()).is_socket():
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(address)) in (0, errno.EAGAIN)


def _throwaway(executable: str | None, notice: str | None = None) -> Profile:
    confinement = confinement_of(executable)
    try:
        if confinement:
            confinement.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        parent = confinement.folder if confinement else _memory_folder()
        folder = Path(tempfile.mkdtemp(prefix="webmcp-", dir=parent))
    except OSError as error:
        raise ConfigError(f"A profile cannot be made: {error}. Make that folder writable.") from error
    return Profile(_prepared(folder), throwaway=True, notice=notice)


def _memory_folder() -> str | None:
    """A folder in memory, if one is usable. No cookies reach the disk, and the browser starts sooner."""
    if sys.platform != "linux":
        return None
    confined = os.path.isdir("/snap")  # a script may hide a snap, which may not write there
    if confined or "TMPDIR" in os.environ or not os.access(_SHARED_MEMORY, os.W_OK):
        return None
    return _SHARED_MEMORY if shutil.disk_usage(_SHARED_MEMORY).free >= _MIN_FREE_BYTES else None


def _prepared(folder: Path) -> Path:
    file = folder / "Default" / "Preferences"
    if not file.exists():
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.write_text(json.dumps(_PREFERENCES), encoding="utf-8")
    return folder
