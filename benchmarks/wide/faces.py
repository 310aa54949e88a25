"""The interfaces behind one set of verbs. Each verb returns the text that the interface's user gets."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from websockets.sync.client import ClientConnection, connect

import pywebmcp
from benchmarks import rpc
from benchmarks.stage import TURN_SECONDS, WEBMCP, Stage

ADAPTER = Path(__file__).with_name("items.yaml")


def _adapters(stage: Stage) -> list[str]:
    return [f"{ADAPTER}={stage.url}/"] if "adapter" in stage.works else []


def options(stage: Stage) -> list[str]:
    return [
        "--headless",
        "--isolated",
        "--browser",
        stage.browser,
        *(f"--adapter={each}" for each in _adapters(stage)),
    ]


@dataclass
class Python:
    browser: pywebmcp.Browser
    page: pywebmcp.Page
    whole = True

    def open(self, url: str) -> None:
        self.page.goto(url)

    def new_tab(self, url: str) -> None:
        self.page = self.browser.open(url)

    def find(self, name: str) -> str:
        return " ".join(tool.name for tool in self.page.tools())

    def call(self, name: str, input: object) -> object:
        return self.page.call(name, input).output

    def read(self, query: str) -> str:
        return self.page.read(query).output

    def click(self, ref: str) -> str:
        return self.page.act("click", ref).output


@contextmanager
def python(stage: Stage) -> Iterator[Python]:
    with pywebmcp.launch(browser=stage.browser, adapter=_adapters(stage), confirm=lambda _: True) as browser:
        yield Python(browser, browser.open("about:blank"))


@dataclass
class Mcp:
    client: rpc.Client
    whole = False

    def _ask(self, tool: str, /, **arguments: object) -> str:
        return self.client.call(tool, **arguments)["content"][0]["text"]

    def open(self, url: str) -> None:
        self._ask("open_page", url=url)

    def new_tab(self, url: str) -> None:
        self._ask("open_page", url=url, tab="new")

    def find(self, name: str) -> str:
        return self._ask("list_page_tools", query=name)

    def call(self, name: str, input: object) -> str:
        return self._ask("call_page_tool", name=name, input=input)

    def read(self, query: str) -> str:
        return self._ask("read_page", query=query)

    def click(self, ref: str) -> str:
        return self._ask("act_on_page", action="click", ref=ref)


@contextmanager
def mcp(stage: Stage) -> Iterator[Mcp]:
    with rpc.connect(stage, [WEBMCP, "serve", "--yes", *options(stage)]) as client:
        client.initialize()
        client.call("open_page", url="about:blank")
        yield Mcp(client)


class Cli:
    whole = True

    def __init__(self, stage: Stage) -> None:
        self.run = partial(stage.run, WEBMCP, env={"XDG_RUNTIME_DIR": str(stage.scratch)})

    def open(self, url: str) -> None:
        self.run("open", url)

    def new_tab(self, url: str) -> None:
        self.run("open", url, "--tab", "new")

    def find(self, name: str) -> str:
        return self.run("tools")

    def call(self, name: str, input: object) -> str:
        return self.run("call", name, "--input", json.dumps(input), "--yes")

    def read(self, query: str) -> str:
        return self.run("read", "--query", query)

    def click(self, ref: str) -> str:
        return self.run("act", "click", ref, "--yes")


@contextmanager
def cli(stage: Stage) -> Iterator[Cli]:
    face = Cli(stage)
    try:
        face.run("open", "about:blank", *options(stage))
        yield face
    finally:
        face.run("close")


@dataclass
class Inspector:
    """The socket that the inspector's page speaks to. The page's own drawing is not timed."""

    socket: ClientConnection
    origin: str
    tabs: list[str] = field(default_factory=lambda: ["t1"])
    shown: str = ""
    whole = False

    def _receive(self) -> Any:
        message = json.loads(text := self.socket.recv(TURN_SECONDS))
        if "tabs" in message:
            self.shown = str(text)
        return message

    def _ask(self, request: str, /, **arguments: object) -> str:
        self.socket.send(json.dumps([1, request, arguments]))
        while "reply" not in (message := self._receive()):
            pass
        return str(message.get("value", message))

    def open(self, url: str) -> None:
        self._ask("go", tab=self.tabs[-1], url=url)

    def new_tab(self, url: str) -> None:
        self._ask("go", tab=None, url=url)
        self.tabs.append(f"t{len(self.tabs) + 1}")

    def find(self, name: str) -> str:
        while name not in self.shown:
            self._receive()
        return self._ask("tool", tab=self.tabs[-1], name=name, origin=self.origin)

    def call(self, name: str, input: object) -> str:
        return self._ask("call", tab=self.tabs[-1], name=name, origin=self.origin, input=json.dumps(input))


@contextmanager
def inspector(stage: Stage) -> Iterator[Inspector]:
    command = [WEBMCP, "inspect", "about:blank", "--no-open", "--yes", *options(stage)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=stage.env, text=True, **streams) as process:
        try:
            origin, _, token = process.stdout.readline().strip().partition("/#")
            with connect(origin.replace("http", "ws"), origin=origin, max_size=None, proxy=None) as socket:
                socket.send(token)
                yield Inspector(socket, stage.url)
        finally:
            process.terminate()
