"""One request to an ASGI app in this process."""

from __future__ import annotations

from dataclasses import dataclass, field

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Scope

COOKIES = "pywebmcp.cookies"


@dataclass
class Reply:
    status: int = 500
    headers: Headers = field(default_factory=Headers)
    body: bytearray = field(default_factory=bytearray)
    error: Exception | None = None
    """What the app raised after its answer was complete, as a background task or a dependency may."""


def pass_cookies_on(reply: Reply, outer: Scope) -> None:
    """Add the reply's cookies to the response of the site's own route. One may hold a changed session."""
    outer.get(COOKIES, []).extend(each for each in reply.headers.raw if each[0] == b"set-cookie")


async def exchange(app: ASGIApp, scope: Scope, body: bytes) -> Reply:
    reply, complete = Reply(), anyio.Event()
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
