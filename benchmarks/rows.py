"""What is measured, and who takes part in each row."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from benchmarks import servers, turns
from benchmarks.stage import Stage
from benchmarks.workload import Samples


class Contender(NamedTuple):
    name: str
    turn: Callable[[Stage], Samples]


class Row(NamedTuple):
    face: str
    work: str
    title: str
    contenders: list[Contender]
    unit: str = "ms"
    targets: Mapping[str, float] = {}
    """The most that our figure may be, as a share of each of these peers'."""

    @property
    def name(self) -> str:
        return f"{self.face}-{self.work}"


def _server(name: str, server: servers.Server) -> Contender:
    return Contender(name, partial(turns.mcp_server, server))


def _driver(name: str, module: str) -> Contender:
    return Contender(name, partial(turns.python_driver, module))


def _first_release(ours: Contender) -> Contender:
    return Contender(_RELEASE, lambda stage: ours.turn(replace(stage, first_release=True)))


US = "pywebmcp"
_RELEASE = "pywebmcp-0.1.0"
GIVEN_URL = "pywebmcp-given-url"
_DEVTOOLS, _AGENT_BROWSER, _PLAYWRIGHT = "chrome-devtools-mcp", "agent-browser", "playwright"
_FLOORS = [
    Contender("floor", partial(turns.bare_pipe, "domain")),
    Contender("floor-executeTool", partial(turns.bare_pipe, "page")),
]
_GIVEN_URL = _server(GIVEN_URL, servers.PywebmcpGivenUrl())
_MCP = [
    _server(US, servers.Pywebmcp()),
    _server(_DEVTOOLS, servers.ChromeDevtools()),
    _server("playwright-mcp", servers.PlaywrightMcp()),
    _server(_AGENT_BROWSER, servers.AgentBrowser()),
]
_CLI = [Contender(US, turns.pywebmcp_command), Contender(_AGENT_BROWSER, turns.agent_browser_command)]
_OPEN_CLI = [Contender(US, turns.pywebmcp_open), Contender(_AGENT_BROWSER, turns.agent_browser_open)]
_SYNC = [_driver(US, "pywebmcp_sync"), _driver(_PLAYWRIGHT, "playwright_sync"), *_FLOORS]
_ASYNC = [_driver(US, "pywebmcp_async"), _driver(_PLAYWRIGHT, "playwright_async"), *_FLOORS]
_OLD_MCP, _OLD_CLI = _first_release(_MCP[0]), _first_release(_OPEN_CLI[0])

ROWS = [
    Row("mcp", "warm", "MCP: warm call", [*_MCP, _OLD_MCP, *_FLOORS]),
    Row("mcp", "navigate", "MCP: navigate, then call", [*_MCP, *_FLOORS], targets={_DEVTOOLS: 0.33}),
    Row(
        "mcp", "large", "MCP: 1 MB result (our reply is capped)", [*_MCP, *_FLOORS], targets={_DEVTOOLS: 0.5}
    ),
    Row(
        "mcp",
        "start",
        "MCP: process start to first result",
        [_MCP[0], _GIVEN_URL, *_MCP[1:], *_FLOORS],
        targets={_AGENT_BROWSER: 0.8},
    ),
    Row("mcp", "ready", "MCP: process start to `tools/list`", [*_MCP, _OLD_MCP], targets={_RELEASE: 0.66}),
    Row("mcp", "memory", "MCP: server memory", _MCP, "MB", {_DEVTOOLS: 0.45}),
    Row("mcp", "list", "MCP: `tools/list`", _MCP, "B"),
    Row(
        "cli", "warm", "CLI: warm call, as a whole process", [*_OPEN_CLI, _OLD_CLI], targets={_RELEASE: 0.66}
    ),
    Row("cli", "start", "CLI: one shot, from cold", [*_CLI, *_FLOORS], targets={_AGENT_BROWSER: 0.6}),
    Row("python", "start", "Python: process start to first result", _SYNC, targets={_PLAYWRIGHT: 0.5}),
    Row("python", "warm", "Python: warm call", _SYNC, targets={_PLAYWRIGHT: 0.35}),
    Row("python", "large", "Python: 1 MB result", _SYNC, targets={_PLAYWRIGHT: 0.1}),
    Row("async", "start", "Async Python: process start to first result", _ASYNC),
    Row("async", "warm", "Async Python: warm call", _ASYNC),
    Row("async", "large", "Async Python: 1 MB result", _ASYNC),
]
ROW_WORDS = {word for row in ROWS for word in (row.name, row.face, row.work)}
CONTENDER_NAMES = {contender.name for row in ROWS for contender in row.contenders}


def select(words: Collection[str]) -> list[Row]:
    """The rows that the words name, with the contenders that they name. Naming none of a kind keeps all."""
    row_words = ROW_WORDS.intersection(words) or ROW_WORDS
    names = CONTENDER_NAMES.intersection(words) or CONTENDER_NAMES
    return [
        row._replace(contenders=chosen)
        for row in ROWS
        if row_words & {row.name, row.face, row.work}
        and (chosen := [contender for contender in row.contenders if contender.name in names])
    ]
