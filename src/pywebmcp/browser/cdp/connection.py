"""The DevTools connection: commands, replies and events, over a pipe or a WebSocket.

Replies and events are handed over synchronously and in order, since "the tool answered, then its
page went away" and the reverse are different outcomes.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from pywebmcp.core.tools import Json

OnReply = Callable[["Json | ProtocolError"], None]
OnEvent = Callable[[str, Json], None]
Data = TypeVar("Data")


class ProtocolError(Exception):
    """The browser rejected a command, or its target went away first."""


class Connection:
    def __init__(self) -> None:
        self.write: Callable[[Json], None] = lambda message: None
        self.hang_up: Callable[[], None] = lambda: None
        self.on_close: Callable[[], None] = lambda: None
        self.closed = False
        self.ids = count(1)
        self.sessions: dict[str | None, CDPSession] = {}
        self.observers: dict[str, Callable[[str | None, Json], None]] = {}
        """Each hears one kind of event from every session, before that session does."""
        self.browser = CDPSession(self, None)

    def receive(self, data: Data, decode: Callable[[Data], Any]) -> None:
        try:
            message = decode(data)
            session = self.sessions.get(message.get("sessionId"))
        except (ValueError, RecursionError, AttributeError, TypeError):
            self.close()  # it may have been a reply, for which someone would wait for ever
            return
        if session:
            try:
                if observe := self.observers.get(message.get("method")):
                    observe(session.id, message["params"])
                session.receive(message)
            except Exception as error:  # one odd message must not cost every tab its connection
                asyncio.get_running_loop().call_exception_handler(
                    {"message": f"Failed to handle {message.get('method', 'a reply')}", "exception": error}
                )

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.hang_up()
            self.on_close()
            for session in list(self.sessions.values()):
                session.end()


class CDPSession:
    """The conversation with one target, or with the browser itself."""

    def __init__(self, connection: Connection, id: str | None) -> None:
        self.connection = connection
        self.id = id
        self.on_event: OnEvent = lambda method, params: None
        self._waiting: dict[int, OnReply] = {}
        connection.sessions[id] = self

    def post(self, method: str, params: Json | None = None, on_reply: OnReply | None = None) -> None:
        if self.connection.closed or self.id not in self.connection.sessions:
            if on_reply:
                on_reply(ProtocolError("The target is gone"))
            return
        message = {"id": (id := next(self.connection.ids)), "method": method, "params": params or {}}
        if self.id:
            message["sessionId"] = self.id
        self.connection.write(message)
        if on_reply:
            self._waiting[id] = on_reply

    def send(self, method: str, params: Json | None = None) -> asyncio.Future[Json]:
        future: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

        def settle(reply: Json | ProtocolError) -> None:
            if future.done():
                return
            if isinstance(reply, ProtocolError):
                future.set_exception(reply)
            else:
                future.set_result(reply)

        self.post(method, params, settle)
        return future

    def receive(self, message: Json) -> None:
        if "id" not in message:
            self.on_event(message["method"], message.get("params", {}))
        elif on_reply := self._waiting.pop(message["id"], None):
            match message:
                case {"result": dict(result)}:
                    on_reply(result)
                case {"error": {"message": str(text)}}:
                    on_reply(ProtocolError(text))
                case _:
                    on_reply(ProtocolError("The reply is not in the DevTools protocol"))

    def abandon(self) -> None:
        """Stop waiting for replies that a crashed or detached target will never send."""
        waiting, self._waiting = self._waiting, {}
        for on_reply in waiting.values():
            on_reply(ProtocolError("The target is gone"))

    def end(self) -> None:
        self.connection.sessions.pop(self.id, None)
        self.abandon()
