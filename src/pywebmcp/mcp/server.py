"""The desk's tools on the official SDK, for old and new protocol revisions."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

import anyio
import mcp_types as types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from pywebmcp.core.tools import Tool
from pywebmcp.mcp.asking import Asking, is_modern
from pywebmcp.mcp.desk import Desk
from pywebmcp.mcp.fixed import FIXED_TOOLS, INSTRUCTIONS
from pywebmcp.mcp.replies import Reply
from pywebmcp.mcp.stdio import stdio_streams

_BURST = 0.1
_PROGRESS_EVERY = 2.0


class DeskServer:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._asking = Asking()
        self._bus = InMemorySubscriptionBus()
        self._legacy_session: ServerSession | None = None
        self._server = Server(
            "webmcp",
            version=version("pywebmcp"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self._server.middleware.clear()  # tracing, which costs a tenth of a call

    async def serve_stdio(self) -> None:
        options = self._server.create_initialization_options(NotificationOptions(tools_changed=True))
        announcer = asyncio.create_task(self._announce_changes())
        try:
            async with stdio_streams() as (incoming, outgoing):
                await self._server.run(incoming, outgoing, options)
        finally:
            announcer.cancel()

    def _note_client(self, ctx: ServerRequestContext[Any]) -> None:
        if self._legacy_session is None and not is_modern(ctx):
            self._legacy_session = ctx.session

    async def _list_tools(self, ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        self._note_client(ctx)
        mirrored = [
            self._desk.mirror.definition(name, each.tool) for name, each in self._desk.mirrored().items()
        ]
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
                ctx, params, partial(self._desk.handle, params.name, params.arguments or {})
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
        browser, changed = self._desk.browser, asyncio.Event()
        browser.on_tools_changed = changed.set
        changed.set()
        announced: dict[str, Tool] = {}
        while await changed.wait():
            await asyncio.sleep(_BURST)
            changed.clear()
            await asyncio.gather(*(page.refresh() for page in browser.pages))
            if (now := {name: each.tool for name, each in self._desk.mirrored().items()}) != announced:
                announced = now
                await self._bus.publish(ToolsListChanged())
                if self._legacy_session:
                    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                        await self._legacy_session.send_tool_list_changed()


async def _report_progress(session: ServerSession) -> None:
    for seconds in count(_PROGRESS_EVERY, _PROGRESS_EVERY):
        await asyncio.sleep(_PROGRESS_EVERY)
        await session.report_progress(seconds, message=f"Still running after {seconds:g} s")
