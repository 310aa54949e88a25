"""The call manager of one tab. It starts calls, follows each to its end or to a pause, and resumes it."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.calls.pending import PendingCall, ToolCall
from pywebmcp.bridge.calls.router import Router
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.deadline import Deadline
from pywebmcp.bridge.discovery import Discovery
from pywebmcp.browser.document import Document, TargetClosed
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import ResumeAction
from pywebmcp.core.limits import MAX_DEPTH, MAX_SCHEMA_CHARS
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason
from pywebmcp.core.recording import Recording
from pywebmcp.core.registry import Entry
from pywebmcp.core.schema import encode_input
from pywebmcp.core.secrets import MASK

CallType = Callable[[Entry[Document]], Callable[..., ToolCall]]
"""Gives what makes the call of a tool, from the arguments of `ToolCall`."""

_ANSWER_DIALOG = 'Resume it with the action "accept" or "dismiss".'
_ATTEMPTS = 5
_KEPT_CALLS = 200
_SUBMIT_TIMEOUT = 3.0
_GONE = {
    Reason.TAB_CLOSED: "The tab is closed.",
    Reason.TAB_CRASHED: "The tab has crashed.",
    Reason.BROWSER_LOST: "The browser has gone.",
}


class CallManager:
    """Its methods raise `Refusal` for a call that does not run."""

    def __init__(
        self, context: BrowserContext, tab: Tab, discovery: Discovery, call_type: CallType, *, headless: bool
    ) -> None:
        self.router = Router(context, tab)
        self._context = context
        self._tab = tab
        self._discovery = discovery
        self._call_type = call_type
        self._headless = headless
        self.recording = Recording()
        """The tab's actions. A call ends the task that they belong to."""
        self._paused: dict[str, PendingCall] = {}
        """The calls whose id has been given out, oldest first."""

    def knows(self, call_id: str) -> bool:
        return call_id in self._paused or call_id == self._tab.dialog_id

    def is_over(self, call_id: str) -> bool:
        """Whether the paused call has ended, or the dialog with that id has closed."""
        call = self._paused.get(call_id)
        return bool(call.state.over) if call else call_id != self._tab.dialog_id

    async def call(
        self,
        name: str,
        input: object,
        origin: str | None,
        deadline: Deadline,
        until: float | None,
        confirm: Confirm | None,
        *,
        probe: bool = False,
    ) -> Outcome:
        """A `probe` sends invalid input too, and runs only a tool that is harmless as the call starts."""
        context = self._context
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
            if context.log:
                context.log.learn(entry.registration)
            if probe and not context.settings.policy.may_probe(entry.registration):
                raise Refusal(Reason.DENIED, "The tool may not be probed.", "Nothing ran.")
            text = encode_input(input) if probe else self._validate(entry, input)
            request = self._approval_for(entry, text)
            if approved and approved != request:
                raise approval_void()
            if request and not approved:
                with deadline.paused():
                    await context.approvals.require(request, confirm)
                approved = request
                continue  # the page had time to change
            call = self._call_type(entry)(
                context, self._tab, entry, text, deadline, exact=approved is not None
            )
            await call.take_files(confirm)
            if call.files:  # that took time, in which another call may have taken the form
                async with deadline.to_start():
                    if (await self._resolve(name, origin, until)).document is not entry.document:
                        raise approval_void()
                call.begin_anew()
            self.router.start(call)
            await self.follow(call, until)
            # A page may take a call for late because its clock has moved. Listing reads that clock again.
            again = call.state.answer and call.state.answer.kind in ("stale", "late") and deadline.left > 0
            if not again or call.state.stopped or attempt == _ATTEMPTS - 1:
                break
            self._discovery.invalidate(entry.document)
        outcome = await self.outcome(call)
        self.recording.restart(call.unfinished)
        return outcome

    async def _resolve(self, name: str, origin: str | None, until: float | None) -> Entry[Document]:
        while True:
            await self._discovery.await_name(name)
            await self.prepare()
            entry = self._discovery.registry.resolve(name, origin)
            if self._discovery.is_stuck(entry.document):
                raise Refusal(
                    Reason.PAGE_BUSY, "The page does not respond.", "Nothing ran. Try again in a moment."
                )
            same = entry.document, entry.registration.tool.name
            others = self.router.active.values() if entry.tool.form else ()
            if not (other := next((each for each in others if (each.document, each.name) == same), None)):
                return entry
            if not await self._await_pause(other, until) or other.state.awaits_person:
                self._pause(other)
                advice = "Nothing ran. Resume or cancel the call with this call_id first."
                raise Refusal(
                    Reason.FORM_BUSY, "An earlier call to this form is not over.", advice, call_id=other.id
                )

    async def prepare(self) -> None:
        """Get the tab ready for a call that starts at once."""
        if not (self._tab.gone or self._tab.dialog):
            await self._tab.network.intercept()
        self.require_ready()

    def require_ready(self) -> None:
        """A command sent to a blocked tab would run whenever the tab wakes, so none is sent."""
        tab = self._tab
        if tab.gone:
            raise Refusal(tab.gone, _GONE[tab.gone], "Nothing ran. Open the page again.")
        if tab.dialog:
            advice = f"Nothing ran. The call_id stands for the dialog. {_ANSWER_DIALOG}"
            raise Refusal(
                Reason.DIALOG_OPEN,
                "A dialog blocks this tab.",
                advice,
                dialog=tab.dialog,
                call_id=tab.dialog_id,
            )
        if tab.loading:
            raise Refusal(
                Reason.PAGE_BUSY, "The tab is still loading.", "Nothing ran. Try again in a moment."
            )

    def _validate(self, entry: Entry[Document], input: object) -> str:
        if entry.registration.oversized:
            cause = f"Its schema is past the limit of {MAX_SCHEMA_CHARS:,} characters or {MAX_DEPTH} levels."
            raise Refusal(Reason.TOO_LARGE, cause, "Its input cannot be checked, so it cannot be called.")
        entry.check(text := encode_input(input))
        if MASK in text or "%2A" in text:
            self._context.secrets.refuse_masked(input, entry.tool.origin)
        return text

    def _approval_for(self, entry: Entry[Document], input: str) -> ApprovalRequest | None:
        registration = entry.registration
        tool, decision = registration.tool, self._context.settings.policy.decide(registration)
        if decision == "deny":
            raise self._context.approvals.denied(tool.origin, tool.name)
        if decision == "allow":
            return None
        subject = entry.document, registration.serial, input
        return ApprovalRequest(tool.origin, tool.name, json.loads(input), "call", subject)

    async def _await_pause(self, call: PendingCall, until: float | None, *, for_person: bool = False) -> bool:
        def paused() -> object:
            held = call.blocked_tab.dialog or (call.state.awaits_person and not for_person)
            return call.state.over or (held and not call.state.stopped)

        timeout = None if until is None or call.state.stopped else until - time.monotonic()
        return await self._context.condition.until(paused, timeout)

    async def follow(
        self,
        call: PendingCall,
        until: float | None,
        confirm: Confirm | None = None,
        *,
        for_person: bool = False,
    ) -> None:
        """Wait until the call is over or pauses. With `for_person`, a filled form is no pause."""
        try:
            await self._await_pause(call, until, for_person=for_person and call.state.began.kind == "form")
            asked_at = time.monotonic()
            if call.state.awaits_person and await call.ask_about_writes(confirm):
                await self._await_pause(call, until and until + time.monotonic() - asked_at)
        except asyncio.CancelledError:
            call.stop(Reason.CANCELLED)
            raise

    async def outcome(self, call: PendingCall) -> Outcome:
        """The call's outcome, which is `waiting` if it is not over."""
        state = call.state
        if not state.over:
            self._pause(call)
            return self._waiting(call)
        # A call can hear that its document has gone before the tab does. A runtime tells of forms late.
        if state.began.kind == "form" or state.document_lost or not (state.answer and state.answer.idle):
            self._discovery.invalidate(call.document)
        return await call.outcome()

    def _pause(self, call: PendingCall) -> None:
        self._paused[call.id] = call
        call.keep_result()
        for id in [id for id, each in self._paused.items() if each.state.over][:-_KEPT_CALLS]:
            del self._paused[id]

    async def keep_results(self) -> None:
        """Finish reading the pages that hold the results of paused calls, before the tab leaves them."""
        if reads := [call.keep_result() for call in self._paused.values() if call.state.over]:
            await asyncio.wait(reads)

    def _waiting(self, call: PendingCall) -> Outcome:
        reason, dialog = Reason.FORM, call.blocked_tab.dialog
        if dialog:
            reason, advice = Reason.DIALOG, f"A dialog holds the call up. {_ANSWER_DIALOG}"
        elif not _awaits_submit(call):
            reason, advice = (
                Reason.RUNNING,
                "It is still running. Resume it to wait longer; do not call it again.",
            )
        elif self._headless:
            advice = "The form is filled but not sent. Resume it to ask the person's approval and send it."
        else:
            advice = "The form is filled but not sent. Ask the person to check and submit it, then resume it."
        return Outcome(
            "waiting", reason, advice=advice, call_id=call.id, form=call.state.values, dialog=dialog
        )

    async def resume(
        self, call_id: str, action: ResumeAction, text: str | None, wait: float, confirm: Confirm | None
    ) -> Outcome:
        call = self._paused.get(call_id)
        if call is None:
            return await self._resume_dialog(call_id, action, text, confirm)
        if not call.state.over and (unasked := await self._carry_on(call, action, text, wait, confirm)):
            return _nobody_to_ask(self._waiting(call), unasked)
        await self.follow(call, time.monotonic() + wait, confirm, for_person=True)
        return await self.outcome(call)

    async def _carry_on(
        self, call: PendingCall, action: ResumeAction, text: str | None, wait: float, confirm: Confirm | None
    ) -> Outcome | None:
        """Do what the action asks of a paused call. Gives the refusal if nobody could be asked."""
        tab = call.blocked_tab
        if action == "cancel" or (action == "dismiss" and call.state.awaits_person and not tab.dialog):
            call.stop(Reason.CANCELLED)
        elif tab.dialog and action == "wait":
            await self._context.condition.until(lambda: self._headless or not call.blocked_tab.dialog, wait)
        elif tab.dialog:
            refusal = await self._answer_dialog(
                tab, call.name if len(self.router.active) == 1 else "", action, text, confirm
            )
            if refusal and refusal.reason == Reason.APPROVAL_NEEDED:
                return refusal
            if refusal and refusal.reason != Reason.APPROVAL_VOID:
                call.notices.append("The person did not approve the dialog, so it was dismissed.")
        elif _awaits_submit(call) and (self._headless or action == "accept"):
            refusal = await self._submit(call, confirm)
            if refusal and refusal.reason != Reason.APPROVAL_NEEDED:
                call.stop(Reason.CANCELLED, refusal)
            elif refusal:  # a script of the page may still submit it
                await self.follow(call, time.monotonic() + min(wait, _SUBMIT_TIMEOUT), for_person=True)
                return refusal if call.state.awaits_person else None
        return None

    async def _submit(self, call: PendingCall, confirm: Confirm | None) -> Outcome | None:
        """Submit a filled form in the person's stead if they approve its values, or give the refusal."""
        review = None
        with suppress(TargetClosed, TimeoutError):
            review = await asyncio.wait_for(call.document.ask("review", call.id), self._context.load_timeout)
        if not review:
            return None
        request = ApprovalRequest(
            call.document.origin, call.name, review["values"], "form", (call.id, review["stamp"])
        )
        try:
            await self._context.approvals.require(request, confirm)
        except Refusal as refusal:
            return refusal.outcome
        call.document.tell("submit", call.id, review["stamp"], gesture=True)
        await self._context.condition.until(lambda: not call.state.awaits_person, _SUBMIT_TIMEOUT)
        return None

    async def _answer_dialog(
        self, tab: Tab, tool: str, action: ResumeAction, text: str | None, confirm: Confirm | None
    ) -> Outcome | None:
        """Answer the dialog, or give the refusal. A yes that the person declines becomes a no."""
        dialog, id, refused = tab.dialog, tab.dialog_id, None
        assert dialog is not None
        text = dialog.default if text is None else text
        if action == "accept" and dialog.type != "alert":
            shown = {"type": dialog.type, "message": dialog.message} | (
                {"answer": text} if dialog.type == "prompt" else {}
            )
            try:
                await self._context.approvals.require(
                    ApprovalRequest(dialog.origin, tool, shown, "dialog", id), confirm
                )
            except Refusal as refusal:
                refused = refusal.outcome
                if refused.reason == Reason.APPROVAL_NEEDED:
                    return refused
        if tab.dialog_id == id:
            tab.answer_dialog(accept=action == "accept" and not refused, text=text)
        return refused

    async def _resume_dialog(
        self, call_id: str, action: ResumeAction, text: str | None, confirm: Confirm | None
    ) -> Outcome:
        """Answer a dialog that no call of ours is waiting behind."""
        if call_id != self._tab.dialog_id:
            raise no_such_call()
        waiting = Outcome(
            "waiting", Reason.DIALOG, advice=_ANSWER_DIALOG, call_id=call_id, dialog=self._tab.dialog
        )
        if action == "wait":
            return waiting
        if refusal := await self._answer_dialog(self._tab, "", action, text, confirm):
            return _nobody_to_ask(waiting, refusal) if refusal.reason == Reason.APPROVAL_NEEDED else refusal
        return Outcome("ok", Reason.DIALOG_ANSWERED)


def _awaits_submit(call: PendingCall) -> bool:
    return call.state.began.kind == "form" and call.state.awaits_person


def _nobody_to_ask(waiting: Outcome, refusal: Outcome) -> Outcome:
    advice = f"It needs a person's approval, and nobody could be asked. {refusal.advice}"
    return replace(waiting, reason=refusal.reason, advice=advice)


def no_such_call() -> Refusal:
    advice = "If it was a call of yours, read the page's state before repeating it."
    return Refusal(Reason.NO_SUCH_CALL, "No call with that call_id is known, so nothing was resumed.", advice)
