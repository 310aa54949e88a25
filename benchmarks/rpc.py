"""The one MCP client that every server is timed with: blocking JSON-RPC lines over stdio."""

import json
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

from benchmarks.stage import TURN_SECONDS, Stage
from benchmarks.workload import WrongAnswer


class Client:
    def __init__(self, pid: int, requests: IO[bytes], replies: IO[bytes], log: Path) -> None:
        self.pid = pid
        self._requests = requests
        self._replies = replies
        self._log = log
        self._ids = count(1)

    def initialize(self) -> Any:
        about = {"name": "benchmark", "version": "1"}
        result = self._request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self._send(method="notifications/initialized")
        return result

    def list_tools(self) -> list[object]:
        page = self._request("tools/list")
        tools: list[object] = page["tools"]
        while cursor := page.get("nextCursor"):
            page = self._request("tools/list", cursor=cursor)
            tools += page["tools"]
        return tools

    def call(self, name: str, /, **arguments: object) -> Any:
        result = self._request("tools/call", name=name, arguments=arguments)
        if result.get("isError"):
            raise WrongAnswer(f"{name} gave {str(result)[:600]}")
        return result

    def _request(self, method: str, **params: object) -> Any:
        id = next(self._ids)
        self._send(id=id, method=method, params=params)
        for line in self._replies:
            message = json.loads(line)
            if "method" not in message and message["id"] == id:
                if "error" in message:
                    raise WrongAnswer(f"{method} gave {message['error']}")
                return message["result"]
        raise WrongAnswer(f"no answer to {method}: {self._log.read_text()[-1500:]}")

    def _send(self, **message: object) -> None:
        self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._requests.flush()


@contextmanager
def connect(stage: Stage, command: Sequence[str | Path], seconds: float = TURN_SECONDS) -> Iterator[Client]:
    log = stage.scratch / "stderr.log"
    pipe = subprocess.PIPE
    with log.open("wb") as stderr:
        server = subprocess.Popen(
            command, bufsize=1 << 16, stdin=pipe, stdout=pipe, stderr=stderr, cwd=stage.scratch, env=stage.env
        )
    assert server.stdin and server.stdout
    watchdog = threading.Timer(seconds, server.kill)
    watchdog.start()
    try:
        yield Client(server.pid, server.stdin, server.stdout, log)
    finally:
        server.communicate()
        watchdog.cancel()
