"""What an agent is told at a sign-in wall."""

from __future__ import annotations

import shlex
from urllib.parse import urlsplit

from pywebmcp.bridge.settings import Settings
from pywebmcp.core.origins import OPAQUE, origin_of

_NEVER_ASK = "Never ask for their password."


def sign_in_advice(settings: Settings, opened: str, *, window: bool, context: bool, displaced: bool) -> str:
    """`opened` is a URL that the agent gave, since advice never quotes the page."""
    in_tab = (
        "Ask the person to sign in in this tab, which is now in front in the browser's window. "
        f"{_NEVER_ASK} When they are done, list the tools again and carry on in this tab."
    )
    if settings.connect or context:
        unseen = "A person must sign in, and this browser has no window. Ask them for one that is signed in."
        return in_tab if window else f"{unseen} {_NEVER_ASK}"
    url = "URL" if origin_of(opened) == OPAQUE else origin_of(opened) + urlsplit(opened).path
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
