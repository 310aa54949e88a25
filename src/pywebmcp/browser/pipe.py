"""The wire's messages on the pipe of a browser that we launched."""

from __future__ import annotations

import asyncio
from typing import cast

from pywebmcp.browser.cbor import ENVELOPE, MARK, decode, encode
from pywebmcp.browser.wire import Wire


class Pipe(asyncio.Protocol):
    """`out` is for platforms with a pipe for each direction."""

    def __init__(self, wire: Wire, out: asyncio.WriteTransport | None = None) -> None:
        self._wire = wire
        self._out = out
        self._unread = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        out = self._out or cast(asyncio.WriteTransport, transport)
        self._wire.write = lambda message: None if out.is_closing() else out.write(encode(message))
        self._wire.hang_up = out.abort

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= ENVELOPE.size:
            mark, length = ENVELOPE.unpack_from(self._unread)
            if mark != MARK:
                self._wire.close()
                return
            if len(self._unread) < (end := ENVELOPE.size + length):
                return
            message = bytes(memoryview(self._unread)[ENVELOPE.size : end])
            del self._unread[:end]
            self._wire.receive(message, decode)

    def connection_lost(self, exc: Exception | None) -> None:
        self._wire.close()
