"""The WebSocket transport, for a browser that another program started."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from pywebmcp.browser.cdp.connection import Connection
from pywebmcp.browser.cdp.remote import FAILURES, RemoteEndpoint
from pywebmcp.browser.chromium.executable import announced_endpoints
from pywebmcp.core.errors import BrowserError

_CONSENT_TIMEOUT = 300
_CONSENT_NOTICE_DELAY = 1
_FAILURES = (*FAILURES, WebSocketException)
_SWITCH_ON = (
    "In Chrome, Chromium, Edge or Brave, open chrome://inspect/#remote-debugging and switch on "
    '"Allow remote debugging for this browser instance"'
)


class _Handshake(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # following one would hand our headers to another server


def _socket_url(remote: RemoteEndpoint) -> str:
    try:
        named = remote.request("GET", "/json/version")["webSocketDebuggerUrl"]
    except HTTPError as error:
        error.close()
        if error.code != 404:
            raise
        named = "/devtools/browser"  # a browser that asks for consent serves nothing else
    return remote.socket_url(named)


async def _open(remote: RemoteEndpoint, on_waiting: Callable[[], None]) -> ClientConnection:
    url = remote.url.geturl()
    if remote.url.scheme.startswith("http"):
        url = await asyncio.to_thread(_socket_url, remote)
    # Chrome holds the handshake for as long as its consent prompt is open.
    timer = asyncio.get_running_loop().call_later(_CONSENT_NOTICE_DELAY, on_waiting)
    try:
        return await _Handshake(
            url,
            additional_headers=remote.headers,
            proxy=remote.proxied or None,
            open_timeout=_CONSENT_TIMEOUT,
            max_size=None,
            compression=None,
            ping_interval=None,
        )
    finally:
        timer.cancel()


def _status(error: Exception) -> int | None:
    if isinstance(error, InvalidStatus):
        return error.response.status_code
    return error.code if isinstance(error, HTTPError) else None


def _explain(host: str, error: Exception) -> BrowserError:
    """The error's own text is left out where it could quote the URL or a header."""
    status = _status(error)
    if status in (401, 403):
        return BrowserError(
            f"The browser at {host} refused the connection (HTTP {status}). If the person declined its "
            "prompt, ask them before trying again. If it needs a token, check the URL and --header."
        )
    if isinstance(error, TimeoutError):
        return BrowserError(f"The browser at {host} did not answer in time. Try again, and allow its prompt.")
    cause = error.reason if isinstance(error, URLError) else error
    why = f"HTTP {status}" if status else getattr(cause, "strerror", None) or "it does not speak DevTools"
    return BrowserError(
        f"No browser answers at {host}: {why}. {_SWITCH_ON}, and connect to `auto`. Or start one with "
        "--remote-debugging-port=9222 and a --user-data-dir of its own, and connect to http://127.0.0.1:9222."
    )


async def _open_named(
    endpoint: str, headers: Mapping[str, str], on_waiting: Callable[[], None]
) -> ClientConnection:
    try:
        url = urlsplit(endpoint)
        usable = url.scheme in ("http", "https", "ws", "wss") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BrowserError(
            "The endpoint is not an http or ws URL. Give one such as http://127.0.0.1:9222, or `auto`."
        )
    remote = RemoteEndpoint(endpoint, headers)
    try:
        return await _open(remote, on_waiting)
    except _FAILURES as error:
        raise _explain(remote.host, error) from None


async def _open_auto(on_waiting: Callable[[], None]) -> ClientConnection:
    for endpoint in announced_endpoints():
        remote = RemoteEndpoint(endpoint, {})
        try:
            return await _open(remote, on_waiting)
        except _FAILURES as error:
            if _status(error) == 403 or isinstance(error, TimeoutError):
                raise _explain(remote.host, error) from None
    raise BrowserError(f"No running browser has remote debugging on. {_SWITCH_ON}. Then try again.")


async def attach(
    connection: Connection, endpoint: str, headers: Mapping[str, str], on_waiting: Callable[[], None]
) -> asyncio.Task[None]:
    """Join the connection to the endpoint. The task carries its messages until either side closes."""
    if endpoint == "auto":
        socket = await _open_auto(on_waiting)
    else:
        socket = await _open_named(endpoint, headers, on_waiting)
    outbox: asyncio.Queue[str | None] = asyncio.Queue()
    connection.write = lambda message: outbox.put_nowait(json.dumps(message))
    connection.hang_up = lambda: outbox.put_nowait(None)

    async def write() -> None:
        with suppress(ConnectionClosed):
            while (message := await outbox.get()) is not None:
                await socket.send(message)
        await socket.close()

    async def read() -> None:
        with suppress(ConnectionClosed):
            async for message in socket:
                connection.receive(message, json.loads)
        connection.close()

    async def carry() -> None:
        await asyncio.gather(write(), read())

    return asyncio.create_task(carry())
