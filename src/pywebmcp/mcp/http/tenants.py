"""`Tenant`: the server and browser of one token, with a `Session` for each agent that sends that token.

A session id identifies an agent. Revision 2026-07-28 has none, so a cookie does. Clients that return no
cookie share a `Session` if they look the same, and it refuses an action that may be meant for two tabs.
"""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.quota import Quota
from pywebmcp.core.limits import MAX_INPUT_CHARS
from pywebmcp.core.model_output import Reply
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json
from pywebmcp.mcp.server import McpServer
from pywebmcp.mcp.tools import ToolHandler

T = TypeVar("T")

MAX_AGENTS = 1_000

_SCOPE_KEY = "pywebmcp.client"


@dataclass(frozen=True, slots=True)
class ClientIdentity:
    """Who sent a request."""

    id: str | None
    """Its session id, or the cookie that it returned."""
    fingerprint: str
    """Its address and its user agent."""
    offered: str
    """The cookie that the response sets, if it has no id."""


def client_of(request: Request | None) -> ClientIdentity:
    assert request
    client: ClientIdentity = request.scope[_SCOPE_KEY]
    return client


def _remember(latest: dict[str, T], key: str, value: T) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > MAX_AGENTS:
        del latest[next(iter(latest))]


class Agents:
    """The handlers in one browser. The `first` goes to the first agent."""

    def __init__(self, first: ToolHandler) -> None:
        self.handlers: dict[str, ToolHandler] = {}
        self._blank = first.another()
        self._unassigned: ToolHandler | None = first
        self._url: str | None = None
        self._first = first
        self._sessions: dict[str, None] = {}
        self._opened: dict[str, tuple[ToolHandler, Page]] = {}
        """The tab that a request opened, by the cookie that it was offered."""
        self._started: dict[str, str] = {}
        """The fingerprint of each client that has returned no cookie, by the one that it was offered."""

    def start_at(self, url: str) -> None:
        """Each agent that opens no page of its own gets a tab at this URL."""
        self._url = url
        self._first.open_first(url)

    async def serve(self, app: ASGIApp, cookie: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the app, with its `ClientIdentity`. `cookie` is the cookie's name."""
        request = Request(scope)
        headers, address = request.headers, request.client.host if request.client else ""
        session = headers.get("mcp-session-id")
        id, fingerprint = session or request.cookies.get(cookie), f"{address} {headers.get('user-agent')}"
        client = scope[_SCOPE_KEY] = ClientIdentity(id, fingerprint, secrets.token_hex(16))
        if session:
            _remember(self._sessions, session, None)
        elif id:
            self._started.pop(id, None)
        elif headers.get("mcp-method") == "server/discover":
            _remember(self._started, client.offered, fingerprint)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                response = MutableHeaders(scope=message)
                if "mcp-session-id" not in response:
                    response.append("set-cookie", f"{cookie}={client.offered}; HttpOnly; SameSite=Strict")
            await send(message)

        if session and request.method == "DELETE":
            self._end(session)
        await app(scope, receive, send if id else send_with_cookie)

    def _end(self, session: str) -> None:
        """A lone agent that connects again carries on where it was."""
        del self._sessions[session]
        if not self._sessions and list(self.handlers) == [session]:
            self._unassigned = self.handlers.pop(session)

    def listed_by(self, client: ClientIdentity) -> ToolHandler:
        """Listing tools takes no handler, since many clients only do that."""
        if client.id in self._opened:
            return self._handler_for(client)
        return self.seen_by(client.id or client.fingerprint)

    def seen_by(self, key: str | None) -> ToolHandler:
        return self.handlers.get(key or "") or self._unassigned or self._blank

    def _handler_for(self, client: ClientIdentity) -> ToolHandler:
        key = client.id or client.fingerprint
        if not (handler := self.handlers.get(key)):
            handler, self._unassigned = self._unassigned or self._blank.another(), None
            if opened := self._opened.pop(key, None):
                shared, page = opened
                shared.session.give(page, handler.session)
        _remember(self.handlers, key, handler)
        clients = 1 if client.id else list(self._started.values()).count(client.fingerprint)
        handler.session.identify(key if clients == 1 else None, crowded=clients > 1)
        return handler

    async def handle(
        self, client: ClientIdentity, name: str, arguments: Json, confirm: Confirm | None
    ) -> Reply:
        is_new = (client.id or client.fingerprint) not in self.handlers
        handler = self._handler_for(client)
        if self._url and not (
            handler.has_page or name in ("open_page", "manage_tabs") or arguments.get("tab")
        ):
            handler.open_first(self._url)
            is_new = True
        reply = await handler.handle(name, arguments, confirm)
        if not client.id and (is_new or name == "open_page") and not reply.is_error:
            for page in handler.session.pages:
                if page.id == reply.ours.get("tab"):
                    _remember(self._opened, client.offered, (handler, page))
        return reply

    async def close(self) -> None:
        await asyncio.gather(
            *(handler.stop() for handler in (*self.handlers.values(), self._unassigned) if handler)
        )
        await self._blank.close()


_MAX_REQUESTS = 64


class Tenant(McpServer):
    def __init__(
        self,
        browser: Browser,
        new_handler: Callable[[Browser], ToolHandler],
        quota: Quota,
    ) -> None:
        self._browser, self._new_handler, self._quota = browser, new_handler, quota
        super().__init__(new_handler(self._browser))
        self._sessions = StreamableHTTPSessionManager(
            self._server, max_request_body_size=2 * MAX_INPUT_CHARS, max_sessions=MAX_AGENTS
        )
        self._agents = Agents(self.handler)
        self._cookie = f"webmcp-{secrets.token_hex(4)}"  # servers on one host share a client's cookies
        self._requests = 0
        self._used = time.monotonic()
        self._expired: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._agents.serve(self._sessions.handle_request, self._cookie, scope, receive, send)

    @asynccontextmanager
    async def serving(self, url: str | None) -> AsyncIterator[None]:
        if url:
            self._agents.start_at(url)
        tasks = asyncio.create_task(self._announce_changes()), asyncio.create_task(self._expire_when_idle())
        try:
            async with self._sessions.run():
                yield
        finally:
            self._listeners.close()
            for task in tasks:
                task.cancel()

    async def close(self) -> None:
        await self._agents.close()
        if self._expired:
            await self._expired

    def _handler_of(self, ctx: ServerRequestContext[Any]) -> ToolHandler:
        return self._agents.listed_by(client_of(ctx.request))

    def _handlers(self) -> Mapping[str | None, ToolHandler]:
        return {id: self._agents.seen_by(id) for id in (*self._agents.handlers, *self._legacy_sessions, None)}

    async def _handle(
        self, ctx: ServerRequestContext[Any], name: str, arguments: Json, confirm: Confirm | None
    ) -> Reply:
        if self._requests >= _MAX_REQUESTS:
            advice = f"Nothing ran. This caller has {_MAX_REQUESTS} requests open: wait for one to end."
            return Reply({"status": "refused", "reason": Reason.TOO_MANY_REQUESTS, "next": advice})
        self._requests += 1
        try:
            if self._expired:  # the old browser must give back its share of the quota and its profile first
                await asyncio.shield(self._expired)
            return await self._agents.handle(client_of(ctx.request), name, arguments, confirm)
        finally:
            self._requests -= 1
            self._used = time.monotonic()

    async def _expire_when_idle(self) -> None:
        idle = self._quota.idle_timeout
        while True:
            await asyncio.sleep(min(idle / 10, 5))
            calls = (call for page in self._browser.pages for call in page.calls.router.active.values())
            if (
                self._requests
                or any(call.is_running for call in calls)
                or self._browser not in self._quota.in_use
            ):
                self._used = time.monotonic()
            elif time.monotonic() - self._used >= idle:
                self._expired = asyncio.create_task(self._agents.close())
                self._browser = self._browser.successor()
                self._browser.context.add_notice(
                    f"Your browser was closed after {idle:g} s without use, with its tabs and results. "
                    "Call open_page again; the site may ask for a new sign-in.",
                )
                self._use(self._new_handler(self._browser))
                self._agents = Agents(self.handler)
