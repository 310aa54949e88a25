"""The search for installed Chromium-based browsers, and for the endpoints of running ones."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pywebmcp.core.errors import BrowserError

OLDEST_VERSION = 150

_COMMANDS = (
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "microsoft-edge",
    "microsoft-edge-stable",
    "brave-browser",
    "brave",
    "google-chrome-beta",
    "google-chrome-unstable",
)
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser", "Google Chrome Canary")
_WINDOWS_PROGRAMS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "BraveSoftware/Brave-Browser/Application/brave.exe",
)
_FLATPAKS = ("com.google.Chrome", "org.chromium.Chromium", "com.microsoft.Edge", "com.brave.Browser")
_DATA_FOLDERS = {
    "linux": (
        "google-chrome",
        "chromium",
        "microsoft-edge",
        "BraveSoftware/Brave-Browser",
        "google-chrome-beta",
        "google-chrome-unstable",
    ),
    "darwin": (
        "Google/Chrome",
        "Chromium",
        "Microsoft Edge",
        "BraveSoftware/Brave-Browser",
        "Google/Chrome Beta",
        "Google/Chrome Canary",
    ),
    "win32": (
        "Google/Chrome/User Data",
        "Chromium/User Data",
        "Microsoft/Edge/User Data",
        "BraveSoftware/Brave-Browser/User Data",
        "Google/Chrome Beta/User Data",
        "Google/Chrome SxS/User Data",
    ),
}
_SANDBOXED_FOLDERS = (
    "snap/chromium/common/chromium",
    ".var/app/com.google.Chrome/config/google-chrome",
    ".var/app/org.chromium.Chromium/config/chromium",
    ".var/app/com.microsoft.Edge/config/microsoft-edge",
    ".var/app/com.brave.Browser/config/BraveSoftware/Brave-Browser",
)


class BrowserTooOld(BrowserError):
    """A browser below `OLDEST_VERSION`. Only starting it tells its version on every platform."""


def how_to_get_one(platform: str = sys.platform) -> str:
    command = {
        "darwin": "brew install --cask google-chrome",
        "win32": "winget install Google.Chrome",
    }.get(platform, "sudo apt install chromium")
    return (
        f"Install Chrome, Chromium, Edge or Brave {OLDEST_VERSION} or later (for example `{command}`), "
        "or name one with --browser PATH or WEBMCP_BROWSER."
    )


def _local_app_data() -> Path:
    return Path(os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local"))


def _program_folders() -> list[Path]:
    """An MCP client passes on only some variables, so the usual folders are tried too."""
    named = map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)"))
    drive = os.environ.get("SYSTEMDRIVE") or "C:"
    usual = (f"{drive}/Program Files", f"{drive}/Program Files (x86)")
    return list(dict.fromkeys([*(Path(each) for each in (*named, *usual) if each), _local_app_data()]))


def _flatpak_folders() -> list[Path]:
    """The user's installation, then the system's."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return [
        Path(os.environ.get("FLATPAK_USER_DIR") or f"{data}/flatpak"),
        Path(os.environ.get("FLATPAK_SYSTEM_DIR") or "/var/lib/flatpak"),
    ]


def _candidates(platform: str) -> Iterator[str]:
    if platform == "win32":
        yield from (str(root / each) for each in _WINDOWS_PROGRAMS for root in _program_folders())
        return
    if platform == "darwin":
        for app in _MAC_APPS:
            for root in (Path("/"), Path.home()):
                yield str(root / "Applications" / f"{app}.app" / "Contents" / "MacOS" / app)
    yield from _COMMANDS
    if platform == "linux":
        yield from (str(root / "exports/bin" / app) for app in _FLATPAKS for root in _flatpak_folders())


def find_browsers(named: str | None = None, platform: str = sys.platform) -> list[str]:
    """The path of the browser that was named, or else of each one installed, the preferred first."""
    candidates = [os.path.expanduser(named)] if named else _candidates(platform)
    if paths := [os.path.abspath(path) for path in map(shutil.which, candidates) if path]:
        return paths
    problem = f"{named!r} is not a program that can be run." if named else "No browser was found."
    raise BrowserError(f"{problem} {how_to_get_one(platform)}")


def find_browser(named: str | None = None) -> str:
    return find_browsers(named)[0]


def _data_folders(platform: str) -> list[Path]:
    home = Path.home()
    if platform == "win32":
        root = _local_app_data()
    elif platform == "darwin":
        root = home / "Library/Application Support"
    else:
        root = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
        return [root / each for each in _DATA_FOLDERS["linux"]] + [home / each for each in _SANDBOXED_FOLDERS]
    return [root / each for each in _DATA_FOLDERS[platform]]


def announced_endpoints(platform: str = sys.platform) -> list[str]:
    """The endpoints in the user's DevToolsActivePort files. A browser that has ended leaves its file."""
    endpoints = []
    for folder in _data_folders(platform):
        with suppress(OSError, ValueError):
            port, path = (folder / "DevToolsActivePort").read_text(encoding="utf-8-sig").split()
            if 0 < int(port) < 65536 and path.startswith("/devtools/browser"):
                endpoints.append(f"ws://127.0.0.1:{int(port)}{path}")
    return endpoints


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
