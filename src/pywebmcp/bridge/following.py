"""Following a call that has begun, to its outcome or to a pause that it can be resumed from."""

from __future__ import annotations

import asyncio
import time
from collections import OrderedDict
from dataclasses import replace
from typing import TYPE_CHECKING

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calls.router import Flight
from pywebmcp.bridge.result_page import read_result_page
from pywebmcp.core.events import PageRead
from pywebmcp.core.outcome import Dialog, Outcome
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.verdict import judge, needs_summary

if TYPE_CHECKING:
    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.tracker import Tracker

ANSWER_DIALOG = 'Resume it with the action "accept" or "dismiss".'

_KEPT_CALLS = 200


class Follower:
    def __init__(self, browser: Browser, tracker: Tracker) -> None:
        self._browser = browser
        self._tracker = tracker
        self._tab = tracker.tab
        self._flights = tracker.flights
        self.parked: OrderedDict[str, Flight] = OrderedDict()
        """The calls whose id has been given out."""

    def dialog_over(self, flight: Flight) -> Dialog | None:
        """The dialog that holds this call up, in its tab or in the popup that it opened."""
        return self.blocked(flight).tab.dialog

    def blocked(self, flight: Flight) -> Tracker:
        popup = self._browser.tracker_of(flight.popup)
        return popup if popup and not self._tab.dialog else self._tracker

    async def paused(self, flight: Flight, until: float | None, *, for_person: bool = False) -> bool:
        def paused() -> object:
            call = flight.call
            held = self.dialog_over(flight) or (call.awaits_person and not for_person)
            return call.over or (held and not call.stopped)

        return await self._tracker.condition.until(
            paused, None if until is None else until - time.monotonic()
        )

    async def follow(
        self, flight: Flight, until: float | None, *, for_person: bool = False, confirm: Confirm | None = None
    ) -> None:
        try:
            await self.paused(flight, until, for_person=for_person and not flight.ask)
            if flight.ask and flight.call.awaits_person:
                await flight.ask(confirm)
                await self.paused(flight, None if flight.call.stopped else until)
        except asyncio.CancelledError:
            self._flights.stop(flight, "cancelled")
            raise

    def park(self, flight: Flight) -> None:
        self.parked[flight.id] = flight
        # By the time it is resumed, the tab may show another page.
        flight.reading = flight.reading or asyncio.create_task(self._read(flight))
        finished = [id for id, each in self.parked.items() if each.call.over]
        for id in finished[:-_KEPT_CALLS]:
            del self.parked[id]

    async def keep_results(self) -> None:
        """Finish reading the pages that hold the results of parked calls, before the tab leaves them."""
        reads = [each.reading for each in self.parked.values() if each.reading and each.call.over]
        if unfinished := [read for read in reads if not read.done()]:
            await asyncio.wait(unfinished)

    async def outcome(self, flight: Flight) -> Outcome:
        if not flight.call.over:
            self.park(flight)
            return self.waiting(flight)
        if flight.outcome is None:
            read = await (asyncio.shield(flight.reading) if flight.reading else self._read(flight))
            flight.outcome = await flight.conclude(read) if flight.conclude else self._conclude(flight, read)
        return replace(flight.outcome) if flight.id in self.parked else flight.outcome

    def _conclude(self, flight: Flight, read: PageRead) -> Outcome:
        call, entry = flight.call, flight.entry
        # A call can hear that its document has gone before the tab does. A runtime tells of forms late.
        if entry.tool.form or call.document_lost or not (call.answer and call.answer.idle):
            self._tracker.discovery.invalidate(entry.document)
        popup = self._browser.tracker_of(flight.popup)
        outcome = judge([*call.events, read])
        if read.summary is None and outcome.output is None and outcome.status == "ok" and needs_summary(call):
            outcome.notices += ("The page that holds the result could not be read.",)
        if flight.relay:
            outcome = flight.relay.amend(call, outcome)
        outcome.untrusted = entry.tool.hints.untrusted
        if entry.tool.hints.read_only and outcome.status == "failed" and outcome.advice == CHECK_FIRST:
            outcome.advice = ""
        outcome.new_tab = self._browser.page_of(popup).id if popup and not popup.tab.gone else None
        outcome.notices += tuple(flight.notices)
        return outcome

    async def _read(self, flight: Flight) -> PageRead:
        """The page that holds the call's result, once the call is over."""
        await self._tracker.condition.until(lambda: flight.call.over)
        call = flight.call
        tab = (self._browser.tracker_of(flight.popup) or self._tracker).tab
        led_to = (
            call.navigation if call.navigation and call.own_navigation and call.navigation.committed else None
        )
        document = tab.documents.get(led_to.frame) if led_to else flight.entry.document
        if document and self._browser.settings.policy.may_open(document.origin):
            return await read_result_page(call, tab, document, flight.deadline.left)
        return PageRead()

    def waiting(self, flight: Flight) -> Outcome:
        if dialog := self.dialog_over(flight):
            reason, advice = "dialog", f"A dialog holds the call up. {ANSWER_DIALOG}"
        elif flight.ask or not flight.call.awaits_person:
            reason, advice = "running", "It is still running. Resume it to wait longer; do not call it again."
        elif self._browser.headless:
            reason = "form"
            advice = "The form is filled but not sent. Resume it to ask the person's approval and send it."
        else:
            reason = "form"
            advice = "The form is filled but not sent. Ask the person to check and submit it, then resume it."
        return Outcome(
            "waiting", reason, advice=advice, call_id=flight.id, form=flight.call.values, dialog=dialog
        )
