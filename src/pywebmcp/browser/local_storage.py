"""Reading and writing an origin's localStorage, with no request to that origin.

The browser reaches localStorage only through a document. So a tab loads an empty one for each origin.
"""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Mapping
from contextlib import suppress

from pywebmcp.browser.cdp.connection import CDPSession, ProtocolError
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.tools import Json

STORAGE_TAB = f"about:blank#{os.urandom(8).hex()}"
"""The first URL of that tab, by which the driver knows to leave it alone."""

_TIMEOUT = 30
_EMPTY_PAGE = {"responseCode": 200, "responseHeaders": [{"name": "Content-Type", "value": "text/html"}]}
_UPDATE = """(items => {
  for (const [name, value] of items) localStorage.setItem(name, value);
  const names = Array.from({length: localStorage.length}, (_, index) => localStorage.key(index));
  return JSON.stringify(names.map(name => [name, localStorage.getItem(name)]));
})"""


async def update_local_storage(
    browser: CDPSession, context: str | None, items: Mapping[str, Mapping[str, str]]
) -> dict[str, dict[str, str]]:
    """Set each origin's items, and return all that each then holds."""
    where = {"browserContextId": context} if context else {}
    try:
        target = await browser.send("Target.createTarget", {"url": STORAGE_TAB, "background": True, **where})
        try:
            attached = await browser.send("Target.attachToTarget", target | {"flatten": True})
            return await _update(CDPSession(browser.connection, attached["sessionId"]), items)
        finally:
            with suppress(ProtocolError):
                await browser.send("Target.closeTarget", target)
    except (ProtocolError, TimeoutError) as error:
        cause = str(error) or "it took too long"
        raise BrowserError(f"The browser would not open its localStorage ({cause}). Try again.") from error


async def _update(tab: CDPSession, items: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    def answer(method: str, event: Json) -> None:
        if method == "Fetch.requestPaused":
            tab.post("Fetch.fulfillRequest", {"requestId": event["requestId"], "body": "", **_EMPTY_PAGE})

    tab.on_event, held = answer, {}
    try:
        tab.post("Network.enable")
        tab.post("Network.setBypassServiceWorker", {"bypass": True})
        tab.post("Fetch.enable")
        for origin, own in items.items():
            async with asyncio.timeout(_TIMEOUT):
                await tab.send("Page.getFrameTree")  # the commands above are then in force
                await tab.send("Page.navigate", {"url": f"{origin}/"})
                expression = f"{_UPDATE}({json.dumps([*own.items()])})"
                reply = await tab.send("Runtime.evaluate", {"expression": expression})
            if "exceptionDetails" in reply:
                raise BrowserError(
                    f"The browser refused the localStorage of {origin} ({reply['result'].get('className')}). "
                    "Check that origin, and the size of its items."
                )
            held[origin] = dict(json.loads(reply["result"]["value"]))
        return held
    finally:
        tab.end()
