"""The floor: the least that a Python program can do to call a tool, on a blocking DevTools pipe."""

import json
import os
from collections.abc import Iterator
from itertools import count
from typing import Any

from benchmarks.drivers import assignment
from benchmarks.workload import Call
from pywebmcp.browser.cdp.pipe import ENVELOPE, decode, encode

_EXECUTE = """async (name, input) => {
  globalThis.tools ??= await document.modelContext.getTools();
  return document.modelContext.executeTool(tools.find((tool) => tool.name === name), input);
}"""


class Pipe:
    def __init__(self, command: list[str]) -> None:
        # The browser reads descriptor 3 and writes 4. The first pipe gets those numbers, hence the dup.
        its_input, self._output = os.pipe()
        self._input, its_output = os.pipe()
        moves = [(os.POSIX_SPAWN_DUP2, os.dup(its_input), 3), (os.POSIX_SPAWN_DUP2, its_output, 4)]
        self._pid = os.posix_spawn(command[0], command, os.environ, file_actions=moves)
        os.close(its_output)
        self._ids = count(1)
        self._messages = self._read()
        self.session: dict[str, str] = {}

    def ask(self, method: str, **params: object) -> Any:
        id = next(self._ids)
        message = {"id": id, "method": method, "params": params, **self.session}
        os.write(self._output, encode(message))
        reply = next(message for message in self._messages if message.get("id") == id)
        if "error" in reply:
            raise RuntimeError(f"{method} gave {reply['error']}")
        return reply["result"]

    def event(self, method: str) -> Any:
        return next(message for message in self._messages if message.get("method") == method)["params"]

    def close(self) -> None:
        os.close(self._output)
        os.waitpid(self._pid, 0)

    def _read(self) -> Iterator[Any]:
        with open(self._input, "rb", 1 << 16) as messages:
            while head := messages.read(ENVELOPE.size):
                yield decode(messages.read(ENVELOPE.unpack(head)[1]))


def _by_domain(pipe: Pipe, frame: str, call: Call) -> object:
    pipe.ask("WebMCP.invokeTool", frameId=frame, toolName=call.tool, input=call.input)
    return pipe.event("WebMCP.toolResponded")["output"]


def _by_page(pipe: Pipe, window: str, call: Call) -> object:
    arguments = [{"value": call.tool}, {"value": call.input}]
    reply = pipe.ask(
        "Runtime.callFunctionOn",
        functionDeclaration=_EXECUTE,
        objectId=window,
        arguments=arguments,
        awaitPromise=True,
    )
    return json.loads(reply["result"]["value"])


with assignment() as (_, workload), open("command.json") as command:
    pipe = Pipe(json.load(command))
    try:
        target = pipe.ask("Target.createTarget", url="about:blank")["targetId"]
        pipe.session = pipe.ask("Target.attachToTarget", targetId=target, flatten=True)
        pipe.ask("Page.enable")
        if by_domain := os.environ["FLOOR_ROAD"] == "domain":
            pipe.ask("WebMCP.enable")
        road, place = _by_domain if by_domain else _by_page, target
        for call in workload:
            if call.url:
                pipe.ask("Page.navigate", url=call.url)
                pipe.event("Page.loadEventFired")
                if not by_domain:
                    place = pipe.ask("Runtime.evaluate", expression="window")["result"]["objectId"]
            workload.finish(call, road(pipe, place, call))
    finally:
        pipe.close()
