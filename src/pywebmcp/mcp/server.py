"""The desk's tools on the official SDK, for old and new protocol revisions."""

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
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from pywebmcp.bridge.approval import Confirm
from pywebmcp.core.model_output import Reply
from pywebmcp.core.tools import Json, Tool
from pywebmcp.mcp.asking import Asking, is_modern
from pywebmcp.mcp.desk import Desk
from pywebmcp.mcp.fixed import FIXED_TOOLS, INSTRUCTIONS
from pywebmcp.mcp.stdio import stdio_streams

_BURST = 0.1
_PROGRESS_EVERY = 2.0
_NOTIFIED_SESSIONS = 32


class _Server(Server[Any]):
    def create_initialization_options(self, *given: Any, **named: Any) -> InitializationOptions:
        """The SDK's HTTP transport asks with no options, which would deny that the list changes."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class DeskServer:
    def __init__(self, desk: Desk) -> None:
        self._changed = asyncio.Event()
        self._use(desk)
        self._asking = Asking()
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

    def _use(self, desk: Desk) -> None:
        self.desk = desk
        desk.browser.context.tool_listeners.append(self._changed.set)
        self._changed.set()

    def _desk_of(self, ctx: ServerRequestContext[Any]) -> Desk:
        """The desk whose tools a client lists."""
        return self.desk

    def _desks(self) -> Mapping[str | None, Desk]:
        """Every desk, under its session id if it has one."""
        return {None: self.desk}

    async def _handle(
        self, ctx: ServerRequestContext[Any], name: str, arguments: Json, confirm: Confirm | None
    ) -> Reply:
        return await self.desk.handle(name, arguments, confirm)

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
        desk = self._desk_of(ctx)
        mirrored = [desk.mirror.definition(name, each.tool) for name, each in desk.mirrored().items()]
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tool) for tool in FIXED_TOOLS + mirrored]
        )

    async def _call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        self._note_client(ctx)
        wants_progress = ctx.meta and ctx.meta.get("progress_token") is not None
        progress = asyncio.create_task(_report_progress(ctx.session)) if wants_progress else None
        try:
            reply = await self._asking.run(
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
            await asyncio.sleep(_BURST)
            self._changed.clear()
            await asyncio.gather(*(page.discovery.refresh() for page in self.desk.browser.pages))
            now = {
                key: {name: each.tool for name, each in desk.mirrored().items()}
                for key, desk in self._desks().items()
            }
            changed = [key for key in now | announced if now.get(key, {}) != announced.get(key, {})]
            announced = now
            if changed:  # a stream does not say whose it is, and a notice holds nothing
                await self._bus.publish(ToolsListChanged())
            for session in filter(None, map(self._legacy_sessions.get, changed)):
                with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                    await session.send_tool_list_changed()


async def _report_progress(session: ServerSession) -> None:
    for seconds in count(_PROGRESS_EVERY, _PROGRESS_EVERY):
        await asyncio.sleep(_PROGRESS_EVERY)
        await session.report_progress(seconds, message=f"Still running after {seconds:g} s")
