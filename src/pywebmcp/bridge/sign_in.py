"""What an agent is told at a sign-in wall."""

from __future__ import annotations

import asyncio
import shlex
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.chromium.executable import find_browser, has_display
from pywebmcp.browser.chromium.process import PlainBrowser
from pywebmcp.browser.chromium.profiles import claim_persistent
from pywebmcp.core.errors import BrowserError, ConfigError
from pywebmcp.core.origins import OPAQUE, origin_of

_NEVER_ASK = "Never ask for their password."


def sign_in_advice(settings: Settings, opened: str, *, window: bool, context: bool, displaced: bool) -> str:
    """`opened` is a URL that the agent gave, since advice never quotes the page."""
    in_tab = (
        "Ask the person to sign in in this tab, which is now in front in the browser's window. "
        f"{_NEVER_ASK} When they are done, list the tools again and carry on in this tab."
    )
    url = "URL" if origin_of(opened) == OPAQUE else origin_of(opened) + urlsplit(opened).path
    if settings.storage_state and not window:
        renew = shlex.join(["webmcp", "login", url, "--storage-state", str(settings.storage_state.path)])
        stale = "The storage state has no sign-in for this site, or it has expired."
        return f"{stale} A person must run `{renew}`. Then start again. {_NEVER_ASK}"
    if settings.connect or context:
        unseen = "A person must sign in, and this browser has no window. Ask them for one that is signed in."
        return in_tab if window else f"{unseen} {_NEVER_ASK}"
    profile = ["--profile", settings.profile or "default"]
    login = shlex.join(["webmcp", "login", url, *(profile if profile[1] != "default" else ())])
    if displaced:
        by_login = (
            "have them end the other program that holds the profile (another agent, or `webmcp close`) and, "
            f"unless it was signed in, run `{login}`. Then close all tabs and open the page again."
        )
    elif settings.profile:
        by_login = f"close all tabs to free the profile, have them run `{login}`, and open the page again."
    else:
        by_login = f"have them run `{login}`, then start again with `{shlex.join(profile)}`."
    if window:
        return f"{in_tab} If that window is gone or the site refuses it, {by_login}"
    return f"A person must sign in, and this browser has no window: {by_login} {_NEVER_ASK}"


def show_window(settings: Settings, url: str, until: Callable[[], object]) -> None:
    """Returns once the profile is saved, after the window has closed or `until` has returned."""
    if settings.connect:
        raise ConfigError("`connect` is set, so no profile of ours is used. Sign in in that browser itself.")
    if settings.profile is None:
        raise ConfigError("`isolated` is set, and a throwaway profile keeps no sign-in. Add --profile NAME.")
    if not has_display():
        raise BrowserError(
            "Signing in needs a window, but there is no display. Set DISPLAY, or use ssh -X. "
            "With no window, sign in through the page's picture in `webmcp inspect URL --profile NAME`."
        )
    executable = find_browser(settings.browser)
    if not (profile := asyncio.run(claim_persistent(settings.profile, executable))):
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
