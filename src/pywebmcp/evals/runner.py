"""The runner of eval cases. It replays the expected calls, or lets a model choose them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from pywebmcp import aio
from pywebmcp.agent.messages import Call, Message, Result, Turn, unusable
from pywebmcp.agent.models import CallAsText
from pywebmcp.bridge.page import ToolList
from pywebmcp.bridge.session import Session
from pywebmcp.core.errors import PageError, WebMCPError
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import InputCheck, encode_input
from pywebmcp.core.secrets import Secrets
from pywebmcp.core.tools import Json, Tool
from pywebmcp.evals.arguments import CannotMake, make_arguments
from pywebmcp.evals.format import Case
from pywebmcp.evals.matching import ActualCall, ExpectedCall, brief, difference, judge, mismatch
from pywebmcp.evals.report import CaseResult, CaseRun
from pywebmcp.sync import Browser, run, unwrap

if TYPE_CHECKING:
    from pydantic_ai.models import Model


_SPARE_CALLS = 10


class _PageBackend:
    live = True

    def __init__(self, session: Session) -> None:
        self._session = session

    def tools(self) -> ToolList:
        return run(self._session.past_dialogs(aio.Page.tools))

    def tool(self, name: str) -> Tool | None:
        return run(self._session.past_dialogs(lambda page: page.tool(name)))

    def run(self, tool: Tool, input: Json) -> Outcome:
        return run(self._session.complete(lambda page: page.call(tool.name, input)))


class _MockBackend:
    live = False

    def __init__(self, tools: Sequence[Tool], case: Case) -> None:
        self._tools = list(tools)
        self._expected = list(case.expected.leaves())
        self._used: set[ExpectedCall] = set()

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
            return Outcome("ok", Reason.COMPLETED, {})
        best = min(named, key=lambda each: (bool(difference(each.arguments, input, "")), each in self._used))
        self._used.add(best)
        return Outcome("ok", Reason.COMPLETED, best.mock_output)


ToolBackend = _PageBackend | _MockBackend
"""The receiver of a case's calls: a live page, or a mock that is made from a tools file."""
Opener = Callable[[Case], AbstractContextManager[ToolBackend]]
CaseRunner = Callable[[Case, ToolBackend], CaseRun]


def on_page(browser: Browser, url: str, new_session: Callable[[aio.Page], Session]) -> Opener:
    """Open the page for each run in a new context. It gets the browser's cookies, so a sign-in holds."""

    @contextmanager
    def opened(case: Case) -> Iterator[ToolBackend]:
        with browser.new_context() as context:
            context.add_cookies(browser.cookies())
            backend = _PageBackend(new_session(unwrap(context.open(url))))
            if why := backend.tools().diagnosis:  # or "no call" would always pass
                raise PageError(f"The page has no tools. {why}", Reason.NO_TOOLS)
            yield backend

    return opened


def on_tools(tools: Sequence[Tool]) -> Opener:
    return lambda case: nullcontext(_MockBackend(tools, case))


def run_cases(
    cases: Sequence[Case], opener: Opener, run_case: CaseRunner, *, runs: int = 1, pass_rate: float = 1.0
) -> Iterator[CaseResult]:
    """Run each case. An error in the first run is raised, since a wrong URL or key would fail them all."""
    worked = False
    for case in cases:
        start, done = time.monotonic(), []
        for _ in range(runs):
            try:
                with opener(case) as backend:
                    done.append(_masked(run_case(case, backend)))
                worked = True
            except WebMCPError as error:
                if not worked:
                    raise
                done.append(CaseRun("error", str(error)))
        yield CaseResult(case, done, time.monotonic() - start, pass_rate)


def _masked(done: CaseRun) -> CaseRun:
    """The run without secrets. A page's error may repeat a password that it was given."""
    secrets = Secrets()
    secrets.learn_input([call.arguments for call in done.calls])
    return replace(done, why=secrets.hide_all(done.why))


def replay(case: Case, backend: ToolBackend) -> CaseRun:
    """Make the calls that are not optional, in the file's order, up to the first that goes wrong."""
    calls: list[ActualCall] = []
    remarks = []
    for expected in case.expected.leaves():
        if expected.optional:
            continue
        if not (tool := backend.tool(expected.name)):
            names = ", ".join(each.name for each in backend.tools()) or "none"
            return CaseRun("fail", f"There is no tool {expected.name}. The tools are: {names}", tuple(calls))
        try:
            arguments = make_arguments(expected.arguments, tool)
        except CannotMake as why:
            return CaseRun("skip", f"Cannot replay {tool.name}: {why}. Give a plain value.", tuple(calls))
        if made := {
            key: value for key, value in arguments.items() if (key, value) not in expected.arguments.items()
        }:
            remarks.append(f"Made up for {tool.name}: {brief(made)}")
        outcome = backend.run(tool, arguments)
        calls.append(ActualCall(tool.name, arguments, outcome, live=backend.live))
        if (
            problem := f"{outcome.status}: {outcome.error}"
            if outcome.is_error
            else mismatch(expected, calls[-1])
        ):
            return CaseRun("fail", " ".join([f"{tool.name}: {problem}", *remarks]), tuple(calls))
    if not calls:
        return CaseRun("skip", "It requires no call, which only a model can get wrong.")
    return CaseRun("pass", " ".join(remarks), tuple(calls))


def _history(messages: list[Json]) -> list[Message]:
    history: list[Message] = []
    unanswered: list[Call] = []
    for index, message in enumerate(messages):
        if message["type"] == "functionresponse":
            unanswered.remove(call := next(each for each in unanswered if each.name == message["name"]))
            history.append(Result(call, Outcome("ok", Reason.COMPLETED, message["response"])))
        elif message["role"] == "user":
            history.append(message["content"])
        else:
            # Providers want the calls of one turn in one message, with their results right after it.
            turn = history[-1] if history else None
            if not isinstance(turn, Turn):
                history.append(turn := Turn())
            if message["type"] == "message":
                history[-1] = replace(turn, text=f"{turn.text}\n{message['content']}".strip())
            else:
                unanswered.append(Call(f"call{index:05}", message["name"], message["arguments"]))
                history[-1] = replace(turn, calls=(*turn.calls, unanswered[-1]))
    return history


def measure(
    case: Case, backend: ToolBackend, *, model: Model, allow_reads: bool, today: date | None
) -> CaseRun:
    """Run a case in which a model chooses the calls. This needs the `agent` extra."""
    from pywebmcp.agent.step import step

    messages, calls = _history(case.messages), list[ActualCall]()
    limit = len(list(case.expected.leaves())) + _SPARE_CALLS
    while True:
        try:
            turn = run(step(model, messages, backend.tools(), today=today))
        except CallAsText as error:  # the model did answer, so this counts against it
            return CaseRun("fail", str(error), tuple(calls))
        if not turn.calls:
            break
        messages.append(turn)
        for call in turn.calls:
            if len(calls) == limit:
                return CaseRun("fail", f"The model was stopped after {limit} calls.", tuple(calls))
            tool = None if call.malformed else call.tool
            outcome = backend.run(tool, call.input) if tool else unusable(call)
            messages.append(Result(call, outcome))
            calls.append(
                ActualCall(call.name, call.input, outcome, bool(tool and tool.hints.read_only), backend.live)
            )
    if why := judge(case.expected, calls, allow_reads=allow_reads):
        return CaseRun("fail", why, tuple(calls))
    errors = (f"{c.name} was {c.outcome.status} ({c.outcome.reason})." for c in calls if c.outcome.is_error)
    return CaseRun("pass", " ".join(errors), tuple(calls))
