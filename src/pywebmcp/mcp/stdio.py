"""The server on stdio. It runs for as long as its client lives, and no longer."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
from importlib import import_module
from types import ModuleType

from pywebmcp.config.parent import Parent
from pywebmcp.mcp.tools import ToolHandler

_PARENT_CHECK_INTERVAL = 0.5


async def _orphaned(parent: Parent) -> None:
    """A launcher that is killed may leave our standard input open, and no event tells of it."""
    while not parent.has_gone():
        await asyncio.sleep(_PARENT_CHECK_INTERVAL)


def _import_server() -> ModuleType:
    from pywebmcp.mcp.sdk_import import lean_sdk

    with lean_sdk():
        return import_module("pywebmcp.mcp.server")


async def _serve(handler: ToolHandler) -> None:
    # The SDK takes as long to import as the browser to start, so the two overlap.
    server = await asyncio.to_thread(_import_server)
    gc.freeze()  # what the imports built lasts as long as the process, so no collection need look at it
    gc.enable()
    await server.McpServer(handler).serve_stdio()


async def serve(handler: ToolHandler, url: str | None) -> None:
    if url:
        handler.open_first(url)
    serving, orphaned = asyncio.create_task(_serve(handler)), asyncio.create_task(_orphaned(Parent()))
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, orphaned.cancel)
    try:
        await asyncio.wait([serving, orphaned], return_when=asyncio.FIRST_COMPLETED)
    finally:
        orphaned.cancel()
        await handler.close()
        if not serving.done():
            os._exit(0)  # where the SDK reads in a thread, a normal exit waits for one more line
    serving.result()
