"""The DevTools protocol's own encoding, a profile of CBOR, to and from the values that its JSON would give.

The browser speaks it inside. Asking for JSON makes it convert every message, which is a third of the
time that a large result takes. See `third_party/inspector_protocol/crdtp/cbor.h` in Chromium.
"""

from __future__ import annotations

import asyncio
import struct
from base64 import b64encode
from functools import lru_cache, partial
from math import isfinite
from typing import Any, cast

import cbor2

from pywebmcp.browser.cdp.connection import Connection

ENVELOPE = struct.Struct(">3sI")
"""What precedes every map and list, and so every message: a mark, and the length of what follows."""
MARK = b"\xd8\x18\x5a"

_ENVELOPED, _BINARY = 24, 22
_TOOL_RESPONDED = cbor2.dumps("method") + cbor2.dumps("WebMCP.toolResponded")
_AS_IS = frozenset({str, int, bool, type(None)})


def encode(value: Any) -> bytes:
    if isinstance(value, str):
        return cbor2.dumps(value if value.isascii() else value.encode("utf-16-le", "surrogatepass"))
    if isinstance(value, dict):
        body = b"\xbf%b\xff" % b"".join([_key(key) + encode(each) for key, each in value.items()])
    elif isinstance(value, (list, tuple)):
        body = b"\x9f%b\xff" % b"".join(map(encode, value))
    elif value is None or (isinstance(value, int) and -(2**31) <= value < 2**31):
        return cbor2.dumps(value)
    else:
        return cbor2.dumps(float(value))
    return ENVELOPE.pack(MARK, len(body)) + body


_key = lru_cache(encode)


def decode(data: bytes) -> Any:
    """Raises `ValueError` for what is not in the profile."""
    try:
        return _plain(cbor2.loads(data, str_errors="replace"))
    except RecursionError:
        return None  # a page can nest a value that deep, and the message around it must still arrive
    except (cbor2.CBORDecodeError, TypeError) as error:
        raise ValueError(error) from error


def _decode_message(data: bytes) -> Any:
    """A tool's `output` stays a function that decodes it. It can be large, and is mostly not needed."""
    if not data.startswith(_TOOL_RESPONDED, 1):
        return decode(data)
    message = cbor2.loads(data)
    params = cbor2.loads(message.pop("params").value, str_errors="replace")
    output = partial(_plain, params.pop("output", None))
    return _plain(message) | {"params": _plain(params) | {"output": output}}


def _plain(value: object) -> Any:
    match value:
        case dict():
            return {
                _plain(key): each if type(each) in _AS_IS else _plain(each) for key, each in value.items()
            }
        case list():
            return [*map(_plain, value)]
        case cbor2.CBORTag() if value.tag == _ENVELOPED:
            return decode(value.value)
        case cbor2.CBORTag() if value.tag == _BINARY:
            return b64encode(value.value).decode()
        case bytes():
            return value.decode("utf-16-le", "surrogatepass")
        case float():
            return int(value) if value.is_integer() else value if isfinite(value) else None
    return value


class Pipe(asyncio.Protocol):
    """`out` is for platforms with a pipe for each direction."""

    def __init__(self, connection: Connection, out: asyncio.WriteTransport | None = None) -> None:
        self._connection = connection
        self._out = out
        self._unread = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        out = self._out or cast(asyncio.WriteTransport, transport)
        self._connection.write = lambda message: None if out.is_closing() else out.write(encode(message))
        self._connection.hang_up = out.abort

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= ENVELOPE.size:
            mark, length = ENVELOPE.unpack_from(self._unread)
            if mark != MARK:
                self._connection.close()
                return
            if len(self._unread) < (end := ENVELOPE.size + length):
                return
            message = bytes(memoryview(self._unread)[ENVELOPE.size : end])
            del self._unread[:end]
            self._connection.receive(message, _decode_message)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.close()
