"""Stopping requests before they are sent.

It works on the browser's own session, the only one that sees frames, popups and every kind of worker.
"""

from __future__ import annotations

import asyncio
import os
import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pywebmcp import js
from pywebmcp.browser.cdp.connection import CDPSession, Connection, ProtocolError
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.site_urls import TOOL_LIST_PATTERN
from pywebmcp.core.tools import Json

SOCKET = "SOCKET"
"""Stands for the method of a message over a WebSocket or a data channel."""

_METHOD_FIELD = re.compile(r"(?:^|[&?])_method=(put|patch|delete)(?:&|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class InterceptedRequest:
    method: str
    """For a POST that stands in for another method, as in Rails and Laravel, that method."""
    url: str
    frame: str
    navigates: bool


RequestFilter = Callable[[InterceptedRequest], bool]
ToolListListener = Callable[[str, bytes], None]
"""Gets the URL and body of each tool list of the site SDK, as it comes from the server."""


async def intercept(browser: CDPSession, *, documents_only: bool) -> None:
    everything = [{"urlPattern": "*"}, {"urlPattern": TOOL_LIST_PATTERN, "requestStage": "Response"}]
    patterns = [{"resourceType": "Document"}] if documents_only else everything
    try:
        await browser.send("Fetch.enable", {"patterns": patterns})
    except ProtocolError as error:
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


def rule_on(browser: CDPSession, event: Json, may_send: RequestFilter) -> None:
    request, which = event["request"], {"requestId": event["requestId"]}
    navigates = event["resourceType"] == "Document"
    if may_send(InterceptedRequest(_method(request), request["url"], event.get("frameId", ""), navigates)):
        browser.post("Fetch.continueRequest", which)
    elif navigates:
        browser.post("Fetch.failRequest", which | {"errorReason": "Aborted"})
    else:
        # An app that works offline would keep a failed request and send it later. It drops a refused one.
        browser.post("Fetch.fulfillRequest", which | {"responseCode": 403, "body": ""})


def read_list(browser: CDPSession, event: Json, listener: ToolListListener) -> None:
    """The listener hears of a response before the page does, so no script can change it."""
    which = {"requestId": event["requestId"]}

    def on_body(reply: Json | ProtocolError) -> None:
        browser.post("Fetch.continueRequest", which)
        if not isinstance(reply, ProtocolError):
            body = b64decode(reply["body"]) if reply["base64Encoded"] else reply["body"].encode()
            listener(event["request"]["url"], body)

    if event.get("responseStatusCode") == 200:
        browser.post("Fetch.getResponseBody", which, on_body)
    else:
        browser.post("Fetch.continueRequest", which)


_CHANNEL = f"w{os.urandom(12).hex()}"
_DOCUMENTS = ("page", "iframe")
_REPLY_TIMEOUT = 3.0


class SocketGuard:
    """It has sessions of its own, since a tab lets its workers go."""

    def __init__(self, on_blocked: Callable[[InterceptedRequest], object]) -> None:
        self._on_blocked = on_blocked
        self._connection: Connection | None = None
        self._sessions: dict[str, CDPSession] = {}
        self._holding = False

    async def cover(self, tab: Tab) -> None:
        """Cover the whole browser that the tab is in, before a page loads. Messages pass until `hold`."""
        connection = tab.session.connection
        if connection is self._connection:
            return
        self._connection, self._sessions = connection, {}
        try:
            root = CDPSession(
                connection, (await connection.browser.send("Target.attachToBrowserTarget"))["sessionId"]
            )
            root.on_event = partial(self._on_event, connection, "")
            await root.send("Target.setAutoAttach", _attaching("page", "shared_worker", "service_worker"))
        except ProtocolError as error:
            raise BrowserError(f"The browser cannot block sockets ({error}). Use another browser.") from error
        await self._ask_all("Runtime.getIsolateId", {})  # any answer comes after the script is in place

    async def hold(self) -> None:
        """From now on no message is sent."""
        self._holding = True
        await self._ask_all("Runtime.addBinding", {"name": _CHANNEL})

    async def _ask_all(self, method: str, params: Json) -> None:
        """A target that is too busy to answer still takes the command before it runs a tool."""
        replies = [session.send(method, params) for session in self._sessions.values()]
        await asyncio.wait([asyncio.gather(*replies, return_exceptions=True)], timeout=_REPLY_TIMEOUT)

    def _on_event(self, connection: Connection, frame: str, method: str, event: Json) -> None:
        if method == "Target.attachedToTarget":
            self._prepare(CDPSession(connection, event["sessionId"]), event["targetInfo"], frame)
        elif method == "Target.detachedFromTarget":
            if session := self._sessions.pop(event["sessionId"], None):
                session.end()
        elif method == "Runtime.bindingCalled" and event["name"] == _CHANNEL:
            self._on_blocked(InterceptedRequest(SOCKET, event["payload"], frame, navigates=False))

    def _prepare(self, session: CDPSession, target: Json, parent: str) -> None:
        assert session.id
        self._sessions[session.id] = session
        source = f"({js.source('sockets')})('{_CHANNEL}')"
        session.on_event = partial(self._on_event, session.connection, parent or target["targetId"])
        session.post("Runtime.enable")
        if target["type"] in _DOCUMENTS:
            session.post("Page.enable")
            session.post("Page.addScriptToEvaluateOnNewDocument", {"source": source, "runImmediately": True})
        else:
            session.post("Runtime.evaluate", {"expression": source})
        if self._holding:
            session.post("Runtime.addBinding", {"name": _CHANNEL})
        session.post("Target.setAutoAttach", _attaching("iframe", "worker"))
        session.post("Runtime.runIfWaitingForDebugger")


def _attaching(*kinds: str) -> Json:
    wanted = [{"type": kind} for kind in kinds]
    return {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True, "filter": wanted}
