"""`Tenant`: the server, browser and agents of one token. No tenant can name another's tab."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.quota import Quota
from pywebmcp.core.limits import MAX_INPUT_CHARS
from pywebmcp.core.model_output import Reply
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json
from pywebmcp.mcp.http.agents import MAX_AGENTS, Agents, client_of
from pywebmcp.mcp.server import McpServer
from pywebmcp.mcp.tools import ToolHandler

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
