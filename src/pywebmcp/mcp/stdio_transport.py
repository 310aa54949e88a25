"""The SDK's stdio transport on asyncio's pipes, which saves its three thread hops for each call."""

from __future__ import annotations

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.server.stdio import stdio_server

_MAX_LINE = 2**27


class _Pipes:
    """As much of `anyio.AsyncFile` as `stdio_server` uses."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        pass


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


@asynccontextmanager
async def stdio_streams() -> AsyncIterator[tuple[Any, Any]]:
    pipes: Any = None
    if sys.platform != "win32" and _is_pipe(0) and _is_pipe(1):
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_MAX_LINE)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(0), "rb"))
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(1), "wb"))
        os.dup2(2, 1)  # a stray print must not reach the client
        pipes = _Pipes(reader, writer)
    async with stdio_server(pipes, pipes) as streams:
        yield streams
