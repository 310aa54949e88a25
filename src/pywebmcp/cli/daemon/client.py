"""The daemon's client. Every command loads this module, so keep its imports light."""

from __future__ import annotations

import json
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pywebmcp.cli.daemon.protocol import DaemonFiles, Json, encode, installation
from pywebmcp.cli.options import wants_json
from pywebmcp.cli.output import ask_in_terminal, finish, note, reporting
from pywebmcp.config.parent import Parent
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.reasons import Reason

_GREETING_TIMEOUT = 15
_ATTEMPTS = 4


class _Connection:
    def __init__(self, address: str | list[Any]) -> None:
        if sys.platform == "win32":
            self.socket = socket.socket(socket.AF_INET)
        else:
            self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self._incoming = self.socket.makefile("rb")

    def exchange(self, message: object) -> Any:
        """What the other end says to a message, or None if it has gone."""
        with suppress(ConnectionError):
            self.socket.sendall(encode(message))
            while (line := self._incoming.readline()).endswith(b"\n"):
                said = json.loads(line)
                if not (isinstance(said, dict) and "warning" in said):
                    return said
                note(said["warning"])
        return None

    def close(self) -> None:
        self._incoming.close()
        self.socket.close()


def request(
    method: str,
    arguments: Json,
    *,
    name: str,
    session: str | None,
    as_json: bool = False,
    yes: bool = False,
    start: bool = False,
    acts: bool = False,
    wait: float | None = None,
    idle: float | None = None,
    **options: object,
) -> Json:
    """Send the daemon a request and return its reply, for `finish`. An error ends the command.

    With `start`, a browser that is not open is started. A request that `acts` is `unknown` if it is cut off.
    """
    with reporting(as_json, options):
        files, message = DaemonFiles(name), _message(method, arguments, options, session, start)
        message |= {"yes": yes, "wait": wait, "idle": idle}
        for _ in range(_ATTEMPTS):
            connection = _connect(files) or (_start(files) if start else None)
            if connection is None and not start:
                raise BrowserError(
                    f"No browser is open. {_loss(files)}Run {files.command('open URL')} first."
                )
            reply: Json = _send(connection, message, acts) if connection else {"replaced": True}
            if "replaced" not in reply:
                break
        else:
            raise BrowserError(f"The background browser did not start. See {files.file('log')}.")
    reply["json"] = (as_json or reply["json"]) if "json" in reply else wants_json(as_json, {}, lenient=True)
    if "error" in reply:
        finish(reply, lambda data: note(f"Error: {reply['error']}"))
    return reply


def peek(name: str, method: str, session: str | None = None, **arguments: object) -> Json | None:
    """The daemon's reply, or None if no browser is open."""
    connection = _connect(DaemonFiles(name))
    return _send(connection, _message(method, arguments, {}, session), acts=False) if connection else None


def _message(
    method: str, arguments: Json, options: Mapping[str, object], session: str | None, starts: bool = False
) -> Json:
    variables = {key: value for key, value in os.environ.items() if key.startswith("WEBMCP_") and value}
    given = {key: value for key, value in options.items() if value not in (None, (), {})}
    return {
        "job": method,
        "arguments": arguments,
        "starts": starts,
        "yes": False,
        "wait": None,
        "idle": None,
        "session": session,
        "pid": os.getpid(),
        "terminal": Parent().id if os.isatty(0) and os.isatty(2) else None,
        "installation": installation(),
        "options": {key: _anchored(key, value) for key, value in given.items()},
        "variables": {key: _anchored(key[7:].lower(), value) for key, value in variables.items()},
    }


def _anchored(option: str, value: Any) -> Any:
    """The background process has its own working folder."""
    if option == "adapter":
        from pywebmcp.config.adapter_specs import anchored

        lines = isinstance(value, str)
        specs = [anchored(spec) for spec in (value.splitlines() if lines else value)]
        return "\n".join(specs) if lines else specs
    is_path = option in ("log", "downloads", "config", "storage_state") or (
        option == "browser" and os.path.dirname(value)
    )
    return os.path.abspath(os.path.expanduser(value.strip())) if is_path and value.strip() else value


def _connect(files: DaemonFiles) -> _Connection | None:
    state = files.read_state()
    if not (address := state.get("address")):
        return None
    connection = _Connection(address)
    connection.socket.settimeout(_GREETING_TIMEOUT)
    try:
        with suppress(ConnectionError, FileNotFoundError, ValueError):
            connection.socket.connect(address if isinstance(address, str) else tuple(address))
            if connection.exchange(state["knock"]) == state["answer"]:
                connection.socket.settimeout(None)
                return connection
    except TimeoutError:
        raise BrowserError(
            f"The background browser does not answer. End process {state['pid']}, then open the page again."
        ) from None
    except OSError as error:
        raise BrowserError(
            f"The background browser cannot be reached: {error.strerror}. If this shell has a sandbox, "
            f"allow it {address}."
        ) from None
    connection.close()
    return None


def _loss(files: DaemonFiles) -> str:
    state = files.read_state()
    ended = "stopped unexpectedly" if "address" in state else state.get("ended")
    return f"The last one {ended}, and its tabs are lost. " if ended else ""


def _start(files: DaemonFiles) -> _Connection | None:
    import subprocess

    from filelock import FileLock

    with FileLock(files.file("starting"), mode=0o600):
        if connection := _connect(files):
            return connection
        if loss := _loss(files):
            note(f"Starting a new browser. {loss.strip()}")
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with open(os.open(files.file("log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "pywebmcp.cli.daemon.server", files.name],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )
        assert process.stdout
        with process.stdout:
            process.stdout.readline()  # it prints a line once it listens
        return _connect(files)


def _send(connection: _Connection, message: Json, acts: bool) -> Json:
    try:
        reply: Json | None = connection.exchange(message)
        while reply and "question" in reply:
            reply = connection.exchange(ask_in_terminal(reply["question"]))
    except KeyboardInterrupt:
        if not acts:
            raise
        return _unknown(Reason.CANCELLED, "The call was interrupted.")
    finally:
        connection.close()  # which cancels a request that is not over
    if reply is None and not acts:
        raise BrowserError("The background browser has gone, with its tabs. Open the page again.")
    return reply or _unknown(Reason.BROWSER_LOST, "The background browser went away during the call.")


def _unknown(reason: Reason, cause: str) -> Json:
    from pywebmcp.core.outcome import Outcome
    from pywebmcp.core.results import CHECK_FIRST

    outcome = Outcome("unknown", reason, cause=cause, advice=CHECK_FIRST)
    return {"data": outcome.as_json(), "code": outcome.exit_code}
