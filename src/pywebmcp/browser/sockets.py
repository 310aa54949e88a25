"""Stopping socket messages before they are sent, by a script in every document and worker of a browser."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from functools import partial

from pywebmcp import js
from pywebmcp.browser.guard import SOCKET, Outgoing
from pywebmcp.browser.wire import Session, Wire, WireError
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.tools import Json

_CHANNEL = f"w{os.urandom(12).hex()}"
_DOCUMENTS = ("page", "iframe")
_TO_ANSWER = 3.0


class SocketGuard:
    """It has sessions of its own, since a tab lets its workers go."""

    def __init__(self, on_blocked: Callable[[Outgoing], object]) -> None:
        self._on_blocked = on_blocked
        self._wire: Wire | None = None
        self._sessions: dict[str, Session] = {}
        self._holding = False

    async def cover(self, wire: Wire) -> None:
        """Call it before a page loads. Messages pass until `hold`."""
        if wire is self._wire:
            return
        self._wire, self._sessions = wire, {}
        try:
            root = Session(wire, (await wire.browser.send("Target.attachToBrowserTarget"))["sessionId"])
            root.on_event = partial(self._on_event, wire, "")
            await root.send("Target.setAutoAttach", _attaching("page", "shared_worker", "service_worker"))
        except WireError as error:
            raise BrowserError(f"The browser cannot block sockets ({error}). Use another browser.") from error
        await self._ask_all("Runtime.getIsolateId", {})  # any answer comes after the script is in place

    async def hold(self) -> None:
        """From now on no message is sent."""
        self._holding = True
        await self._ask_all("Runtime.addBinding", {"name": _CHANNEL})

    async def _ask_all(self, method: str, params: Json) -> None:
        """A target that is too busy to answer still takes the command before it runs a tool."""
        replies = [session.send(method, params) for session in self._sessions.values()]
        await asyncio.wait([asyncio.gather(*replies, return_exceptions=True)], timeout=_TO_ANSWER)

    def _on_event(self, wire: Wire, frame: str, method: str, event: Json) -> None:
        if method == "Target.attachedToTarget":
            self._prepare(Session(wire, event["sessionId"]), event["targetInfo"], frame)
        elif method == "Target.detachedFromTarget":
            if session := self._sessions.pop(event["sessionId"], None):
                session.end()
        elif method == "Runtime.bindingCalled" and event["name"] == _CHANNEL:
            self._on_blocked(Outgoing(SOCKET, event["payload"], frame, navigates=False))

    def _prepare(self, session: Session, target: Json, parent: str) -> None:
        assert session.id
        self._sessions[session.id] = session
        source = f"({js.source('sockets')})('{_CHANNEL}')"
        session.on_event = partial(self._on_event, session.wire, parent or target["targetId"])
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
