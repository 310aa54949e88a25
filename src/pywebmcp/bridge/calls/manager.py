"""A call's road: resolve the tool, validate, ask, and run it."""

from __future__ import annotations

import json
import time
from functools import cached_property
from typing import TYPE_CHECKING

from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.calls.deadline import Deadline
from pywebmcp.bridge.calls.router import Flight, new_call_id
from pywebmcp.bridge.following import ANSWER_DIALOG, Follower
from pywebmcp.bridge.resuming import Resumer
from pywebmcp.browser.document import Document
from pywebmcp.core.limits import MAX_DEPTH, MAX_SCHEMA_CHARS
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.registry import Entry
from pywebmcp.core.schema import encode_input
from pywebmcp.core.secrets import MASK

if TYPE_CHECKING:
    from pywebmcp.bridge.actions.perform import Actor
    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.tracker import Tracker

_ATTEMPTS = 5
_GONE = {
    "tab_closed": "The tab is closed.",
    "tab_crashed": "The tab has crashed.",
    "browser_lost": "The browser has gone.",
}


class Caller:
    """Makes and resumes the calls of one tab. Raises `Refusal` for a call that does not run."""

    def __init__(self, browser: Browser, tracker: Tracker) -> None:
        self._browser = browser
        self._tracker = tracker
        self._tab = tracker.tab
        self._flights = tracker.flights
        self._follower = Follower(browser, tracker)
        self.keep_results = self._follower.keep_results
        self.resume = Resumer(browser, tracker, self._follower).resume

    @cached_property
    def actor(self) -> Actor:
        from pywebmcp.bridge.actions.perform import Actor

        return Actor(self._browser, self._tracker, self._follower, self._require_ready)

    def knows(self, call_id: str) -> bool:
        return call_id in self._follower.parked or call_id == self._tracker.dialog_id

    async def call(
        self,
        name: str,
        input: object,
        origin: str | None,
        deadline: Deadline,
        wait: float | None,
        confirm: Confirm | None,
    ) -> Outcome:
        id, log = new_call_id(), self._browser.log
        until = None if wait is None else time.monotonic() + wait
        approved: ApprovalRequest | None = None
        for attempt in range(_ATTEMPTS):
            try:
                async with deadline.to_start():
                    entry = await self._resolve(name, origin, until)
            except Refusal:
                if approved:
                    raise approval_void() from None
                raise
            origin = entry.tool.origin
            if log:
                log.learn(entry.registration)
            text = self._validate(entry, input)
            if MASK in text or "%2A" in text:
                self._browser.secrets.refuse_masked(input, origin)
            request = self._approval_for(entry, text)
            if approved and approved != request:
                raise approval_void()
            if request and not approved:
                with deadline.paused():
                    await self._browser.approvals.require(request, confirm)
                approved = request
                continue  # the page had time to change
            flight = Flight(id, entry, deadline, text, json.loads(text) if entry.tool.form else {})
            self._flights.start(flight, exact=approved is not None)
            await self._follower.follow(flight, until)
            # A page may take a call for late because its clock has moved. Listing reads that clock again.
            again = flight.call.answer and flight.call.answer.kind in ("stale", "late") and deadline.left > 0
            if not again or flight.call.stopped or attempt == _ATTEMPTS - 1:
                break
            self._tracker.discovery.invalidate(entry.document)
        return await self._follower.outcome(flight)

    async def _resolve(self, name: str, origin: str | None, until: float | None) -> Entry[Document]:
        tracker = self._tracker
        while True:
            await tracker.await_name(name)
            self._require_ready()
            listed = tracker.registry.entries.get(name)
            await self._flights.prepare(holds_writes=listed is not None and listed.tool.form == "manual")
            self._require_ready()
            entry = tracker.registry.resolve(name, origin)
            if tracker.discovery.is_stuck(entry.document):
                raise Refusal(
                    "page_busy", "The page does not respond.", "Nothing ran. Try again in a moment."
                )
            other = self._flights.on_form_of(entry) if entry.tool.form else None
            if other is None:
                return entry
            if not await self._follower.paused(other, until) or other.call.awaits_person:
                self._follower.park(other)
                advice = "Nothing ran. Resume or cancel the call with this call_id first."
                raise Refusal(
                    "form_busy", "An earlier call to this form is not over.", advice, call_id=other.id
                )

    def _require_ready(self) -> None:
        """A command sent to a blocked tab would run whenever the tab wakes, so none is sent."""
        if self._tab.gone:
            raise Refusal(self._tab.gone, _GONE[self._tab.gone], "Nothing ran. Open the page again.")
        if self._tab.dialog:
            advice = f"Nothing ran. The call_id stands for the dialog. {ANSWER_DIALOG}"
            details = {"dialog": self._tab.dialog, "call_id": self._tracker.dialog_id}
            raise Refusal("dialog_open", "A dialog blocks this tab.", advice, **details)
        if self._tracker.loading:
            raise Refusal("page_busy", "The tab is still loading.", "Nothing ran. Try again in a moment.")

    def _validate(self, entry: Entry[Document], input: object) -> str:
        if entry.registration.oversized:
            cause = f"Its schema is past the limit of {MAX_SCHEMA_CHARS:,} characters or {MAX_DEPTH} levels."
            raise Refusal("too_large", cause, "Its input cannot be checked, so it cannot be called.")
        entry.check(text := encode_input(input))
        return text

    def _approval_for(self, entry: Entry[Document], input: str) -> ApprovalRequest | None:
        registration = entry.registration
        tool, action = registration.tool, self._browser.settings.policy.decide(registration)
        if action == "deny":
            raise self._browser.approvals.denied(tool.origin, tool.name)
        if action == "allow":
            return None
        subject = entry.document, registration.serial, input
        return ApprovalRequest(tool.origin, tool.name, json.loads(input), "call", subject)
