"""Running the tools that a model calls."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from pywebmcp.agent.offering import OUR_NAMES, OURS
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.session import CallOptions, Session, TabOutcome
from pywebmcp.core.fixed_tools import FIXED_TOOLS, model_arguments
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.schema import InputCheck
from pywebmcp.core.tools import Json, Tool


def _fallback_tool(name: str) -> Tool:
    """A fixed tool for a model that has one tab and gets no pictures."""
    schema = FIXED_TOOLS[name]["inputSchema"]
    fields = {key: each for key, each in schema["properties"].items() if key not in ("tab", "screenshot")}
    return Tool(name, FIXED_TOOLS[name]["description"], OURS, schema | {"properties": fields})


class ToolRunner:
    """Lists a tab's tools for a model, and runs each of its calls to the end."""

    def __init__(self, page: Page, *, fallback: bool = True) -> None:
        self._session = Session(page)
        self._ours = [_fallback_tool(name) for name in OUR_NAMES if fallback]

    async def tools(self) -> list[Tool]:
        return [*await self._session.past_dialogs(Page.tools), *self._ours]

    async def _start(self, tool: Tool, input: Json, page: Page) -> Outcome:
        if tool.origin != OURS:
            return await page.call(tool.name, input, origin=tool.origin)
        arguments = model_arguments(tool.name, input, InputCheck(tool))
        result = await self._session.run(tool.name, arguments, CallOptions())
        assert isinstance(result, TabOutcome)
        return result.outcome

    async def run(self, tool: Tool, input: Json) -> Outcome:
        session = self._session
        try:
            outcome = await session.complete(partial(self._start, tool, input))
        except Refusal as refusal:
            return refusal.outcome
        # A model trusts notices, so a dialog's words stay out of them.
        if session.shown_dialogs and not outcome.dialog:
            outcome = replace(outcome, dialog=session.shown_dialogs[-1])
        if session.take_dismissed():
            outcome = outcome.with_notices("The page opened a dialog by itself, which was dismissed.")
        return outcome
