"""What is measured, and who takes part in each row."""

from collections.abc import Callable, Collection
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

    @property
    def name(self) -> str:
        return f"{self.face}-{self.work}"


def _server(name: str, server: servers.Server) -> Contender:
    return Contender(name, partial(turns.mcp_server, server))


def _driver(name: str, module: str) -> Contender:
    return Contender(name, partial(turns.python_driver, module))


US = "pywebmcp"
_FLOOR = Contender("floor", turns.bare_pipe)
_GIVEN_URL = _server("pywebmcp-given-url", servers.PywebmcpGivenUrl())
_MCP = [
    _server(US, servers.Pywebmcp()),
    _server("chrome-devtools-mcp", servers.ChromeDevtools()),
    _server("playwright-mcp", servers.PlaywrightMcp()),
    _server("agent-browser", servers.AgentBrowser()),
]
_CLI = [Contender(US, turns.pywebmcp_command), Contender("agent-browser", turns.agent_browser_command)]
_OPEN_CLI = [Contender(US, turns.pywebmcp_open), Contender("agent-browser", turns.agent_browser_open)]
_SYNC = [_driver(US, "pywebmcp_sync"), _driver("playwright", "playwright_sync"), _FLOOR]
_ASYNC = [_driver(US, "pywebmcp_async"), _driver("playwright", "playwright_async"), _FLOOR]

ROWS = [
    Row("mcp", "warm", "MCP: warm call", [*_MCP, _FLOOR]),
    Row("mcp", "navigate", "MCP: navigate, then call", [*_MCP, _FLOOR]),
    Row("mcp", "large", "MCP: 1 MB result (our reply is capped)", [*_MCP, _FLOOR]),
    Row("mcp", "start", "MCP: process start to first result", [_MCP[0], _GIVEN_URL, *_MCP[1:], _FLOOR]),
    Row("mcp", "memory", "MCP: server memory", _MCP, "MB"),
    Row("mcp", "list", "MCP: `tools/list`", _MCP, "B"),
    Row("cli", "warm", "CLI: warm call, as a whole process", _OPEN_CLI),
    Row("cli", "start", "CLI: one shot, from cold", [*_CLI, _FLOOR]),
    Row("python", "start", "Python: process start to first result", _SYNC),
    Row("python", "warm", "Python: warm call", _SYNC),
    Row("python", "large", "Python: 1 MB result", _SYNC),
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
