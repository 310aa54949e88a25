"""A window in which the person signs in. Nothing drives it, so sign-in pages see an ordinary browser."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable

from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.find import find_browser, has_display
from pywebmcp.browser.process import PlainBrowser
from pywebmcp.browser.profiles import claim_lasting
from pywebmcp.core.errors import BrowserError, ConfigError


def show_window(settings: Settings, url: str, until: Callable[[], object]) -> None:
    """Returns once the profile is saved, after the window has closed or `until` has returned."""
    if settings.connect:
        raise ConfigError("`connect` is set, so no profile of ours is used. Sign in in that browser itself.")
    if settings.profile is None:
        raise ConfigError("`isolated` is set, and a throwaway profile keeps no sign-in. Add --profile NAME.")
    if not has_display():
        raise BrowserError("Signing in needs a window, but there is no display. Set DISPLAY, or use ssh -X.")
    executable = find_browser(settings.browser)
    if not (profile := asyncio.run(claim_lasting(settings.profile))):
        raise BrowserError(
            f"The profile {settings.profile!r} is in use. Sign in in that browser's window if it has one. "
            "Otherwise have the agent close all its tabs, or run `webmcp close`, and try again."
        )
    browser, over = PlainBrowser(executable, profile, url), threading.Event()

    def watch(ending: Callable[[], object]) -> None:
        ending()
        over.set()

    try:
        for ending in (browser.wait, until):
            threading.Thread(target=watch, args=(ending,), daemon=True).start()
        over.wait()
    finally:
        browser.end()
