"""ASGI helpers: a request to an app in this process, its cookies and its lifespan state."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anyio
from starlette import responses
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Scope

from pywebmcp.core.tools import Json
from pywebmcp.site._call import Caller
from pywebmcp.site._http import SiteResponse

COOKIES = "pywebmcp.cookies"


@dataclass
class AsgiResponse:
    """What an ASGI app answered."""

    status: int = 500
    headers: Headers = field(default_factory=Headers)
    body: bytearray = field(default_factory=bytearray)
    error: Exception | None = None
    """What the app raised after its answer was complete, as a background task or a dependency may."""


def to_starlette(response: SiteResponse, cookies: Iterable[tuple[bytes, bytes]] = ()) -> responses.Response:
    head = response.status, response.headers or None, response.content_type
    if response.stream:
        sent: responses.Response = responses.StreamingResponse(response.stream, *head)
    else:
        sent = responses.Response(response.body, *head)
    sent.raw_headers += cookies
    return sent


def pass_cookies_on(reply: AsgiResponse, caller: Caller) -> None:
    """Add the reply's cookies to the response that a browser gets. One may hold a changed session."""
    if caller.via != "server_agent":
        cookies = caller.request.scope.get(COOKIES, [])
        cookies += (each for each in reply.headers.raw if each[0] == b"set-cookie")


def lifespan_state(app: Starlette) -> Json:
    """The app's state, filled in at start-up. A request's own state also has what middleware put there."""
    state: Json = {}
    lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def recording(app: Any) -> AsyncIterator[Any]:
        async with lifespan(app) as given:
            state.update(given or {})
            yield given

    app.router.lifespan_context = recording
    return state


async def exchange(app: ASGIApp, scope: Scope, body: bytes) -> AsgiResponse:
    reply, complete = AsgiResponse(), anyio.Event()
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        if unread:
            return unread.pop()
        await complete.wait()
        return {"type": "http.disconnect"}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            reply.status, reply.headers = message["status"], Headers(raw=list(message.get("headers", ())))
        elif message["type"] == "http.response.body":
            reply.body += message.get("body", b"")
            if not message.get("more_body"):
                complete.set()

    try:
        await app(scope, receive, send)
    except Exception as error:
        if not complete.is_set() or reply.status >= 500:
            raise
        reply.error = error
    return reply
