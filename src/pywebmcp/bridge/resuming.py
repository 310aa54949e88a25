"""Carrying on a waiting call: waiting longer, cancelling, answering its dialog, sending its form."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calls.router import Flight
from pywebmcp.bridge.following import ANSWER_DIALOG, Follower
from pywebmcp.browser.document import TargetClosed
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest

if TYPE_CHECKING:
    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.tracker import Tracker

Action = Literal["wait", "cancel", "accept", "dismiss"]

_FOR_A_SCRIPT_TO_SUBMIT = 3.0


class Resumer:
    def __init__(self, browser: Browser, tracker: Tracker, follower: Follower) -> None:
        self._browser = browser
        self._tracker = tracker
        self._tab = tracker.tab
        self._flights = tracker.flights
        self._follower = follower

    async def resume(
        self, call_id: str, action: Action, text: str | None, wait: float, confirm: Confirm | None
    ) -> Outcome:
        flight = self._follower.parked.get(call_id)
        if flight is None:
            return await self._resume_dialog(call_id, action, text, confirm)
        if not flight.call.over and (halt := await self._act(flight, action, text, wait, confirm)):
            return halt
        await self._follower.follow(
            flight, None if flight.call.stopped else time.monotonic() + wait, for_person=True, confirm=confirm
        )
        return await self._follower.outcome(flight)

    async def _act(
        self, flight: Flight, action: Action, text: str | None, wait: float, confirm: Confirm | None
    ) -> Outcome | None:
        """Do what the action asks of a waiting call. An outcome means that it goes no further now."""
        call, dialog, headless = flight.call, self._follower.dialog_over(flight), self._browser.headless
        if action == "cancel" or (action == "dismiss" and call.awaits_person and not dialog):
            self._flights.stop(flight, "cancelled")
        elif dialog and action == "wait":
            await self._tracker.condition.until(
                lambda: headless or not self._follower.dialog_over(flight), wait
            )
        elif dialog:
            tool = flight.entry.registration.tool.name if len(self._flights.active) == 1 else ""
            if refusal := await self._answer_dialog(
                self._follower.blocked(flight), tool, action, text, confirm
            ):
                if refusal.reason == "approval_needed":
                    return self._still(self._follower.waiting(flight), refusal)
                flight.notices.append("The person did not approve the dialog, so it was dismissed.")
        elif call.awaits_person and not flight.ask and (headless or action == "accept"):
            refusal = await self._submit(flight, confirm)
            if refusal and refusal.reason != "approval_needed":
                return await self._withdraw(flight, refusal)
            if refusal:
                until = time.monotonic() + min(wait, _FOR_A_SCRIPT_TO_SUBMIT)
                await self._follower.follow(flight, until, for_person=True)
                return self._still(self._follower.waiting(flight), refusal) if call.awaits_person else None
        return None

    def _still(self, waiting: Outcome, refusal: Outcome) -> Outcome:
        waiting.reason = refusal.reason
        waiting.advice = f"It needs a person's approval, and nobody could be asked. {refusal.advice}"
        return waiting

    async def _withdraw(self, flight: Flight, refusal: Outcome) -> Outcome:
        self._flights.stop(flight, "cancelled")
        await self._follower.follow(flight, None)
        outcome = await self._follower.outcome(flight)
        if outcome.status != "refused":  # it was submitted while the person was being asked
            return outcome
        flight.outcome = replace(refusal, form=outcome.form)
        return replace(flight.outcome)

    async def _submit(self, flight: Flight, confirm: Confirm | None) -> Outcome | None:
        """Submit a filled form in the person's stead if they approve its values, or give the refusal."""
        document, tool = flight.entry.document, flight.entry.registration.tool
        review = None
        with suppress(TargetClosed, TimeoutError):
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
        await self._tracker.condition.until(lambda: not flight.call.awaits_person, _FOR_A_SCRIPT_TO_SUBMIT)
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
        waiting = Outcome("waiting", "dialog", advice=ANSWER_DIALOG, call_id=call_id, dialog=dialog)
        if action == "wait":
            return waiting
        if refusal := await self._answer_dialog(self._tracker, "", action, text, confirm):
            return self._still(waiting, refusal) if refusal.reason == "approval_needed" else refusal
        return Outcome("ok", "dialog_answered")


def no_such_call() -> Refusal:
    advice = "If it was a call of yours, read the page's state before repeating it."
    return Refusal("no_such_call", "No call with that call_id is known, so nothing was resumed.", advice)
