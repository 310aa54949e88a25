"""The inspector's port: fixed files for anyone on loopback, and a socket for whoever has the token."""

from __future__ import annotations

import asyncio
import json
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from pywebmcp.core.errors import ConfigError, WebMCPError
from pywebmcp.core.limits import MAX_INPUT_CHARS
from pywebmcp.core.text import inert, to_json
from pywebmcp.inspector.requests import Requests
from pywebmcp.inspector.state import InspectorState
from pywebmcp.inspector.timeline import KEPT_CALLS

_TOKEN_TIMEOUT = 10
_UPDATE_INTERVAL = 0.05  # a page that registers in a loop must not redraw the inspector each time
_WRONG_TOKEN = 4401
_MAX_MESSAGE = 8 * MAX_INPUT_CHARS  # JSON spends up to six bytes on a character
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src ws://{host}; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ConfigError(
            f"Cannot listen on port {port}: {cause}. Choose another, or drop --port."
        ) from error
    # asyncio sets this only on sockets that it makes. Without it a reply can wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class App:
    """There is no cookie, since a browser would send it to every other port of this host."""

    def __init__(self, state: InspectorState, requests: Requests, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        self.ticket: str | None = secrets.token_urlsafe(32)
        """Good for the token once. It goes on a browser's command line, which other users can read."""
        self._state = state
        self._requests = requests
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._files = {f"/{each.name}": each for each in (files(__package__) / "static").iterdir()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if scope["type"] == "http":
            await self._response(host, origin, scope["path"])(scope, receive, send)
            return
        connection = WebSocket(scope, receive, send)
        with suppress(WebSocketDisconnect):
            if host in self._hosts and origin == f"http://{host}":
                await self._converse(connection)
            else:
                await connection.close()

    def _response(self, host: str, origin: str | None, path: str) -> Response:
        if host not in self._hosts:
            return PlainTextResponse("This Host is not the inspector's. Use the link that it printed.", 421)
        if origin not in (None, f"http://{host}"):
            return PlainTextResponse("Other pages may not call the inspector.", 403)
        file = self._files.get("/index.html" if path == "/" else path)
        if not file or not (kind := _TYPES.get(file.name.rpartition(".")[2])):
            return PlainTextResponse("The inspector is at /.", 404)
        headers = _HEADERS | {"Content-Security-Policy": _POLICY.format(host=host)}
        return Response(file.read_bytes(), headers=headers, media_type=kind)

    def _admits(self, shown: str) -> bool:
        if self.ticket and secrets.compare_digest(shown.encode(), self.ticket.encode()):
            self.ticket = None
            return True
        return secrets.compare_digest(shown.encode(), self.token.encode())

    async def _converse(self, connection: WebSocket) -> None:
        await connection.accept()
        shown = ""
        with suppress(TimeoutError, KeyError):
            shown = await asyncio.wait_for(connection.receive_text(), _TOKEN_TIMEOUT)
        if not self._admits(shown or ""):
            await connection.close(_WRONG_TOKEN)
            return
        model = self._requests.model_name
        hello = {"token": self.token, "model": model, "kept": KEPT_CALLS, "maxInput": MAX_INPUT_CHARS}
        await _send(connection, {"hello": hello | {"drafts": self._requests.drafts}})
        feeds = [
            self._state.start(feed(connection))
            for feed in (self._feed_tabs, self._feed_calls, self._feed_task)
        ]
        try:
            async for text in connection.iter_text():
                self._state.start(self._reply(connection, text))
        finally:
            for feed in feeds:
                feed.cancel()

    async def _reply(self, connection: WebSocket, text: str) -> None:
        id, name, arguments = json.loads(text)
        reply: dict[str, object] = {"error": "The inspector failed. Its terminal has the details."}
        try:
            reply = {"value": await self._requests.handle(name, arguments)}
        except WebMCPError as error:
            reply = {"error": inert(str(error))}
        finally:
            await _send(connection, {"reply": id, **reply})

    async def _follow(self, read: Callable[[], object], seen: object) -> None:
        await asyncio.sleep(_UPDATE_INTERVAL)
        await self._state.condition.until(lambda: read() != seen)

    async def _feed_tabs(self, connection: WebSocket) -> None:
        state = self._state
        while True:
            seen = state.changes
            await _send(connection, await state.tabs())
            await self._follow(lambda: state.changes, seen)

    async def _feed_task(self, connection: WebSocket) -> None:
        builder = self._requests.builder
        while True:
            seen = builder.changes
            await _send(connection, {"task": builder.shown()})
            await self._follow(lambda: builder.changes, seen)

    async def _feed_calls(self, connection: WebSocket) -> None:
        """Only what is newest is sent, so nothing queues up for a slow reader."""
        state, timeline, revision = self._state, self._state.timeline, 0
        while True:
            calls, revision, questions = timeline.since(revision), timeline.revision, state.questions
            await _send(connection, {"calls": calls, "questions": list(questions.values())})
            await self._follow(lambda: (timeline.revision, state.questions), (revision, questions))


async def _send(connection: WebSocket, message: object) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # its page has gone
        await connection.send_text(to_json(message))


async def serve(
    state: InspectorState, requests: Requests, listener: socket.socket, on_ready: Callable[[str, str], None]
) -> None:
    """Serve until a signal comes. `on_ready` gets a lasting link, and one that works once."""
    port = listener.getsockname()[1]
    app = App(state, requests, port)
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=_MAX_MESSAGE,
        ws_per_message_deflate=False,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    on_ready(f"http://127.0.0.1:{port}/#{app.token}", f"http://127.0.0.1:{port}/#{app.ticket}")
    await uvicorn.Server(config).serve([listener])
