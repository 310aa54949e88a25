"""A small window with no address bar, in a browser process that has nothing else."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from pywebmcp.browser.cdp.connection import CDPSession, Connection, ProtocolError
from pywebmcp.browser.chromium.process import BrowserProcess
from pywebmcp.browser.chromium.profiles import claim_profile
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.tools import Json

_START_TIMEOUT = 60
_URL = "data:text/html,<!doctype html><body>"
_FLAGS = (f"--app={_URL}", "--window-size=620,480", "--disable-extensions")


async def run_in_window(executable: str, expression: str) -> object:
    """Run JavaScript in an empty page, and return what it resolves to, or None if the window is closed."""
    process = BrowserProcess(
        executable, await claim_profile(None, executable), headless=False, native=False, window=_FLAGS
    )
    connection = Connection()
    try:
        await process.connect(connection)
        try:
            page = await asyncio.wait_for(_loaded_page(connection), _START_TIMEOUT)
        except (ProtocolError, TimeoutError):
            process.check_sandbox()
            said = process.stderr_tail() or "nothing"
            raise BrowserError(f"{executable} would not open a window. It said: {said}") from None
        with suppress(ProtocolError):
            evaluated = await page.send("Runtime.evaluate", {"expression": expression, "awaitPromise": True})
            return evaluated["result"].get("value")
        return None
    finally:
        connection.close()
        await asyncio.sleep(0)  # the transport closes the pipe on the loop's next turn
        await asyncio.to_thread(process.end)


async def _loaded_page(connection: Connection) -> CDPSession:
    browser, changed = connection.browser, asyncio.Event()
    targets: list[str] = []

    def on_event(method: str, event: Json) -> None:
        if method == "Target.detachedFromTarget":
            connection.close()
        elif event.get("targetInfo", {}).get("url") == _URL:
            targets.append(event["targetInfo"]["targetId"])
            changed.set()

    browser.on_event, connection.on_close = on_event, changed.set
    await browser.send("Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "page"}]})
    await changed.wait()
    if not targets:
        raise ProtocolError("The browser has gone")
    attached = await browser.send("Target.attachToTarget", {"targetId": targets[0], "flatten": True})
    page = CDPSession(connection, attached["sessionId"])
    page.on_event = lambda method, event: changed.set()
    await page.send("Page.enable")
    ready = {"expression": "location.protocol === 'data:' && document.readyState === 'complete'"}
    while True:
        changed.clear()
        if (await page.send("Runtime.evaluate", ready))["result"].get("value"):
            return page
        await changed.wait()
