"""A reply as server-sent events: its text as it is written, and last the whole answer."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._http import PRIVATE, SiteResponse

EVENTS = "text/event-stream"

_HEARTBEAT = 1.0  # seconds. Some servers learn that a client has gone only by writing to it.
# So that neither nginx nor compressing middleware holds the events back.
_UNBUFFERED = {"X-Accel-Buffering": "no", "Content-Encoding": "identity"}

Write = Callable[[Callable[[str], None]], Coroutine[Any, Any, Json]]
"""Gives text to its argument as that comes, and returns the answer."""


def as_events(write: Write) -> SiteResponse:
    """`write` starts when the response is sent, and is cancelled if the client goes."""
    return SiteResponse(200, b"", EVENTS, PRIVATE | _UNBUFFERED, _events(write))


def _event(data: Json) -> bytes:
    return f"data: {to_json(data)}\n\n".encode()


async def _events(write: Write) -> AsyncIterator[bytes]:
    unsent: list[str] = []
    changed = asyncio.Event()

    def add(text: str) -> None:
        unsent.append(text)
        changed.set()

    writing = asyncio.create_task(write(add))
    writing.add_done_callback(lambda _: changed.set())
    try:
        while unsent or not writing.done():
            heartbeat = asyncio.get_running_loop().call_later(_HEARTBEAT, changed.set)
            await changed.wait()
            heartbeat.cancel()
            changed.clear()
            text = "".join(unsent)
            unsent.clear()
            yield _event({"delta": text}) if text else b":\n\n"
        yield _event(writing.result())
    finally:
        writing.cancel()
