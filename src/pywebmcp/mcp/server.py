"""`McpServer`: a `ToolHandler` on the official SDK, for old and new protocol revisions."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from pywebmcp.bridge.approval import Confirm
from pywebmcp.core.fixed_tools import FIXED_TOOLS, INSTRUCTIONS
from pywebmcp.core.model_output import Reply
from pywebmcp.core.tools import Json, Tool
from pywebmcp.mcp.elicitation import Elicitation, is_modern
from pywebmcp.mcp.stdio_transport import stdio_streams
from pywebmcp.mcp.tools import ToolHandler

_DEBOUNCE_DELAY = 0.1
_PROGRESS_INTERVAL = 2.0
_NOTIFIED_SESSIONS = 32


class _Server(Server[Any]):
    def create_initialization_options(self, *given: Any, **named: Any) -> InitializationOptions:
        """The SDK's HTTP transport asks with no options, which would deny that the list changes."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class McpServer:
    def __init__(self, handler: ToolHandler) -> None:
        self._changed = asyncio.Event()
        self._use(handler)
        self._elicitation = Elicitation()
        self._bus = InMemorySubscriptionBus()
        self._listeners = ListenHandler(self._bus)
        self._legacy_sessions: dict[str | None, ServerSession] = {}
        self._server = _Server(
            "webmcp",
            version=version("pywebmcp"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=self._listeners,
            get_tool_input_schema=lambda name: None,  # no tool has header parameters to check
        )
        self._server.middleware.clear()  # tracing, which costs a tenth of a call

    def _use(self, handler: ToolHandler) -> None:
        self.handler = handler
        handler.browser.context.tool_listeners.append(self._changed.set)
        self._changed.set()

    def _handler_of(self, ctx: ServerRequestContext[Any]) -> ToolHandler:
        """The handler whose tools a client lists."""
        return self.handler

    def _handlers(self) -> Mapping[str | None, ToolHandler]:
        """Every handler, under its session id if it has one."""
        return {None: self.handler}

    async def _handle(
        self, ctx: ServerRequestContext[Any], name: str, arguments: Json, confirm: Confirm | None
    ) -> Reply:
        return await self.handler.handle(name, arguments, confirm)

    async def serve_stdio(self) -> None:
        options = self._server.create_initialization_options()
        announcer = asyncio.create_task(self._announce_changes())
        try:
            async with stdio_streams() as (incoming, outgoing):
                await self._server.run(incoming, outgoing, options)
        finally:
            announcer.cancel()

    def _note_client(self, ctx: ServerRequestContext[Any]) -> None:
        """Keep the latest sessions. The SDK does not say when one ends."""
        if not is_modern(ctx):
            sessions = self._legacy_sessions
            id = None if ctx.request is None else ctx.request.headers.get("mcp-session-id")
            sessions[id] = sessions.pop(id, ctx.session)
            if len(sessions) > _NOTIFIED_SESSIONS:
                del sessions[next(iter(sessions))]

    async def _list_tools(self, ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        self._note_client(ctx)
        handler = self._handler_of(ctx)
        mirrored = [handler.mirror.definition(name, each.tool) for name, each in handler.mirrored().items()]
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tool) for tool in (*FIXED_TOOLS.values(), *mirrored)]
        )

    async def _call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        self._note_client(ctx)
        wants_progress = ctx.meta and ctx.meta.get("progress_token") is not None
        progress = asyncio.create_task(_report_progress(ctx.session)) if wants_progress else None
        try:
            reply = await self._elicitation.run(
                ctx, params, partial(self._handle, ctx, params.name, params.arguments or {})
            )
        finally:
            if progress:
                progress.cancel()
        if not isinstance(reply, Reply):
            return reply
        images = [types.ImageContent(data=image.data, mime_type=image.mime_type) for image in reply.images]
        return types.CallToolResult(
            content=[types.TextContent(text=reply.text()), *images], is_error=reply.is_error
        )

    async def _announce_changes(self) -> None:
        """Send one notice for each burst of changes to the mirrored tools."""
        announced: dict[str | None, dict[str, Tool]] = {}
        while await self._changed.wait():
            await asyncio.sleep(_DEBOUNCE_DELAY)
            self._changed.clear()
            await asyncio.gather(*(page.discovery.refresh() for page in self.handler.browser.pages))
            now = {
                key: {name: each.tool for name, each in handler.mirrored().items()}
                for key, handler in self._handlers().items()
            }
            changed = [key for key in now | announced if now.get(key, {}) != announced.get(key, {})]
            announced = now
            if changed:  # a stream does not say whose it is, and a notice holds nothing
                await self._bus.publish(ToolsListChanged())
            for session in filter(None, map(self._legacy_sessions.get, changed)):
                with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                    await session.send_tool_list_changed()


async def _report_progress(session: ServerSession) -> None:
    for seconds in count(_PROGRESS_INTERVAL, _PROGRESS_INTERVAL):
        await asyncio.sleep(_PROGRESS_INTERVAL)
        await session.report_progress(seconds, message=f"Still running after {seconds:g} s")
