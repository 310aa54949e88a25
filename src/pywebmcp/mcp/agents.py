"""Telling apart the agents that send one token, so that each has a desk of its own.

A session id identifies an agent. Revision 2026-07-28 has none, so a cookie does. Clients that return no
cookie share a desk if they look the same, and its cursor refuses an action that may be meant for two tabs.
"""

from __future__ import annotations

import asyncio
import secrets
from dataclasses import dataclass
from typing import TypeVar

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.page import Page
from pywebmcp.core.model_output import Reply
from pywebmcp.core.tools import Json
from pywebmcp.mcp.desk import Desk

T = TypeVar("T")

MAX_AGENTS = 1_000

_VISITOR = "pywebmcp.visitor"


@dataclass(frozen=True, slots=True)
class Visitor:
    """Who sent a request."""

    id: str | None
    """Its session id, or the cookie that it returned."""
    looks: str
    """Its address and its program."""
    offered: str
    """The cookie that the response sets, if it has no id."""


def visitor_of(request: Request | None) -> Visitor:
    assert request
    visitor: Visitor = request.scope[_VISITOR]
    return visitor


def _remember(latest: dict[str, T], key: str, value: T) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > MAX_AGENTS:
        del latest[next(iter(latest))]


class Agents:
    """The desks in one browser. The `first` goes to the first agent."""

    def __init__(self, first: Desk) -> None:
        self.desks: dict[str, Desk] = {}
        self._blank = first.another()
        self._vacant: Desk | None = first
        self._url: str | None = None
        self._first = first
        self._sessions: dict[str, None] = {}
        self._opened: dict[str, tuple[Desk, Page]] = {}
        """The tab that a request opened, by the cookie that it was offered."""
        self._started: dict[str, str] = {}
        """The looks of each client that has started and returned no cookie, by the one it was offered."""

    def start_at(self, url: str) -> None:
        """Each agent that opens no page of its own gets a tab at this URL."""
        self._url = url
        self._first.open_first(url)

    async def serve(self, app: ASGIApp, cookie: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the app, with its `Visitor`. `cookie` is the cookie's name."""
        request = Request(scope)
        headers, address = request.headers, request.client.host if request.client else ""
        session = headers.get("mcp-session-id")
        id, looks = session or request.cookies.get(cookie), f"{address} {headers.get('user-agent')}"
        visitor = scope[_VISITOR] = Visitor(id, looks, secrets.token_hex(16))
        if session:
            _remember(self._sessions, session, None)
        elif id:
            self._started.pop(id, None)
        elif headers.get("mcp-method") == "server/discover":
            _remember(self._started, visitor.offered, looks)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                response = MutableHeaders(scope=message)
                if "mcp-session-id" not in response:
                    response.append("set-cookie", f"{cookie}={visitor.offered}; HttpOnly; SameSite=Strict")
            await send(message)

        if session and request.method == "DELETE":
            self._end(session)
        await app(scope, receive, send if id else send_with_cookie)

    def _end(self, session: str) -> None:
        """A lone agent that connects again carries on where it was."""
        del self._sessions[session]
        if not self._sessions and list(self.desks) == [session]:
            self._vacant = self.desks.pop(session)

    def listed_by(self, visitor: Visitor) -> Desk:
        """Listing tools takes no desk, since many clients only do that."""
        if visitor.id in self._opened:
            return self._desk_for(visitor)
        return self.seen_by(visitor.id or visitor.looks)

    def seen_by(self, key: str | None) -> Desk:
        return self.desks.get(key or "") or self._vacant or self._blank

    def _desk_for(self, visitor: Visitor) -> Desk:
        key = visitor.id or visitor.looks
        if not (desk := self.desks.get(key)):
            desk, self._vacant = self._vacant or self._blank.another(), None
            if opened := self._opened.pop(key, None):
                shared, page = opened
                shared.cursor.give(page, desk.cursor)
        _remember(self.desks, key, desk)
        clients = 1 if visitor.id else list(self._started.values()).count(visitor.looks)
        desk.agent, desk.cursor.crowded = key if clients == 1 else None, clients > 1
        return desk

    async def handle(self, visitor: Visitor, name: str, arguments: Json, confirm: Confirm | None) -> Reply:
        is_new = (visitor.id or visitor.looks) not in self.desks
        desk = self._desk_for(visitor)
        if self._url and not (desk.has_page or name in ("open_page", "manage_tabs") or arguments.get("tab")):
            desk.open_first(self._url)
            is_new = True
        reply = await desk.handle(name, arguments, confirm)
        if not visitor.id and (is_new or name == "open_page") and not reply.is_error:
            for page in desk.cursor.pages:
                if page.id == reply.ours.get("tab"):
                    _remember(self._opened, visitor.offered, (desk, page))
        return reply

    async def close(self) -> None:
        await asyncio.gather(*(desk.stop() for desk in (*self.desks.values(), self._vacant) if desk))
        await self._blank.close()
