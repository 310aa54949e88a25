"""The daemon's server. It serves commands until it is closed, replaced or idle."""

from __future__ import annotations

import asyncio
import hmac
import json
import logging
import os
import secrets
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.session import CallOptions
from pywebmcp.cli.daemon.handlers import DaemonBrowser, RequestHandler
from pywebmcp.cli.daemon.protocol import DaemonFiles, Json, encode, installation
from pywebmcp.cli.output import refusal
from pywebmcp.core.errors import BrowserError, WebMCPError
from pywebmcp.core.limits import MAX_INPUT_CHARS
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.policy import ApprovalRequest, approve_all

_IDLE_TIMEOUT = 3600.0
_MAX_LINE = 16 * MAX_INPUT_CHARS  # JSON spends up to 12 bytes on a character
_LOCK_TIMEOUT = 15
_REPLY_TIMEOUT = 5


class _Warnings(logging.Handler):
    """Passes on what cannot wait for the reply, such as that the browser is asking for consent."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        super().__init__(logging.WARNING)
        self._writer = writer

    def emit(self, record: logging.LogRecord) -> None:
        self._writer.write(encode({"warning": record.getMessage()}))


class Server:
    def __init__(self, files: DaemonFiles) -> None:
        self._files = files
        self._installation = installation()
        self._client_secret, self._server_secret = secrets.token_hex(), secrets.token_hex()
        self._owner: DaemonBrowser | None = None
        self._idle = _IDLE_TIMEOUT
        self._has_served = False
        self._requests: set[asyncio.Task[Any] | None] = set()
        self._activity, self._stopping, self._closed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        if sys.platform == "win32":
            listener = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_MAX_LINE)
        else:
            if isinstance(stale := self._files.read_state().get("address"), str):
                Path(stale).unlink(missing_ok=True)
            path = os.path.join(self._files.folder, f"{os.getpid()}.sock")
            listener = await asyncio.start_unix_server(self._accept, path, limit=_MAX_LINE)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._stop, "was ended by a signal")
        address = listener.sockets[0].getsockname()
        self._files.write_state(
            address=address, pid=os.getpid(), knock=self._client_secret, answer=self._server_secret
        )
        with suppress(BrokenPipeError):
            os.write(1, b"\n")
        watch = asyncio.create_task(self._end_when_idle())
        await self._stopping.wait()
        watch.cancel()
        listener.close()
        if isinstance(address, str):
            Path(address).unlink(missing_ok=True)
        if self._owner:
            await self._owner.browser.close()
        self._closed.set()
        if requests := [task for task in self._requests if task]:
            await asyncio.wait(requests, timeout=_REPLY_TIMEOUT)

    def _stop(self, why: str | None = None) -> None:
        """`why` is told to the next command, where nobody asked for the end."""
        if not self._stopping.is_set():
            self._stopping.set()
            with suppress(FileNotFoundError):  # the system empties the folder at logout
                self._files.write_state(ended=why)

    async def _end_when_idle(self) -> None:
        was_busy = False
        while True:
            self._activity.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._idle):
                    await self._activity.wait()
            touched = not self._activity.is_set() and self._owner and await self._owner.was_touched()
            busy = bool(touched or self._requests or (self._owner and self._owner.busy))
            # A call that ended meanwhile gets a whole period more, for its result to be fetched.
            if not (self._activity.is_set() or busy or was_busy):
                return self._stop(f"closed itself after {self._idle:g} s without a command")
            was_busy = bool(self._owner and self._owner.busy)

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError, ValueError):
                greeting = await reader.readline()
                if hmac.compare_digest(greeting, encode(self._client_secret)) and not self._stopping.is_set():
                    self._requests.add(asyncio.current_task())
                    writer.write(encode(self._server_secret))
                    await self._serve(reader, writer)
        finally:
            writer.close()
            self._requests.discard(asyncio.current_task())
            self._activity.set()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers: asyncio.Queue[bool | None] = asyncio.Queue()

        async def confirm(request: ApprovalRequest) -> bool | None:
            writer.write(encode({"question": str(request)}))
            return await answers.get()

        async def listen() -> None:
            with suppress(ConnectionError, ValueError):
                while line := await reader.readline():
                    answers.put_nowait(json.loads(line))
            work.cancel()  # the command was interrupted or killed

        work = asyncio.create_task(self._reply(json.loads(await reader.readline()), confirm))
        listening = asyncio.create_task(listen())
        logging.getLogger("pywebmcp").addHandler(warnings := _Warnings(writer))
        await asyncio.wait([work])
        logging.getLogger("pywebmcp").removeHandler(warnings)
        listening.cancel()
        if not self._has_served and len(self._requests) == 1:
            self._stop()  # a first command that fails leaves nothing behind
        if not work.cancelled():
            writer.write(encode(work.result()))
            writer.transport.set_write_buffer_limits(0)
            await writer.drain()

    async def _reply(self, request: Json, confirm: Confirm) -> Json:
        if request["job"] == "close":
            self._stop()
            await self._closed.wait()
            return {"attached": bool(self._owner and self._owner.browser.settings.connect)}
        reply: Json = {}
        handler = None
        try:
            if request["installation"] != self._installation or self._stopping.is_set():
                return self._yield_to_other_installation(request)
            owner = self._owner = self._owner or self._first_browser(request)
            settings = owner.settings_for(request)
            reply["json"] = settings.json
            self._idle = request["idle"] or self._idle
            session, confirm = owner.session_for(request), approve_all if request["yes"] else confirm
            session.identify(request["session"] or request["terminal"])
            options = CallOptions(request["wait"], confirm, settings.timeout, strict=False)
            handler = RequestHandler(session, options, self._files, request["session"])
            reply |= await handler.handle(request["job"], request["arguments"])
            self._has_served = True
            if request["job"] == "close_session" and len(self._requests) == 1 and not owner.browser.pages:
                self._stop()
        except Refusal as refused:
            outcome = refused.outcome
            reply |= {"data": outcome.as_json(), "code": outcome.exit_code, "error": outcome.error}
        except WebMCPError as error:
            reply |= refusal(error, request["arguments"].get("url", ""))
        if handler and request["job"] != "known_tools":
            reply["notes"] = [*reply.get("notes", ()), *handler.news()]
        return reply

    def _first_browser(self, request: Json) -> DaemonBrowser:
        if not request["starts"]:
            raise BrowserError(f"No browser is open. Run {self._files.command('open URL')} first.")
        return DaemonBrowser(self._files, request)

    def _yield_to_other_installation(self, request: Json) -> Json:
        """Nothing of the request has run, so a command that can start a browser may send it again."""
        if request["starts"] and len(self._requests) == 1 and not (self._owner and self._owner.busy):
            self._stop("belonged to another installation of pywebmcp")
        if self._stopping.is_set():
            return {"replaced": True}
        raise BrowserError(
            "pywebmcp has been upgraded or moved since this browser started, so nothing ran. "
            f"{self._files.command('open URL')} replaces it once no call is running or waiting, and "
            f"{self._files.command('close')} ends it now. Either way its tabs are lost."
        )


def main(name: str) -> None:
    files = DaemonFiles(name)
    os.chdir(files.folder)  # or it would pin the folder of the first command
    # Held to the end, so that a successor finds the profile free.
    with FileLock(files.file("lock"), timeout=_LOCK_TIMEOUT, mode=0o600):
        asyncio.run(Server(files).run())


if __name__ == "__main__":
    main(sys.argv[1])
