"""A tab in a model's hands: what it may call, and each call carried to its end."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace

from pywebmcp.agent.offering import OURS
from pywebmcp.bridge.page import Page
from pywebmcp.core.acts import ACT_TOOL, ACTS
from pywebmcp.core.errors import CallError
from pywebmcp.core.outcome import Outcome, Refusal, Status
from pywebmcp.core.schema import InputCheck, encode_input
from pywebmcp.core.tools import Json, Tool

_MAX_PAUSES = 20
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


async def _settled(work: Awaitable[Outcome]) -> Outcome:
    try:
        return await work
    except CallError as error:
        return error.outcome


class Operator:
    """Follows a call into the tab that it opens, and comes back when that one closes."""

    def __init__(self, page: Page, *, fallback: bool = True) -> None:
        self._trail = [page]
        self._ours = [_READ, _ACT] if fallback else []
        self._dismissed = False

    @property
    def page(self) -> Page:
        return next((page for page in reversed(self._trail) if not page.closed), self._trail[0])

    async def tools(self) -> list[Tool]:
        tools = await self.page.tools()
        for _ in range(_MAX_PAUSES):
            if not (self.page.dialog and (id := self.page.dialog_id)):
                break
            self._dismissed = True
            await _settled(self.page.resume(id, "dismiss"))
            tools = await self.page.tools()
        return [*tools, *self._ours]

    async def run(self, tool: Tool, input: Json) -> Outcome:
        """Never `waiting`: the person is asked about forms and dialogs, and with nobody there it ends."""
        page = self.page
        try:
            outcome = await self._finish(page, await _settled(self._start(page, tool, input)))
        except Refusal as refusal:
            return refusal.outcome
        if outcome.new_tab:
            self._trail.append(page._browser.page(outcome.new_tab))
        if self._dismissed:
            self._dismissed = False
            outcome.notices += ("The page opened a dialog by itself, which was dismissed.",)
        return outcome

    def _start(self, page: Page, tool: Tool, input: Json) -> Awaitable[Outcome]:
        if tool.origin != OURS:
            return page.call(tool.name, input, origin=tool.origin)
        given = {name: value for name, value in input.items() if value is not None}
        InputCheck(tool)(encode_input(given))
        if tool is _READ:
            return page.read(given.get("query", ""), offset=int(given.get("offset", 0)))
        return page.act(**given)

    async def _finish(self, page: Page, outcome: Outcome) -> Outcome:
        dialog, notices, pauses = None, outcome.notices, 0
        while outcome.status == "waiting":
            id, dialog, pauses = str(outcome.call_id), outcome.dialog or dialog, pauses + 1
            if outcome.reason == "approval_needed" or pauses > _MAX_PAUSES:
                ended = await _settled(page.resume(id, "cancel"))
                status: Status = "refused" if ended.status == "refused" else "unknown"
                cause = "It was cancelled while it waited for a person."
                return replace(outcome, status=status, cause=cause, call_id=None)
            # "Accept" decides nothing: the bridge asks the person.
            for_person = outcome.dialog or outcome.reason == "form"
            outcome = await _settled(page.resume(id, "accept" if for_person else "wait"))
            notices += outcome.notices
        return replace(outcome, dialog=outcome.dialog or dialog, notices=tuple(dict.fromkeys(notices)))
