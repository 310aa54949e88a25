"""Reaching a browser that somebody else started, over its DevTools WebSocket."""

from __future__ import annotations

import asyncio
import json
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from pywebmcp.browser.wire import Wire
from pywebmcp.core.errors import BrowserError


def _socket_url(endpoint: str) -> str:
    if endpoint.startswith(("ws://", "wss://")):
        return endpoint
    if not endpoint.startswith(("http://", "https://")):
        raise ValueError("it is not an http or ws URL")
    with urllib.request.urlopen(f"{endpoint.rstrip('/')}/json/version", timeout=10) as response:
        return str(json.load(response)["webSocketDebuggerUrl"])


async def attach(wire: Wire, endpoint: str) -> asyncio.Task[None]:
    """Join the wire to the endpoint. The task carries its messages until either side closes."""
    try:
        url = await asyncio.to_thread(_socket_url, endpoint)
        socket = await connect(url, max_size=None, compression=None, ping_interval=None)
    except (OSError, ValueError, KeyError, WebSocketException) as error:
        # The rest of an endpoint's URL is often its secret.
        host = urlsplit(endpoint).netloc.rpartition("@")[2] or endpoint
        raise BrowserError(
            f"No browser answers at {host}: {error}. Start one with --remote-debugging-port=9222 and "
            "a --user-data-dir of its own, then connect to http://127.0.0.1:9222."
        ) from error
    outbox: asyncio.Queue[bytes | None] = asyncio.Queue()
    wire.write = outbox.put_nowait
    wire.hang_up = lambda: outbox.put_nowait(None)

    async def write() -> None:
        with suppress(ConnectionClosed):
            while (message := await outbox.get()) is not None:
                await socket.send(message, text=True)
        await socket.close()

    async def read() -> None:
        with suppress(ConnectionClosed):
            async for message in socket:
                wire.receive(message)
        wire.close()

    async def carry() -> None:
        await asyncio.gather(write(), read())

    return asyncio.create_task(carry())
