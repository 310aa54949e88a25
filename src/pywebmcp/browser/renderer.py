"""Asking whether a tab's main thread answers, and stopping the script that holds it."""

from __future__ import annotations

import asyncio

from pywebmcp.browser.tab import Tab
from pywebmcp.core.tools import Json


def _post(tab: Tab, method: str, params: Json) -> asyncio.Event:
    answered = asyncio.Event()
    tab.session.post(method, params, lambda reply: answered.set())
    return answered


def ping(tab: Tab) -> asyncio.Event:
    """Set once the main thread is free. The browser holds it back while a navigation waits for its server."""
    return _post(tab, "Runtime.evaluate", {"expression": "0"})


def terminate_script(tab: Tab) -> None:
    """It does not arrive once the next page waits for the same main thread, nor end a synchronous request."""
    tab.session.post("Runtime.terminateExecution")


def allow_scripts(tab: Tab, *, allowed: bool) -> asyncio.Event:
    """This arrives even while a script runs. The next page inherits it once the event is set."""
    return _post(tab, "Emulation.setScriptExecutionDisabled", {"value": not allowed})
