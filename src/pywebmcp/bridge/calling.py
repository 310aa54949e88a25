"""A call's road: resolve the tool, validate, ask, run, and wait for what comes of it."""

from __future__ import annotations

import asyncio
import json
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.flight import Flight, new_call_id
from pywebmcp.bridge.inspection import summarize
from pywebmcp.browser.document import Document, DocumentGone
from pywebmcp.core.limits import MAX_DEPTH, MAX_SCHEMA_CHARS
from pywebmcp.core.outcome import Dialog, Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.registry import Entry
from pywebmcp.core.schema import encode_input
from pywebmcp.core.verdict import judge, shows_result

if TYPE_CHECKING:
    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.tracker import Tracker

Action = Literal["wait", "cancel", "accept", "dismiss"]

_ATTEMPTS = 5
_KEPT_CALLS = 200
_FOR_A_SCRIPT_TO_SUBMIT = 3.0

_ANSWER_DIALOG = 'Resume it with the action "accept" or "dismiss".'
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
        self._parked: OrderedDict[str, Flight] = OrderedDict()

    def knows(self, call_id: str) -> bool:
        return call_id in self._parked or call_id == self._tracker.dialog_id

    async def call(
        self,
        name: str,
        input: object,
        origin: str | None,
        timeout: float,
        wait: float | None,
        confirm: Confirm | None,
    ) -> Outcome:
        id, log = new_call_id(), self._browser.log
        until = None if wait is None else time.monotonic() + wait
        approved: ApprovalRequest | None = None
        for attempt in range(_ATTEMPTS):
            try:
                entry = await self._resolve(name, origin, until)
            except Refusal:
                if approved:
                    raise approval_void() from None
                raise
            origin = entry.tool.origin
            if log:
                log.learn(entry.registration)
            text = self._validate(entry, input)
            request = self._approval_for(entry, text)
            if approved and approved != request:
                raise approval_void()
            if request and not approved:
                await self._browser.approvals.require(request, confirm)
                approved = request
                continue  # the page had time to change
            flight = self._flights.start(id, entry, text, timeout, exact=approved is not None)
            await self._await(flight, until)
            if not flight.call.answer or flight.call.answer.kind != "stale" or attempt == _ATTEMPTS - 1:
                break
            self._tracker.discovery.invalidate(entry.document)
        return await self._outcome(flight)

    async def _resolve(self, name: str, origin: str | None, until: float | None) -> Entry[Document]:
        tracker = self._tracker
        while True:
            await tracker.await_name(name)
            self._require_ready()
            entry = tracker.registry.resolve(name, origin)
            if tracker.discovery.is_stuck(entry.document):
                raise Refusal(
                    "page_busy", "The page does not respond.", "Nothing ran. Try again in a moment."
                )
            other = self._flights.on_form_of(entry) if entry.tool.form else None
            if other is None:
                return entry
            if not await self._paused(other, until) or other.call.awaits_person:
                self._park(other)
                advice = "Nothing ran. Resume or cancel the call with this call_id first."
                raise Refusal(
                    "form_busy", "An earlier call to this form is not over.", advice, call_id=other.id
                )

    def _require_ready(self) -> None:
        """A command sent to a blocked tab would run whenever the tab wakes, so none is sent."""
        if self._tab.gone:
            raise Refusal(self._tab.gone, _GONE[self._tab.gone], "Nothing ran. Open the page again.")
        if self._tab.dialog:
            advice = f"Nothing ran. The call_id stands for the dialog. {_ANSWER_DIALOG}"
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

    def _dialog_over(self, flight: Flight) -> Dialog | None:
        """The dialog that holds this call up, in its tab or in the popup that it opened."""
        return self._blocked(flight).tab.dialog

    def _blocked(self, flight: Flight) -> Tracker:
        popup = self._browser.tracker_of(flight.popup)
        return popup if popup and not self._tab.dialog else self._tracker

    async def _paused(self, flight: Flight, until: float | None, *, for_person: bool = False) -> bool:
        call = flight.call

        def paused() -> object:
            held = self._dialog_over(flight) or (call.awaits_person and not for_person)
            return call.over or (held and not call.stopped)

        return await self._tracker.pulse.until(paused, None if until is None else until - time.monotonic())

    async def _await(self, flight: Flight, until: float | None, *, for_person: bool = False) -> None:
        try:
            await self._paused(flight, until, for_person=for_person)
        except asyncio.CancelledError:
            self._flights.stop(flight, "cancelled")
            raise

    def _park(self, flight: Flight) -> None:
        self._parked[flight.id] = flight
        finished = [id for id, each in self._parked.items() if each.call.over]
        for id in finished[:-_KEPT_CALLS]:
            del self._parked[id]

    async def _outcome(self, flight: Flight) -> Outcome:
        if not flight.call.over:
            self._park(flight)
            return self._waiting(flight)
        if flight.outcome is None:
            flight.outcome = await self._conclude(flight)
        return replace(flight.outcome) if flight.id in self._parked else flight.outcome

    async def _conclude(self, flight: Flight) -> Outcome:
        call, entry = flight.call, flight.entry
        if entry.tool.form:
            self._tracker.discovery.invalidate(entry.document)
        popup, summary = self._browser.tracker_of(flight.popup), None
        if shows_result(call):
            tab = (popup or self._tracker).tab
            document = tab.documents.get(call.navigation.frame) if call.navigation else entry.document
            if document and self._browser.settings.policy.may_open(document.origin):
                summary = await summarize(tab, document)
        outcome = judge(call, summary)
        outcome.untrusted = entry.tool.hints.untrusted
        outcome.new_tab = self._browser.page_of(popup).id if popup and not popup.tab.gone else None
        outcome.notices += tuple(flight.notices)
        return outcome

    def _waiting(self, flight: Flight) -> Outcome:
        if dialog := self._dialog_over(flight):
            reason, advice = "dialog", f"A dialog holds the call up. {_ANSWER_DIALOG}"
        elif not flight.call.awaits_person:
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

    async def resume(
        self, call_id: str, action: Action, text: str | None, wait: float, confirm: Confirm | None
    ) -> Outcome:
        flight = self._parked.get(call_id)
        if flight is None:
            return await self._resume_dialog(call_id, action, text, confirm)
        if not flight.call.over and (halt := await self._act(flight, action, text, wait, confirm)):
            return halt
        await self._await(flight, None if flight.call.stopped else time.monotonic() + wait, for_person=True)
        return await self._outcome(flight)

    async def _act(
        self, flight: Flight, action: Action, text: str | None, wait: float, confirm: Confirm | None
    ) -> Outcome | None:
        """Do what the action asks of a waiting call. An outcome means that it goes no further now."""
        call, dialog, headless = flight.call, self._dialog_over(flight), self._browser.headless
        if action == "cancel" or (action == "dismiss" and call.awaits_person and not dialog):
            self._flights.stop(flight, "cancelled")
        elif dialog and action == "wait":
            await self._tracker.pulse.until(lambda: headless or not self._dialog_over(flight), wait)
        elif dialog:
            tool = flight.entry.registration.tool.name if len(self._flights.active) == 1 else ""
            if refusal := await self._answer_dialog(self._blocked(flight), tool, action, text, confirm):
                if refusal.reason == "approval_needed":
                    return self._still(self._waiting(flight), refusal)
                flight.notices.append("The person did not approve the dialog, so it was dismissed.")
        elif call.awaits_person and (headless or action == "accept"):
            refusal = await self._submit(flight, confirm)
            if refusal and refusal.reason != "approval_needed":
                return await self._withdraw(flight, refusal)
            if refusal:
                until = time.monotonic() + min(wait, _FOR_A_SCRIPT_TO_SUBMIT)
                await self._await(flight, until, for_person=True)
                return self._still(self._waiting(flight), refusal) if call.awaits_person else None
        return None

    def _still(self, waiting: Outcome, refusal: Outcome) -> Outcome:
        waiting.reason = refusal.reason
        waiting.advice = f"It needs a person's approval, and nobody could be asked. {refusal.advice}"
        return waiting

    async def _withdraw(self, flight: Flight, refusal: Outcome) -> Outcome:
        self._flights.stop(flight, "cancelled")
        await self._await(flight, None)
        outcome = await self._outcome(flight)
        if outcome.status != "refused":  # it was submitted while the person was being asked
            return outcome
        flight.outcome = replace(refusal, form=outcome.form)
        return replace(flight.outcome)

    async def _submit(self, flight: Flight, confirm: Confirm | None) -> Outcome | None:
        """Submit a filled form in the person's stead if they approve its values, or give the refusal."""
        document, tool = flight.entry.document, flight.entry.registration.tool
        review = None
        with suppress(DocumentGone, TimeoutError):
            review = await asyncio.wait_for(document.ask("review", flight.id), self._tracker.load_timeout)
        if not review:
            return None
        request = ApprovalRequest(
            tool.origin, tool.name, review["values"], "form", (flight.id, review["stamp"])
        )
        try:
            await self._browser.approvals.require(request, confirm)
        except Refusal as refusal:
            return refusal.outcome
        document.tell("submit", flight.id, review["stamp"], gesture=True)
        await self._tracker.pulse.until(lambda: not flight.call.awaits_person, _FOR_A_SCRIPT_TO_SUBMIT)
        return None

    async def _answer_dialog(
        self, tracker: Tracker, tool: str, action: Action, text: str | None, confirm: Confirm | None
    ) -> Outcome | None:
        """Answer the dialog, or give the refusal. A yes that the person declines becomes a no."""
        dialog, id, refused = tracker.tab.dialog, tracker.dialog_id, None
        assert dialog is not None
        text = dialog.default if text is None else text
        if action == "accept" and dialog.type != "alert":
            shown = {"type": dialog.type, "message": dialog.message} | (
                {"answer": text} if dialog.type == "prompt" else {}
            )
            try:
                await self._browser.approvals.require(
                    ApprovalRequest(dialog.origin, tool, shown, "dialog", id), confirm
                )
            except Refusal as refusal:
                refused = refusal.outcome
                if refused.reason == "approval_needed":
                    return refused
        if tracker.dialog_id == id:
            tracker.tab.answer_dialog(accept=action == "accept" and not refused, text=text)
        return refused

    async def _resume_dialog(
        self, call_id: str, action: Action, text: str | None, confirm: Confirm | None
    ) -> Outcome:
        """Answer a dialog that no call of ours is waiting behind."""
        dialog = self._tab.dialog
        if call_id != self._tracker.dialog_id:
            raise no_such_call()
        waiting = Outcome("waiting", "dialog", advice=_ANSWER_DIALOG, call_id=call_id, dialog=dialog)
        if action == "wait":
            return waiting
        if refusal := await self._answer_dialog(self._tracker, "", action, text, confirm):
            return self._still(waiting, refusal) if refusal.reason == "approval_needed" else refusal
        return Outcome("ok", "dialog_answered")


def no_such_call() -> Refusal:
    advice = "If it was a call of yours, read the page's state before repeating it."
    return Refusal("no_such_call", "No call with that call_id is known, so nothing was resumed.", advice)
