"""Calls for a face that cannot leave one waiting: one-shot commands, evals and the model loop."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pywebmcp.bridge.page import Page
from pywebmcp.core.errors import CallError
from pywebmcp.core.outcome import Dialog, Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.text import shorten, to_json

T = TypeVar("T")

_MAX_PAUSES = 20


async def settled(work: Awaitable[Outcome]) -> Outcome:
    """The outcome, also where it is an error."""
    try:
        return await work
    except CallError as error:
        return error.outcome


def quoted(dialog: Dialog) -> str:
    return to_json(shorten(dialog.message, 500))


class Errand:
    """Carries each call to its end, follows it into a tab that it opens, and comes back when that closes.

    `remedy` is the advice when nobody could be asked. With `on_form`, a filled form in a visible window
    is announced by it and left for the person to submit there; otherwise they are asked to approve it.
    """

    def __init__(self, page: Page, *, remedy: str = "", on_form: Callable[[], None] | None = None) -> None:
        self._trail = [page]
        self._remedy = remedy or page.context.approvals.how_to_allow
        self._on_form = on_form
        self.dismissed: list[Dialog] = []
        """The dialogs that the page opened by itself."""
        self.shown: list[Dialog] = []
        """The dialogs of the latest call that were put to the person."""

    @property
    def page(self) -> Page:
        return next((page for page in reversed(self._trail) if not page.closed), self._trail[0])

    async def past_dialogs(self, read: Callable[[Page], Awaitable[T]]) -> T:
        """Read from the page, dismissing the dialogs that it opens by itself."""
        for _ in range(_MAX_PAUSES):
            result = await read(self.page)
            if not await self._dismiss():
                return result
        return await read(self.page)

    async def finish(self, start: Callable[[Page], Awaitable[Outcome]]) -> Outcome:
        """Never `waiting`: the person is asked about forms and dialogs, and with nobody there it ends."""
        page, notices, pauses = self.page, list[str](), 0
        self.shown = []
        while (outcome := await settled(start(page))).reason == Reason.DIALOG_OPEN:
            if (pauses := pauses + 1) > _MAX_PAUSES:
                advice = "Nothing ran. The page keeps opening dialogs: look at it in a browser."
                outcome = replace(outcome, advice=advice)
                break
            await self._dismiss()
        pauses = 0
        while outcome.status == "waiting":
            notices += outcome.notices
            stuck = outcome.reason == Reason.APPROVAL_NEEDED or (pauses := pauses + 1) > _MAX_PAUSES
            outcome = await (self._give_up if stuck else self._carry_on)(page, outcome)
        if outcome.new_tab:
            self._trail.append(page.popups[outcome.new_tab])
        said = tuple(dict.fromkeys((*notices, *outcome.notices)))
        return replace(outcome, call_id=None, url=outcome.url or page.url, notices=said)

    async def _dismiss(self) -> bool:
        page = self.page
        if not ((dialog := page.dialog) and (id := page.dialog_id)):
            return False
        self.dismissed.append(dialog)
        await settled(page.resume(id, "dismiss"))
        return True

    async def _carry_on(self, page: Page, waiting: Outcome) -> Outcome:
        # "Accept" decides nothing: the bridge asks the person.
        resume = partial(page.resume, str(waiting.call_id))
        if waiting.dialog:
            self.shown.append(waiting.dialog)
            return await settled(resume("accept"))
        if waiting.reason != Reason.FORM:
            return await settled(resume())
        if page.headless or not self._on_form:
            return await settled(resume("accept", wait=0))
        self._on_form()
        outcome = await settled(resume())
        return await self._give_up(page, outcome) if outcome.reason == Reason.FORM else outcome

    async def _give_up(self, page: Page, waiting: Outcome) -> Outcome:
        ended = await settled(page.resume(str(waiting.call_id), "cancel"))
        if ended.status == "refused":
            cause = "The form was filled but not submitted, because a person must approve it."
            return replace(
                ended, reason=Reason.APPROVAL_NEEDED, cause=cause, advice=f"Nothing was sent. {self._remedy}"
            )
        if ended.status == "unknown" and waiting.dialog:
            cause = f"The tool began, then asked {quoted(waiting.dialog)}, and nobody could answer."
            advice = f"The dialog was dismissed and the call cancelled. {CHECK_FIRST} {self._remedy}"
            return replace(
                ended, reason=Reason.DIALOG_UNANSWERED, cause=cause, advice=advice, dialog=waiting.dialog
            )
        return ended
