"""Telling a tab's user where things stand: after a call, with no tools, and at a sign-in wall."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pywebmcp.bridge.calls.deadline import Deadline
from pywebmcp.bridge.page_facts import gather_facts
from pywebmcp.core.diagnosis import UNRESPONSIVE, Diagnosis, explain_empty
from pywebmcp.core.errors import CallError
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.outcome import Dialog, Outcome, Refusal
from pywebmcp.core.secrets import Secrets

if TYPE_CHECKING:
    from pywebmcp.bridge.page import Page

_LOGGED = ("status", "reason", "url", "http_status", "call_id", "error", "output")
_BETWEEN_STEPS = ("dialog_open", "dialog_answered")
_QUOTES_PAGE = ("rejected", "unconfirmed", "nothing_sent", "not_submitted", "http_error")


def dialog_without_secrets(dialog: Dialog, secrets: Secrets) -> Dialog:
    message, default = (secrets.hide(text, dialog.origin) for text in (dialog.message, dialog.default))
    return replace(dialog, message=message, default=default)


class Reporter:
    def __init__(self, page: Page) -> None:
        self.opened = BLANK
        """The URL that the user last gave, which advice may quote."""
        self.called = False
        """Whether a call has ended since the page was opened or listed."""
        self._page = page
        self._browser = page.browser
        self._tracker = page.tracker
        self._tab = page.tracker.tab
        self._shown_at: object = None

    async def report(
        self, tool: str | None, work: Awaitable[Outcome], deadline: Deadline | None = None
    ) -> Outcome:
        """Add where the tab now is, its changes and its downloads, and raise what is an error."""
        log, id = self._browser.log, self._page.id
        entry = self._tracker.registry.entries.get(tool or "")
        origin = entry.tool.origin if entry else origin_of(self._tab.url)
        try:
            outcome = await work
        except Refusal as refusal:
            outcome = refusal.outcome
        except asyncio.CancelledError:
            if log:
                log.write("outcome", tab=id, tool=tool, status="unknown", reason="cancelled")
            raise
        self.called = True
        await (self._browser.page(outcome.new_tab).reporter if outcome.new_tab else self)._complete(
            outcome, deadline
        )
        await self._add_downloads(outcome)
        if log:
            shown = outcome.as_json()
            log.write("outcome", about=origin, tab=id, tool=tool, **{key: shown.get(key) for key in _LOGGED})
        if outcome.is_error:
            raise CallError(outcome)
        return outcome

    async def _complete(self, outcome: Outcome, deadline: Deadline | None) -> None:
        page, tracker = self._page, self._tracker
        # A call that was cut short must not wait for the page that held it up.
        if not tracker.discovery.is_current and outcome.reason not in ("timeout", "cancelled", "running"):
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline.left if deadline else None):
                    await (tracker.discovery.refresh() if tracker.loading else tracker.discovery.settle())
        outcome.url, outcome.changes = page.url, tracker.registry.report()
        if outcome.dialog:
            outcome.dialog = dialog_without_secrets(outcome.dialog, self._browser.secrets)
        if outcome.reason in _QUOTES_PAGE:
            outcome.cause = self._browser.secrets.hide(outcome.cause, origin_of(self._tab.url))
        if page.dialog and not outcome.call_id:
            outcome.dialog, outcome.call_id = page.dialog, page.dialog_id
        if outcome.reason in ("no_such_tool", "tool_removed") and not tracker.registry.entries:
            outcome.diagnosis = await self.explain_empty()
            outcome.cause += f" {outcome.diagnosis.cause}"
            outcome.advice = outcome.diagnosis.remedy
        if outcome.reason == "sign_in_required":
            self._hand_over()
            outcome.advice = f"{self._browser.how_to_sign_in(self.opened)} {outcome.advice}"
        outcome.notices += self._browser.take_notices()

    async def _add_downloads(self, outcome: Outcome) -> None:
        """A pause carries none. Whoever carries a call to its end keeps only the last outcome."""
        if outcome.status != "waiting" and outcome.reason not in _BETWEEN_STEPS:
            news = await self._browser.take_downloads(self._tab)
            outcome.downloads += tuple(news.files)
            outcome.notices += tuple(dict.fromkeys(news.notices))

    async def explain_empty(self) -> Diagnosis:
        if self._tab.dialog:
            return Diagnosis(
                "dialog_open", "A dialog blocks the page.", "Answer the dialog, then list again."
            )
        if self._tab.gone:
            return Diagnosis(self._tab.gone, "The tab has crashed or closed.", "Open the page again.")
        if self._tab.url == BLANK:
            return Diagnosis("blank", "The tab is blank.", "Open a page in it.")
        facts = await gather_facts(self._tab, self._tracker.registry.hidden)
        advice = self._browser.how_to_sign_in(self.opened)
        diagnosis = explain_empty(facts, datetime.now(UTC), advice) if facts else UNRESPONSIVE
        # Once for each page, so that an agent that keeps listing does not keep taking the focus.
        if diagnosis.code == "sign_in_required" and self._shown_at is not self._tab.arrival:
            self._hand_over()
        return diagnosis

    def _hand_over(self) -> None:
        self._shown_at = self._tab.arrival
        self._browser.hand_over(self._tab)
