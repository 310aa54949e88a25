"""Stopping requests before they are sent.

It works on the browser's own session, the only one that sees frames, popups and every kind of worker.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from pywebmcp.browser.wire import Session, WireError
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.tools import Json

SOCKET = "SOCKET"
"""Stands for the method of a message over a WebSocket or a data channel."""

_METHOD_FIELD = re.compile(r"(?:^|[&?])_method=(put|patch|delete)(?:&|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Outgoing:
    method: str
    """For a POST that stands in for another method, as in Rails and Laravel, that method."""
    url: str
    frame: str
    navigates: bool


Judge = Callable[[Outgoing], bool]


async def intercept(browser: Session, *, documents_only: bool) -> None:
    pattern = {"resourceType": "Document"} if documents_only else {"urlPattern": "*"}
    try:
        await browser.send("Fetch.enable", {"patterns": [pattern]})
    except WireError as error:
        raise BrowserError(f"The browser cannot block requests ({error}). Use another browser.") from error


def _method(request: Json) -> str:
    method: str = request["method"].upper()
    if method != "POST":
        return method
    headers = {name.lower(): value.upper() for name, value in request["headers"].items()}
    if (override := headers.get("x-http-method-override")) in ("PUT", "PATCH", "DELETE"):
        return str(override)
    field = _METHOD_FIELD.search(request.get("postData", "")) or _METHOD_FIELD.search(request["url"])
    return field[1].upper() if field else method


def rule_on(browser: Session, event: Json, judge: Judge) -> None:
    request, which = event["request"], {"requestId": event["requestId"]}
    navigates = event["resourceType"] == "Document"
    if judge(Outgoing(_method(request), request["url"], event.get("frameId", ""), navigates)):
        browser.post("Fetch.continueRequest", which)
    elif navigates:
        browser.post("Fetch.failRequest", which | {"errorReason": "Aborted"})
    else:
        # An app that works offline would keep a failed request and send it later. It drops a refused one.
        browser.post("Fetch.fulfillRequest", which | {"responseCode": 403, "body": ""})
