"""An action on the page. Once it has begun it is a call like any other, and is followed as one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pywebmcp.bridge.actions.actionability import Aim, Aimer
from pywebmcp.bridge.actions.approval import ActionApproval
from pywebmcp.bridge.actions.snapshot import Element, Reader
from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.calls.deadline import Deadline
from pywebmcp.bridge.calls.router import Flight, new_call_id
from pywebmcp.browser import input
from pywebmcp.browser.cdp.connection import ProtocolError
from pywebmcp.browser.document import TargetClosed
from pywebmcp.core.actions import ACT_TOOL, check_act
from pywebmcp.core.events import Answer, Approved, Began, NavigationBegan, PageRead
from pywebmcp.core.origins import BLANK
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.registry import Entry
from pywebmcp.core.secrets import MASK
from pywebmcp.core.snapshot import MAX_CHANGE, Line, difference, part
from pywebmcp.core.tools import Json, Registration, Tool
from pywebmcp.core.verdict import judge

if TYPE_CHECKING:
    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.following import Follower
    from pywebmcp.bridge.tracker import Tracker

Input = Callable[[str], Awaitable[object]]
"""Gives the input of the action with that id, or raises `Refusal` if it gave none."""

_FOR_A_TURN = 15.0
_HELD = "The action was done, but what it would have sent to the site was held back."


class Actor:
    def __init__(
        self, browser: Browser, tracker: Tracker, follower: Follower, require_ready: Callable[[], None]
    ) -> None:
        self.reader = Reader(browser, tracker)
        self._browser = browser
        self._tracker = tracker
        self._tab = tracker.tab
        self._follower = follower
        self._require_ready = require_ready
        self._aimer = Aimer(browser, tracker, self.reader)
        self._turn = asyncio.Lock()
        self._last: tuple[Flight, asyncio.Task[None]] | None = None

    async def _catch_up(self) -> None:
        await self._tracker.catch_up()
        self._require_ready()

    @asynccontextmanager
    async def _my_turn(self, seconds: float) -> AsyncIterator[None]:
        """A tab has one pointer and one focus. An action keeps them while a person is asked about it."""
        try:
            await asyncio.wait_for(self._turn.acquire(), seconds)
        except TimeoutError:
            cause = "An earlier action in this tab is running or awaits the person's answer."
            raise Refusal("page_busy", cause, "Nothing was done. Try again once it is over.") from None
        try:
            yield
        finally:
            self._turn.release()

    async def read(self, query: str, offset: int, screenshot: bool) -> Outcome:
        await self._catch_up()
        return await self.reader.read(query, offset, screenshot)

    async def act(
        self,
        action: str,
        ref: str | None,
        text: str | None,
        wait: float | None,
        confirm: Confirm | None,
        deadline: Deadline,
    ) -> Outcome:
        check_act(action, ref, text)
        confirm = self._browser.approvals.outside(deadline, confirm)
        async with self._my_turn(min(_FOR_A_TURN, deadline.left)):
            until = None if wait is None else time.monotonic() + wait
            async with deadline.to_start():
                aim, give, before = await self._prepare(action, ref, text, confirm)
            flight = await self._fly(aim, give, before, until, deadline, confirm)
            if flight.call.over and not flight.call.stopped and (form := await self._held(aim)):
                try:
                    await self._approve_held(aim, form, confirm)
                except Refusal as refusal:
                    refusal.outcome = _held_back(refusal.outcome)
                    raise
                flight = await self._fly(
                    aim, partial(self._release, aim, form["stamp"]), before, until, deadline, confirm
                )
            return await self._follower.outcome(flight)

    async def _prepare(
        self, action: str, ref: str | None, text: str | None, confirm: Confirm
    ) -> tuple[Aim, Input, list[Line]]:
        await self._catch_up()
        if self._last and not self._last[1].done():
            advice = "Nothing was done. Resume or cancel it by this call_id."
            raise Refusal("page_busy", "An earlier action is not over.", advice, call_id=self._last[0].id)
        before = await self.reader.lines()
        if ref and action != "back":
            element = self.reader.find(ref)
        else:
            element = await self._aimer.focused() if action == "press" else Element(self.reader.top(), 0)
        origin, secrets = element.document.origin, self._browser.secrets
        target = next((line for line in before if ref and line.ref == ref.strip(" []")), None)
        if action == "type":
            secrets.refuse_masked(text, origin)
        if action == "type" and target and target.password:
            secrets.learn(text or "", origin)
        shown = _shown(action, text or "", target)
        tools = [entry.registration for entry in self._tracker.registry.entries.values()]
        approval = ActionApproval(
            self._browser.approvals, self._browser.settings.policy, tools, origin, shown
        )
        aim = Aim(element, action, text or "", approval)
        await self._aimer.obey_rules(aim, shown, confirm)
        await self._aimer.prepare(aim, shown, confirm)
        give = await self._way_back() if action == "back" else partial(self._give, aim)
        await self._tracker.flights.prepare(holds_writes=approval.holds_writes)
        self._require_ready()
        return aim, give, before

    async def _way_back(self) -> Input:
        entry = await self.reader.answer(input.previous_entry(self._tab))
        if entry is None or entry[1] == BLANK:
            raise Refusal("no_history", "This tab has no earlier page.", "Nothing was done.")
        self._aimer.require_allowed(entry[1])

        async def go_back(id: str) -> None:
            self._tab.network.expect_command(self._tab.id)
            await input.go_to_entry(self._tab, entry[0])

        return go_back

    async def _give(self, aim: Aim, id: str) -> None:
        document, number = aim.element
        await document.fallback("arm", id, number, aim.step, aim.stamp, aim.approval.holds_writes)
        if aim.action == "click":
            await input.click(self._tab, *aim.point)
        elif (left := await document.fallback("begin", number, aim.step)) == "keys":
            await (input.write if aim.action == "type" else input.press)(self._tab, aim.text)
        elif left == "lost":
            raise Refusal("not_ready", "The element does not keep the focus.", "No key was pressed.")

    async def _release(self, aim: Aim, stamp: int, id: str) -> None:
        with suppress(TargetClosed):
            if await aim.element.document.fallback("release", id, stamp):
                return
        raise approval_void()

    async def _held(self, aim: Aim) -> Json | None:
        document = aim.element.document
        if aim.action != "back" and self._tab.documents.get(document.frame) is document:
            with suppress(Refusal):
                form: Json | None = await self.reader.answer(document.fallback("held"))
                return form
        return None

    async def _fly(
        self,
        aim: Aim,
        give: Input,
        before: list[Line],
        until: float | None,
        deadline: Deadline,
        confirm: Confirm,
    ) -> Flight:
        document, flights = aim.element.document, self._tracker.flights
        tool = Tool(ACT_TOOL, "", document.origin)
        entered = {"": aim.text} if aim.action == "type" else {}
        flight = Flight(new_call_id(), Entry(tool, Registration(tool), document), deadline, entered=entered)
        flight.conclude = partial(self._conclude, flight, aim, before, self._tab.arrival)

        flight.ask, flight.may_write_later = (
            partial(self._ask_about_writes, flight, aim),
            aim.approval.may_write_later,
        )

        async def run() -> None:
            objections = None
            try:
                await give(flight.id)
            except Refusal as refusal:
                flight.outcome = refusal.outcome
            except (TargetClosed, ProtocolError):
                pass  # the tab's own events say what became of the page
            finally:
                finishing = asyncio.ensure_future(document.fallback("finish", flight.id))
                finishing.add_done_callback(lambda task: task.cancelled() or task.exception())
            if aim.action == "back" and (navigation := self._tab.navigations.of(self._tab.id)):
                flights.follow_navigation(flight, navigation, NavigationBegan(own=True))
            with suppress(TargetClosed):
                objections = await finishing
            flights.tell(
                flight, Answer("handled", str(objections) if objections else None, idle=aim.action == "back")
            )

        flights.begin(flight, Began("action", needs_person=aim.approval.holds_writes))
        task = asyncio.create_task(run())
        self._last = flight, task
        try:
            await self._follower.follow(flight, until, confirm=confirm)
        finally:
            if flight.call.over or flight.call.stopped:
                task.cancel()
        return flight

    async def _approve_held(self, aim: Aim, form: Json, confirm: Confirm) -> None:
        document = aim.element.document
        if form["tool"] is not None:
            await self._aimer.approve_form(document, form, confirm)
        else:
            writes = [("POST", self._browser.secrets.url(str(form["url"])))]
            await aim.approval.ask_about(writes, self._aimer.values(document, form), confirm)
        aim.approval.approved = True

    async def _ask_about_writes(self, flight: Flight, aim: Aim, confirm: Confirm | None) -> None:
        """Send the writes that are held if they are approved, and end the action if they are not."""
        flights, document, call = self._tracker.flights, aim.element.document, flight.call
        writes = [(method, self._browser.secrets.url(url)) for method, url in call.held_writes]
        form = call.observed.form if call.observed else None
        values = self._aimer.values(document, {"values": form.values}) if form else {}
        try:
            await aim.approval.ask_about(writes, values, confirm)
        except Refusal as refusal:
            flight.refusal = refusal.outcome
            flights.stop(flight, "cancelled")
        else:
            flights.tell(flight, Approved())
            document.tell("release", flight.id)

    async def _conclude(
        self, flight: Flight, aim: Aim, before: list[Line], arrival: object, read: PageRead
    ) -> Outcome:
        if self._last and self._last[0] is flight:
            self._last[1].cancel()
        call = flight.call
        outcome = judge([*call.events, read])
        if flight.refusal and outcome.status == "refused":
            return _held_back(flight.refusal)
        if call.tab_lost or call.stopped:
            return outcome
        if form := await self._held(aim):
            advice = "Nothing was sent. Click its submit button, so that the person is asked."
            return Outcome(
                "refused",
                "approval_needed",
                cause=_HELD,
                advice=advice,
                form=self._aimer.values(aim.element.document, form),
            )
        popup = self._browser.tracker_of(flight.popup)
        popup = popup if popup and not popup.tab.gone else None
        await (popup or self._tracker).catch_up()
        moved = self._tab.arrival is not arrival
        outcome.output = outcome.content = None
        page = self._browser.page_of(popup or self._tracker)
        reader, more = page.caller.actor.reader, None
        outcome.new_tab = page.id if popup else None
        with suppress(Refusal):
            after = await reader.lines()
            changed = after if popup or moved else difference(before, after)
            outcome.output, more = part(changed, 0, MAX_CHANGE)
        if not outcome.is_error:
            outcome.reason = (
                "navigated" if moved or (call.navigation and call.navigation.committed) else "completed"
            )
            same = "The outline has not changed." if outcome.output == "" else ""
            rest = "Read the page for the rest." if more or outcome.output is None else same
            outcome.advice = f"{rest} {reader.steer()}".strip()
        outcome.notices += tuple(flight.notices)
        return outcome


def _held_back(refusal: Outcome) -> Outcome:
    advice = refusal.advice.replace("Nothing ran", "Nothing was sent")
    return replace(refusal, cause=f"{_HELD} {refusal.cause}", advice=advice)


def _shown(action: str, text: str, target: Line | None) -> Json:
    """The action as a person is asked about it."""
    secret = len(text) == 1 if action == "press" else not target or target.password
    element = (
        target and target.text.partition(" = ")[0]
    )  # without what a field holds, which the log must not get
    shown = {
        "action": action,
        "element": element,
        "text": MASK if secret and action in ("type", "press") else text,
    }
    return {key: each for key, each in shown.items() if each}
