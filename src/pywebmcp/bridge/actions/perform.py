"""Performing an action. Once it has begun it is a call like any other, and is followed as one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pywebmcp.bridge.actions.actionability import Action, Actionability
from pywebmcp.bridge.actions.approval import ActionApproval
from pywebmcp.bridge.actions.engine import Engine, Operation, Place
from pywebmcp.bridge.actions.recorder import Recorder
from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.calls.manager import CallManager
from pywebmcp.bridge.calls.pending import PendingCall
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.deadline import Deadline
from pywebmcp.bridge.discovery import Discovery
from pywebmcp.bridge.snapshots import Snapshots
from pywebmcp.bridge.uploads import local_files
from pywebmcp.browser import input
from pywebmcp.browser.document import Element, TargetClosed
from pywebmcp.browser.tab import Tab
from pywebmcp.core import events as ev
from pywebmcp.core.actions import ACT_TOOL, BAD_REF, Step, drag_stops, invalid, parse_ref
from pywebmcp.core.origins import BLANK
from pywebmcp.core.outcome import Outcome, Refusal, Status
from pywebmcp.core.reasons import Reason
from pywebmcp.core.secrets import MASK
from pywebmcp.core.snapshot import MAX_CHANGE, Line, difference, part
from pywebmcp.core.tools import Json
from pywebmcp.core.verdict import judge

Input = Callable[[str], Awaitable[str | None]]
"""Gives the input of the action with that id, and says what went wrong. Raises `Refusal` if it gave none."""

_TURN_TIMEOUT = 15.0
_HELD = "The action was done, but what it would have sent to the site was held back."
_TYPES = ("type", "insert")
_SAME = "No text, value or state in the outline changed. A screenshot shows colours and positions."
_CHOOSER = "It opened a file chooser. Answer it with upload, which then needs no ref."


class Before(NamedTuple):
    """The outline that an outcome is compared with, and the navigation that brought its page."""

    lines: list[Line]
    arrival: ev.Navigation


class ActionCall(PendingCall):
    name = ACT_TOOL
    reports_progress = True
    drop_writes_for = 60.0

    def __init__(
        self,
        context: BrowserContext,
        tab: Tab,
        snapshots: Snapshots,
        action: Action,
        give: Input,
        before: Before,
        deadline: Deadline,
    ) -> None:
        operation = action.operation
        began = ev.Began("action", needs_person=action.approval.holds_writes, types=operation.name in _TYPES)
        entered = {"": operation.text} if began.types else {}
        super().__init__(context, tab, operation.document, began, deadline, entered)
        self._snapshots, self._action, self._give, self.before = snapshots, action, give, before
        self._problem = "the page went away before it got the files" if operation.files else None
        self._not_given: Outcome | None = None

    @property
    def needs_approval(self) -> bool:
        return self.state.holds_writes and not self._action.approval.may_write_later

    def _run(self) -> None:
        self.input = asyncio.create_task(self._give_input())

    def update(self) -> None:
        if self.state.over or self.state.stopped:
            self.input.cancel()
            self._tab.file_chooser.release()
        super().update()

    async def _give_input(self) -> None:
        objections, goes_back = None, self._action.operation.name == "back"
        try:
            self._problem = await self._give(self.id)
        except Refusal as refusal:
            self._not_given = refusal.outcome
        except TargetClosed:
            pass  # the tab's own events say what became of the page
        finally:
            finishing = asyncio.ensure_future(self.document.fallback("finish", self.id))
            finishing.add_done_callback(lambda task: task.cancelled() or task.exception())
        if goes_back and (navigation := self._tab.navigations.of(self._tab.id)):
            self.follow(navigation, ev.NavigationBegan(own=True))
        with suppress(TargetClosed):
            objections = await finishing
        self.tell(ev.Answer("handled", str(objections) if objections else None, idle=goes_back))

    async def ask_about_writes(self, confirm: Confirm | None) -> bool:
        secrets, form = self._context.secrets, self.state.observed and self.state.observed.form
        writes = [(method, secrets.url(url)) for method, url in self.state.held_writes]
        values = secrets.masked(form.values, self.document.origin) if form else {}
        try:
            await self._action.approval.ask_about(writes, values, confirm)
        except Refusal as refusal:
            self.stop(Reason.CANCELLED, _held_back(refusal).outcome)
        else:
            self.tell(ev.Approved())
            self.document.tell("release", self.id)
        return True

    def on_late_write(self) -> None:
        if not self._refusal:
            self._context.add_notice(
                "An earlier action made the page write later. Nobody had approved that, so it was stopped."
            )

    async def held_form(self) -> Json | None:
        """The form that the page would have submitted, if that needs approval."""
        if (
            self._action.operation.name != "back"
            and not self.state.stopped
            and self.document in self._tab.documents.values()
        ):
            with suppress(Refusal):
                form: Json | None = await self._snapshots.answer(self.document.fallback("held"))
                return form
        return None

    async def outcome(self) -> Outcome:
        is_first, outcome = self._outcome is None, await super().outcome()
        if is_first and outcome.status == "ok":
            await self._action.record(self.state, outcome, self._action.approval.approved)
        return outcome

    async def _conclude(self, read: ev.PageRead) -> Outcome:
        state, outcome = self.state, judge([*self.state.events, read])
        if self._not_given or state.tab_lost or state.stopped:
            return self._not_given or outcome
        if form := await self.held_form():
            advice = "Nothing was sent. Click its submit button, so that the person is asked."
            values = self._context.secrets.masked(form["values"], self.document.origin)
            return Outcome("refused", Reason.APPROVAL_NEEDED, cause=_HELD, advice=advice, form=values)
        snapshots = self.popup.snapshots if self.popup and not self.popup.tab.gone else self._snapshots
        await snapshots.discovery.catch_up()
        moved, output, more = self._tab.arrival is not self.before.arrival, None, None
        with suppress(Refusal):
            after = await snapshots.lines()
            if moved or snapshots is not self._snapshots:
                output, more = snapshots.new_page(self.before.lines, after)
            else:
                output, more = part(difference(self.before.lines, after), 0, MAX_CHANGE)
        if not outcome.is_error and (problem := await self._not_kept()):
            cause = f"The input was given, but {problem}."
            status: Status = "unknown" if state.writes() else "failed"
            return Outcome(
                status, Reason.NOT_KEPT, output, cause=cause, advice="Read the page before you go on."
            )
        if outcome.is_error:
            return replace(outcome, output=output, content=None)
        reason = (
            Reason.NAVIGATED
            if moved or (state.navigation and state.navigation.committed)
            else Reason.COMPLETED
        )
        opened = self._tab.file_chooser.opened.is_set() and self._action.operation.name != "back"
        same = _CHOOSER if opened else _SAME if output == "" else ""
        rest = "Read the page for the rest." if more or output is None else same
        return replace(
            outcome, reason=reason, output=output, content=None, advice=f"{rest} {snapshots.steer()}".strip()
        )

    async def _not_kept(self) -> str:
        if self.state.navigation:
            return self._problem or ""
        try:
            return self._problem or await self._action.engine.read_back()
        except Refusal:
            return "the value could not be read back"


class Actions:
    """Reads and acts in one tab."""

    def __init__(
        self,
        context: BrowserContext,
        tab: Tab,
        discovery: Discovery,
        calls: CallManager,
        snapshots: Snapshots,
    ) -> None:
        self._context, self._tab, self._discovery, self._calls, self._snapshots = (
            context,
            tab,
            discovery,
            calls,
            snapshots,
        )
        self._actionability = Actionability(context, tab, snapshots)
        self.recorder = Recorder(context, tab, calls)
        self._turn = asyncio.Lock()
        self._last: ActionCall | None = None

    async def _catch_up(self) -> None:
        await self._discovery.catch_up()
        self._calls.require_ready()

    @asynccontextmanager
    async def _my_turn(self, seconds: float) -> AsyncIterator[None]:
        """A tab has one pointer and one focus. An action keeps them while a person is asked about it."""
        try:
            await asyncio.wait_for(self._turn.acquire(), seconds)
        except TimeoutError:
            cause = "An earlier action in this tab is running or awaits the person's answer."
            raise Refusal(Reason.PAGE_BUSY, cause, "Nothing was done. Try again once it is over.") from None
        try:
            yield
        finally:
            self._turn.release()

    async def read(self, query: str, offset: int, screenshot: bool, ref: str | None) -> Outcome:
        region = parse_ref(ref) if isinstance(ref, str) else None
        if ref and not (region and region.letters):
            raise invalid(BAD_REF)
        await self._catch_up()
        whole = (
            await self._whole_text(self._snapshots.find(region), query) if region and not screenshot else ""
        )
        return await self._snapshots.read(query, offset, screenshot, region, whole)

    async def _whole_text(self, editor: Element, query: str) -> str:
        """All the text of an editor that draws only some. Its caret goes to the end."""
        if not await self._snapshots.answer(editor.document.fallback("isPartlyDrawn", editor.number)):
            return ""
        async with self._my_turn(_TURN_TIMEOUT):
            engine = Engine(self._context, self._tab, Operation("copy_all", Place(editor), query))
            return str((await self._snapshots.answer(engine.perform(""))).get("copied") or "")

    async def act(
        self,
        steps: list[Step],
        deadline: Deadline,
        wait: float | None,
        confirm: Confirm | None,
    ) -> Outcome:
        """Do the steps in turn, until one is not `ok`. The outcome has what they changed together."""
        confirm = self._context.approvals.outside(deadline, confirm)
        done: list[tuple[ActionCall, Outcome]] = []
        async with self._my_turn(min(_TURN_TIMEOUT, deadline.left)):
            # The person's time is no part of the wait, or a slow approval would drop the steps after it.
            pause = None if wait is None else Deadline(wait)
            confirm = self._context.approvals.outside(pause, confirm) if pause else confirm
            for step in steps:
                try:
                    call = await self._act(
                        step, done[0][0].before if done else None, deadline, pause, confirm
                    )
                    outcome = await self._calls.outcome(call)
                except Refusal as refusal:
                    outcome = refusal.outcome
                if outcome.status != "ok":
                    break
                done.append((call, outcome))
        return outcome if len(steps) == 1 else _together(done, outcome, len(steps))

    async def _act(
        self, step: Step, since: Before | None, deadline: Deadline, pause: Deadline | None, confirm: Confirm
    ) -> ActionCall:
        async def perform(give: Input) -> ActionCall:
            call = self._last = ActionCall(
                self._context, self._tab, self._snapshots, action, give, since or before, deadline
            )
            self._calls.router.start(call)
            await self._calls.follow(call, time.monotonic() + pause.left if pause else None, confirm)
            return call

        async with deadline.to_start():
            action, give, before = await self._prepare(step, confirm)
        call = await perform(give)
        if call.state.over and (form := await call.held_form()):
            await self._approve_held(action, form, confirm)
            call = await perform(partial(self._release, action, form["stamp"]))
        return call

    async def _prepare(self, step: Step, confirm: Confirm) -> tuple[Action, Input, Before]:
        name, ref, text = step.action, step.ref, step.text or ""
        await self._catch_up()
        if self._last and not self._last.input.done():
            advice = "Nothing was done. Resume or cancel it by this call_id."
            raise Refusal(Reason.PAGE_BUSY, "An earlier action is not over.", advice, call_id=self._last.id)
        before = Before(await self._snapshots.lines(), self._tab.arrival)
        stops = [await self._actionability.find(name, each) for each in drag_stops(text) if name == "drag"]
        operation = Operation(
            name,
            await self._actionability.find(name, ref),
            text,
            drop=stops.pop() if stops else None,
            via=stops,
            files=local_files(self._context, text) if name == "upload" else (),
        )
        origin, secrets = operation.document.origin, self._context.secrets
        own_ref = self._snapshots.ref_of(operation.place.element)
        target = next((line for line in before.lines if line.ref == own_ref), None)
        if name in _TYPES:
            secrets.refuse_masked(text, origin)
        if name in _TYPES and target and target.password:
            secrets.learn(text, origin)
        shown = _shown(step, target)
        tools = [entry.registration for entry in self._discovery.registry.entries.values()]
        approval = ActionApproval(
            self._context.approvals, self._context.settings.policy, tools, origin, shown
        )
        is_secret = (name in _TYPES or (name == "press" and len(text) == 1)) and bool(
            target and target.password
        )
        recorded = await self.recorder.before(operation, has_ref=bool(ref), secret=is_secret)
        engine = Engine(self._context, self._tab, operation)
        action = Action(engine, approval, partial(self.recorder.after, recorded))
        await self._actionability.obey_rules(action, shown, confirm)
        await self._actionability.prepare(action, shown, confirm)
        give = await self._way_back() if name == "back" else partial(self._give, action)
        await self._calls.prepare()
        return action, give, before

    async def _way_back(self) -> Input:
        entry = await self._snapshots.answer(input.previous_entry(self._tab))
        if entry is None or entry[1] == BLANK:
            raise Refusal(Reason.NO_HISTORY, "This tab has no earlier page.", "Nothing was done.")
        self._actionability.require_allowed(entry[1])

        async def go_back(id: str) -> None:
            self._tab.network.expect_command(self._tab.id)
            await input.go_to_entry(self._tab, entry[0])

        return go_back

    async def _give(self, action: Action, id: str) -> str | None:
        (document, number), step = action.operation.place.element, action.operation.step
        self._tab.file_chooser.intercept(document)
        await document.fallback("arm", id, number, step, action.stamp, action.approval.holds_writes)
        result = await action.engine.perform(id)
        if why := result.get("refused"):
            raise Refusal(Reason.NOT_READY, f"The element is not ready: {why}.", "Nothing was done.")
        return result.get("failed")

    async def _release(self, action: Action, stamp: int, id: str) -> None:
        with suppress(TargetClosed):
            if await action.operation.document.fallback("release", id, stamp):
                return
        raise approval_void()

    async def _approve_held(self, action: Action, form: Json, confirm: Confirm) -> None:
        document = action.operation.document
        try:
            if form["tool"] is not None:
                await self._actionability.approve_form(document, form, confirm)
            else:
                writes = [("POST", self._context.secrets.url(str(form["url"])))]
                await action.approval.ask_about(writes, self._actionability.values(document, form), confirm)
        except Refusal as refusal:
            raise _held_back(refusal) from None
        action.approval.grant()


def _held_back(refusal: Refusal) -> Refusal:
    return refusal.with_fields(cause=f"{_HELD} {refusal.outcome.cause}")


def _together(done: list[tuple[ActionCall, Outcome]], last: Outcome, count: int) -> Outcome:
    """The outcome of several actions, of which those in `done` were `ok`."""
    earlier = [outcome for _, outcome in done if outcome is not last]
    notices = [notice for outcome in earlier for notice in outcome.notices]
    if last.status == "ok":
        new_tab = next((outcome.new_tab for _, outcome in reversed(done) if outcome.new_tab), None)
        return replace(last, new_tab=new_tab, notices=(*notices, *last.notices))
    how_far = f"It stopped at action {len(done) + 1} of {count}. The actions after that were not done."
    if done:
        how_far += f" The {len(done)} before it were ok, and need not be repeated."
    wrote = any(call.state.writes() or call.state.navigation or call.state.used_socket for call, _ in done)
    return replace(
        last,
        status="failed" if last.status == "refused" and wrote else last.status,
        output=earlier[-1].output if earlier and last.output is None else last.output,
        advice=last.advice.removeprefix("Nothing was done.").strip() if done else last.advice,
        notices=(*notices, *last.notices, how_far),
    )


def _shown(step: Step, target: Line | None) -> Json:
    """The action as a person is asked about it. The log gets it too, so a field's value is left out."""
    name, text = step.action, step.text or ""
    secret = len(text) == 1 if name == "press" else name in _TYPES and (not target or target.password)
    shown = {
        "action": name,
        "element": target.text.partition(" = ")[0] if target else step.ref,
        "text": MASK if secret else text,
    }
    return {key: each for key, each in shown.items() if each}
