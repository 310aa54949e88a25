"""The background process. It serves commands until it is closed, replaced or idle."""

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
from pywebmcp.cli.background.jobs import JOBS, Visit
from pywebmcp.cli.background.keeper import Keeper
from pywebmcp.cli.background.place import Json, Place, encode, installation
from pywebmcp.cli.show import refusal
from pywebmcp.core.errors import BrowserError, WebMCPError
from pywebmcp.core.limits import MAX_INPUT_CHARS
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.policy import ApprovalRequest, approve_all

_IDLE = 3600.0
_MAX_LINE = 16 * MAX_INPUT_CHARS  # JSON spends up to 12 bytes on a character
_FOR_THE_LAST_ONE = 15
_FOR_REPLIES = 5


class _Warnings(logging.Handler):
    """Passes on what cannot wait for the reply, such as that the browser is asking for consent."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        super().__init__(logging.WARNING)
        self._writer = writer

    def emit(self, record: logging.LogRecord) -> None:
        self._writer.write(encode({"warning": record.getMessage()}))


class Server:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._installation = installation()
        self._knock, self._answer = secrets.token_hex(), secrets.token_hex()
        self._keeper: Keeper | None = None
        self._idle = _IDLE
        self._has_served = False
        self._visits: set[asyncio.Task[Any] | None] = set()
        self._stirred, self._stopping, self._closed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        if sys.platform == "win32":
            listener = await asyncio.start_server(self._greet, "127.0.0.1", 0, limit=_MAX_LINE)
        else:
            if isinstance(stale := self._place.read_card().get("address"), str):
                Path(stale).unlink(missing_ok=True)
            path = os.path.join(self._place.folder, f"{os.getpid()}.sock")
            listener = await asyncio.start_unix_server(self._greet, path, limit=_MAX_LINE)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._stop, "was ended by a signal")
        address = listener.sockets[0].getsockname()
        self._place.write_card(address=address, pid=os.getpid(), knock=self._knock, answer=self._answer)
        with suppress(BrokenPipeError):
            os.write(1, b"\n")
        watch = asyncio.create_task(self._end_when_idle())
        await self._stopping.wait()
        watch.cancel()
        listener.close()
        if isinstance(address, str):
            Path(address).unlink(missing_ok=True)
        if self._keeper:
            await self._keeper.browser.close()
        self._closed.set()
        if visits := [visit for visit in self._visits if visit]:
            await asyncio.wait(visits, timeout=_FOR_REPLIES)

    def _stop(self, why: str | None = None) -> None:
        """`why` is told to the next command, where nobody asked for the end."""
        if not self._stopping.is_set():
            self._stopping.set()
            with suppress(FileNotFoundError):  # the system empties the folder at logout
                self._place.write_card(ended=why)

    async def _end_when_idle(self) -> None:
        was_busy = False
        while True:
            self._stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._idle):
                    await self._stirred.wait()
            touched = not self._stirred.is_set() and self._keeper and await self._keeper.was_touched()
            busy = bool(touched or self._visits or (self._keeper and self._keeper.busy))
            # A call that ended meanwhile gets a whole period more, for its result to be fetched.
            if not (self._stirred.is_set() or busy or was_busy):
                return self._stop(f"closed itself after {self._idle:g} s without a command")
            was_busy = bool(self._keeper and self._keeper.busy)

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError, ValueError):
                knock = await reader.readline()
                if hmac.compare_digest(knock, encode(self._knock)) and not self._stopping.is_set():
                    self._visits.add(asyncio.current_task())
                    writer.write(encode(self._answer))
                    await self._attend(reader, writer)
        finally:
            writer.close()
            self._visits.discard(asyncio.current_task())
            self._stirred.set()

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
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
        if not self._has_served and len(self._visits) == 1:
            self._stop()  # a first command that fails leaves nothing behind
        if not work.cancelled():
            writer.write(encode(work.result()))
            writer.transport.set_write_buffer_limits(0)
            await writer.drain()

    async def _reply(self, request: Json, confirm: Confirm) -> Json:
        if request["job"] == "close":
            self._stop()
            await self._closed.wait()
            return {"attached": bool(self._keeper and self._keeper.browser.settings.connect)}
        reply: Json = {}
        cursor = None
        try:
            if request["installation"] != self._installation or self._stopping.is_set():
                return self._make_way(request)
            keeper = self._keeper = self._keeper or self._first_keeper(request)
            settings = keeper.settings_for(request)
            reply["json"] = settings.json
            self._idle = request["arguments"].pop("idle", None) or self._idle
            cursor, confirm = keeper.cursor_for(request), approve_all if request["yes"] else confirm
            visit = Visit(cursor, settings, confirm, self._place, request["session"], request["terminal"])
            reply |= await JOBS[request["job"]](visit, **request["arguments"])
            self._has_served = True
            if request["job"] == "close_session" and len(self._visits) == 1 and not keeper.browser.pages:
                self._stop()
        except Refusal as refused:
            outcome = refused.outcome
            reply |= {"data": outcome.as_json(), "code": outcome.exit_code, "error": outcome.error}
        except WebMCPError as error:
            reply |= refusal(error, request["arguments"].get("url", ""))
        if self._keeper and cursor and request["job"] != "names":
            reply["notes"] = [*reply.get("notes", ()), *self._keeper.news(cursor)]
        return reply

    def _first_keeper(self, request: Json) -> Keeper:
        if not request["starts"]:
            raise BrowserError(f"No browser is open. Run {self._place.command('open URL')} first.")
        return Keeper(self._place, request)

    def _make_way(self, request: Json) -> Json:
        """Nothing of the request has run, so a command that can start a browser may send it again."""
        if request["starts"] and len(self._visits) == 1 and not (self._keeper and self._keeper.busy):
            self._stop("belonged to another installation of pywebmcp")
        if self._stopping.is_set():
            return {"replaced": True}
        raise BrowserError(
            "pywebmcp has been upgraded or moved since this browser started, so nothing ran. "
            f"{self._place.command('open URL')} replaces it once no call is running or waiting, and "
            f"{self._place.command('close')} ends it now. Either way its tabs are lost."
        )


def main(name: str) -> None:
    place = Place(name)
    os.chdir(place.folder)  # or it would pin the folder of the first command
    # Held to the end, so that a successor finds the profile free.
    with FileLock(place.file("lock"), timeout=_FOR_THE_LAST_ONE, mode=0o600):
        asyncio.run(Server(place).run())


if __name__ == "__main__":
    main(sys.argv[1])
