"""Running a script that needs to see event listeners, which a page cannot list."""

from __future__ import annotations

from typing import Any

from pywebmcp import js
from pywebmcp.browser.document import Document, DocumentGone
from pywebmcp.browser.wire import WireError


async def run_with_listeners(document: Document, name: str) -> Any:
    """Run one of our one-function scripts, passing it the DevTools console's `getEventListeners`."""
    params = {
        "expression": f"({js.source(name)})(getEventListeners)",
        "uniqueContextId": document.unique_context,
        "includeCommandLineAPI": True,
        "awaitPromise": True,
        "returnByValue": True,
    }
    try:
        reply = await document.session.send("Runtime.evaluate", params)
    except WireError as error:
        raise DocumentGone(str(error)) from error
    if details := reply.get("exceptionDetails"):
        raise DocumentGone(details.get("exception", {}).get("description", ""))
    return reply["result"].get("value")
