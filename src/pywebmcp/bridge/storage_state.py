"""Saving a person's sign-in as a storage-state file."""

from __future__ import annotations

import asyncio
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.settings import Settings
from pywebmcp.bridge.sign_in import show_window
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.browser.chromium.profiles import profile_folder, visited_urls
from pywebmcp.config.storage_state import write_storage_state
from pywebmcp.core.errors import BrowserError, ConfigError
from pywebmcp.core.origins import origin_of


def sign_in_to_file(
    settings: Settings, url: str, until: Callable[[], object], path: Path, profile: str | None
) -> None:
    """Nothing drives the window, so its profile is read afterwards.

    With no `profile`, a new one is used and removed. The file then holds no sign-in of another site.
    """
    _require_writable(path)  # before the person does the work
    name = profile or f"login-{os.urandom(6).hex()}"
    settings = replace(settings, profile=name, storage_state=None, log=None)
    try:
        show_window(settings, url, until)
        origins = {origin_of(each) for each in (url, *visited_urls(name, find_browser(settings.browser)))}
        web = sorted(each for each in origins if each.startswith(("http://", "https://")))
        asyncio.run(_save(replace(settings, headless=True), web, path))
    finally:
        if not profile:
            with suppress(BrowserError):  # with no browser, no profile was made
                shutil.rmtree(profile_folder(name, find_browser(settings.browser)), ignore_errors=True)


def _require_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
    if not ((nearest.is_file() if nearest == path else nearest.is_dir()) and os.access(nearest, os.W_OK)):
        raise ConfigError(f"{path} is not a file that you can write. Name another.")


async def _save(settings: Settings, origins: list[str], path: Path) -> None:
    async with Browser(settings) as browser:
        driver = await browser.running()
        storage = await driver.update_local_storage(None, {origin: {} for origin in origins})
        cookies = await browser.cookies()
    if not (cookies or any(storage.values())):
        raise BrowserError(
            f"The window left no cookies and no localStorage, so {path} was not written. "
            "Try again, and finish signing in before you close the window."
        )
    write_storage_state(path, cookies, storage)
