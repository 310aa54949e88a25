"""One run of a case in which a model chooses the calls. Needs the `agent` extra."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from pydantic_ai.models import Model

from pywebmcp import sync
from pywebmcp.agent.messages import Call, Message, Result, Turn, unusable
from pywebmcp.agent.step import step
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.tools import Json
from pywebmcp.evals.format import Case, Made, Run
from pywebmcp.evals.matching import judge
from pywebmcp.evals.stages import Stage

SPARE_CALLS = 10


def _history(messages: list[Json]) -> list[Message]:
    history: list[Message] = []
    unanswered: list[Call] = []
    for index, message in enumerate(messages):
        if message["type"] == "functionresponse":
            unanswered.remove(call := next(each for each in unanswered if each.name == message["name"]))
            history.append(Result(call, Outcome("ok", "completed", message["response"])))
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


def _troubles(calls: list[Made]) -> Iterator[str]:
    return (
        f"{each.name} was {each.outcome.status} ({each.outcome.reason})."
        for each in calls
        if each.outcome.is_error
    )


def measure(case: Case, stage: Stage, *, model: Model, allow_reads: bool, today: date | None) -> Run:
    messages, calls = _history(case.messages), list[Made]()
    limit = len(list(case.expected.leaves())) + SPARE_CALLS
    while (turn := sync.run(step(model, messages, stage.tools(), today=today))).calls:
        messages.append(turn)
        for call in turn.calls:
            if len(calls) == limit:
                return Run("fail", f"The model was stopped after {limit} calls.", tuple(calls))
            tool = None if call.malformed else call.tool
            outcome = stage.run(tool, call.input) if tool else unusable(call)
            messages.append(Result(call, outcome))
            calls.append(
                Made(call.name, call.input, outcome, bool(tool and tool.hints.read_only), stage.live)
            )
    if why := judge(case.expected, calls, allow_reads=allow_reads):
        return Run("fail", why, tuple(calls))
    return Run("pass", " ".join(_troubles(calls)), tuple(calls))
