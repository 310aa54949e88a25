"""The jobs. Each gets its page ready, and returns the part to time with the text that it must give."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.request import Request, urlopen

from benchmarks.stage import WEBMCP, Stage
from benchmarks.wide.faces import options
from benchmarks.wide.pages import TOKEN

Timed = tuple[Callable[[], object], str]


class Job(NamedTuple):
    title: str
    unit: str
    sizes: tuple[int, ...]
    prepare: Callable[[Any, Stage, int], Timed]
    faces: tuple[str, ...] = ("Python", "MCP", "CLI", "Inspector")
    needs: frozenset[str] = frozenset()
    """Jobs with the same needs share a browser."""


def _listing(page: str) -> Callable[[Any, Stage, int], Timed]:
    def prepare(face: Any, stage: Stage, n: int) -> Timed:
        name = f"get_item_{n}"
        return lambda: face.open(f"{stage.url}/{page}?n={n}") or face.find(name), name

    return prepare


def _call(face: Any, stage: Stage, n: int) -> Timed:
    face.open(f"{stage.url}/tools?n={n}")
    return lambda: face.call(f"get_item_{n}", {"count": 7}), f"Shelf {n} gave 7."


def _result(face: Any, stage: Stage, n: int) -> Timed:
    face.open(f"{stage.url}/rows?n=0")
    return lambda: face.call("rows", {"first": 1, "count": n}), f"Room {n if face.whole else min(n, 100)}"


def _form(face: Any, stage: Stage, n: int) -> Timed:
    face.open(f"{stage.url}/form?n={n}")
    return lambda: face.call("send", {f"f{i}": f"F{i}" for i in range(1, n + 1)}), f"Got {n} fields."


def _adapter(face: Any, stage: Stage, n: int) -> Timed:
    face.open(f"{stage.url}/nodes?n={n}")
    return lambda: face.call("take_item", {}), f"Took {n // 5}."


def _read(face: Any, stage: Stage, n: int) -> Timed:
    face.open(f"{stage.url}/nodes?n={n}")
    return lambda: face.read(f"Take {n // 5}."), f"Take {n // 5}."


def _click(face: Any, stage: Stage, n: int) -> Timed:
    read, _ = _read(face, stage, n)
    ref = re.findall(r"\[(\w+)\] button", str(read()))[-1]
    return lambda: face.click(ref), f"Took {n // 5}."


def _tabs(face: Any, stage: Stage, n: int) -> Timed:
    def run() -> object:
        for number in range(1, n + 1):
            face.new_tab(f"{stage.url}/tool?n={number}")
        return face.call(f"get_item_{n}", {"count": 7})

    return run, f"Shelf {n} gave 7."


def _sdk(page: str) -> Callable[[Any, Stage, int], Timed]:
    def prepare(face: Any, stage: Stage, n: int) -> Timed:
        face.open(f"{stage.url}/{page}?n=0")
        face.find("list_rooms")
        return lambda: face.call("list_rooms", {"count": n}), f"Room {n}."

    return prepare


def _sdk_mcp(face: None, stage: Stage, n: int) -> Timed:
    params = {"name": "list_rooms", "arguments": {"count": n}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }

    def run() -> str:
        with urlopen(Request(f"{stage.url}/webmcp/mcp", body, headers)) as response:
            return response.read().decode()

    if n == _ROWS[0]:
        run()  # the site imports the MCP SDK for its first request
    return run, f"Room {n}."


def _check(face: None, stage: Stage, n: int) -> Timed:
    return lambda: stage.run(WEBMCP, "check", f"{stage.url}/tools?n={n}", *options(stage)), f"{n:,} tools"


def _eval(face: None, stage: Stage, n: int) -> Timed:
    call = {"functionName": f"get_item_{n}", "arguments": {"count": 7}, "result": f"Shelf {n} gave 7."}
    case = {"messages": [{"role": "user", "type": "message", "content": "Get seven"}], "expectedCall": [call]}
    (stage.scratch / "evals.json").write_text(json.dumps([case]))
    command = ["eval", "evals.json", "--no-model", "--url", f"{stage.url}/tools?n={n}", *options(stage)]
    return lambda: stage.run(WEBMCP, *command), "1/1"


def _help(face: None, stage: Stage, n: int) -> Timed:
    return lambda: stage.run(WEBMCP, "--help"), "inspect"


_TOOLS, _NODES, _ROWS = (5, 2000), (50, 50_000), (10, 200_000)
_READERS = ("Python", "MCP", "CLI")

JOBS = [
    Job("Open and list", "tools", _TOOLS, _listing("tools")),
    Job("First call", "tools", _TOOLS, _call),
    Job("Open and list frames", "frames", (2, 50), _listing("frames")),
    Job("Result", "rows of 100 B", _ROWS, _result),
    Job("Form call", "fields", (5, 500), _form),
    Job("Adapter: click and extract", "elements", _NODES, _adapter, needs=frozenset({"adapter"})),
    Job("Read the page", "elements", _NODES, _read, _READERS),
    Job("Click", "elements", _NODES, _click, _READERS),
    Job("SDK: page tool", "rows of 100 B", _ROWS, _sdk("sdk"), ("Python",)),
    Job("SDK: form", "rows of 100 B", _ROWS, _sdk("sdk-form"), ("Python",)),
    # Its result is a page that the browser must lay out.
    Job("SDK: form without tools.js", "rows of 100 B", (10, 2000), _sdk("sdk-plain-form"), ("Python",)),
    Job("SDK: server MCP", "rows of 100 B", _ROWS, _sdk_mcp, ("Direct",)),
    Job("`webmcp check`, from cold", "tools", _TOOLS, _check, ("Direct",)),
    Job("`webmcp eval`, from cold", "tools", _TOOLS, _eval, ("Direct",)),
    Job("`webmcp --help`", "run", (1,), _help, ("Direct",)),
    # Last, since the tabs stay open.
    Job("Open tabs, then call", "tabs", (1, 30), _tabs),
]
