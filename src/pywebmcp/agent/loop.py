"""The model loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from pywebmcp.agent.messages import Call, Message, Result, Turn, unusable
from pywebmcp.agent.models import resolve_model
from pywebmcp.agent.step import step
from pywebmcp.agent.tools import ToolRunner
from pywebmcp.bridge.page import Page
from pywebmcp.core.model_output import Reply, bounded

if TYPE_CHECKING:
    from pydantic_ai.models import Model


@dataclass(slots=True)
class Run:
    answer: str | None = None
    """None if the step limit came first."""
    steps: list[Result] = field(default_factory=list)


async def ask(
    page: Page,
    text: str,
    model: Model | str | None = None,
    *,
    max_steps: int = 20,
    fallback: bool = True,
    timeout: float | None = None,
    watch: Callable[[Turn | Call | Result], None] = lambda event: None,
) -> Run:
    """Let a model make up to `max_steps` calls in the page. Approvals go to the browser's `confirm`.

    `watch` gets each turn that wants calls, each call before it runs, and each result. `timeout` is
    for each request to the model, and defaults to `WEBMCP_MODEL_TIMEOUT` or 120 seconds.
    """
    runner, run = ToolRunner(page, fallback=fallback), Run()
    messages: list[Message] = [text]
    start = f"The tab started at:\n{Reply({}, {'url': bounded(page.url, 500)}).text()}"
    async with resolve_model(model) if model is None or isinstance(model, str) else model as opened:
        next_turn = partial(step, opened, messages, instructions=start, timeout=timeout)
        while (turn := await next_turn(await runner.tools())).calls:
            messages.append(turn)
            watch(turn)
            for call in turn.calls:
                if len(run.steps) >= max_steps:
                    return run
                watch(call)
                usable = call.tool if not call.malformed else None
                result = Result(call, await runner.run(usable, call.input) if usable else unusable(call))
                run.steps.append(result)
                messages.append(result)
                watch(result)
    run.answer = turn.text
    return run
