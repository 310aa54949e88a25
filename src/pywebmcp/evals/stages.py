"""Where a case's calls go: to a live page, or to a tools file that only pretends."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from pywebmcp import aio
from pywebmcp.bridge.errand import Errand
from pywebmcp.bridge.page import ToolList
from pywebmcp.core.errors import PageError
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.schema import InputCheck, encode_input
from pywebmcp.core.tools import Json, Tool
from pywebmcp.evals.format import Case, Expected
from pywebmcp.evals.values import difference
from pywebmcp.sync import Browser, run, unwrap


class Stage(Protocol):
    live: bool

    def tools(self) -> list[Tool]: ...
    def tool(self, name: str) -> Tool | None: ...
    def run(self, tool: Tool, input: Json) -> Outcome: ...


Opener = Callable[[Case], AbstractContextManager[Stage]]


class _Live:
    live = True

    def __init__(self, errand: Errand) -> None:
        self._errand = errand

    def tools(self) -> ToolList:
        return run(self._errand.past_dialogs(aio.Page.tools))

    def tool(self, name: str) -> Tool | None:
        return run(self._errand.past_dialogs(lambda page: page.tool(name)))

    def run(self, tool: Tool, input: Json) -> Outcome:
        return run(self._errand.finish(lambda page: page.call(tool.name, input)))


def on_page(browser: Browser, url: str, new_errand: Callable[[aio.Page], Errand]) -> Opener:
    """Each run gets a context of its own, with the browser's cookies so that a profile's sign-in holds."""

    @contextmanager
    def opened(case: Case) -> Iterator[Stage]:
        with browser.new_context() as context:
            context.add_cookies(browser.cookies())
            stage = _Live(new_errand(unwrap(context.open(url))))
            if why := stage.tools().diagnosis:  # or "no call" would always pass
                raise PageError(f"The page has no tools. {why}", "no_tools")
            yield stage

    return opened


class _Pretended:
    live = False

    def __init__(self, tools: Sequence[Tool], case: Case) -> None:
        self._tools = list(tools)
        self._expected = list(case.expected.leaves())
        self._used: set[Expected] = set()

    def tools(self) -> list[Tool]:
        return self._tools

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self._tools if tool.name == name), None)

    def run(self, tool: Tool, input: Json) -> Outcome:
        try:
            InputCheck(tool)(encode_input(input))
        except Refusal as refusal:
            return refusal.outcome
        if not (named := [each for each in self._expected if each.name == tool.name]):
            return Outcome("ok", "completed", {})
        best = min(named, key=lambda each: (bool(difference(each.arguments, input, "")), each in self._used))
        self._used.add(best)
        return Outcome("ok", "completed", best.mock_output)


def on_tools(tools: Sequence[Tool]) -> Opener:
    @contextmanager
    def opened(case: Case) -> Iterator[Stage]:
        yield _Pretended(tools, case)

    return opened
