"""A tab in a model's hands: what it may call, and what it is told of each call."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace

from pywebmcp.agent.offering import OURS
from pywebmcp.bridge.errand import Errand
from pywebmcp.bridge.page import Page
from pywebmcp.core.actions import ACT_TOOL, ACTS
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.schema import InputCheck, encode_input
from pywebmcp.core.tools import Json, Tool

_TEXT = {"type": "string"}

_READ = Tool(
    "read_page",
    "Only where no page tool fits: get the page's outline with refs. query: words to find.",
    OURS,
    {
        "type": "object",
        "properties": {"query": _TEXT, "offset": {"type": "integer", "minimum": 0}},
        "additionalProperties": False,
    },
)
_ACT = Tool(
    ACT_TOOL,
    "Only where no page tool fits: act on a ref from read_page and get what changed. text: what to type "
    "(it replaces), the option, the key (Enter, Tab...), or up, down, top or bottom.",
    OURS,
    {
        "type": "object",
        "properties": {"action": {"type": "string", "enum": list(ACTS)}, "ref": _TEXT, "text": _TEXT},
        "required": ["action"],
        "additionalProperties": False,
    },
)


def _start(page: Page, tool: Tool, input: Json) -> Awaitable[Outcome]:
    if tool.origin != OURS:
        return page.call(tool.name, input, origin=tool.origin)
    given = {name: value for name, value in input.items() if value is not None}
    InputCheck(tool)(encode_input(given))
    if tool is _READ:
        return page.read(given.get("query", ""), offset=int(given.get("offset", 0)))
    return page.act(**given)


class Operator:
    def __init__(self, page: Page, *, fallback: bool = True) -> None:
        self._errand = Errand(page)
        self._ours = [_READ, _ACT] if fallback else []

    async def tools(self) -> list[Tool]:
        return [*await self._errand.past_dialogs(Page.tools), *self._ours]

    async def run(self, tool: Tool, input: Json) -> Outcome:
        errand = self._errand
        try:
            outcome = await errand.finish(lambda page: _start(page, tool, input))
        except Refusal as refusal:
            return refusal.outcome
        # A model trusts notices, so a dialog's words stay out of them.
        if errand.shown and not outcome.dialog:
            outcome = replace(outcome, dialog=errand.shown[-1])
        if errand.dismissed:
            errand.dismissed.clear()
            outcome = outcome.with_notices("The page opened a dialog by itself, which was dismissed.")
        return outcome
