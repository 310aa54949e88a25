"""A call that has begun: its events, its clocks and its outcome. Each kind of call is a subclass."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.deadline import Deadline
from pywebmcp.bridge.page_facts import summarize
from pywebmcp.bridge.snapshots import Snapshots
from pywebmcp.bridge.uploads import LocalFile, approve_upload, local_files, send_files
from pywebmcp.browser.document import Document, TargetClosed
from pywebmcp.browser.messages import StepRequest
from pywebmcp.browser.tab import Tab
from pywebmcp.core import events as ev
from pywebmcp.core.attribution import Candidate
from pywebmcp.core.call import STOP_TIMEOUT, CallState, Wait, new_call_id
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.recording import Unfinished
from pywebmcp.core.registry import Entry
from pywebmcp.core.tools import Json
from pywebmcp.core.verdict import judge, needs_state, needs_summary

_PAGE_READ_TIMEOUT = 5.0


class Popup(NamedTuple):
    """A tab that a call opened. `id` is that of its `Page`."""

    id: str
    tab: Tab
    snapshots: Snapshots


class PendingCall:
    name = ""
    """The tool's own name."""
    reports_progress = False
    """Whether it has its own account of how far it came, so that any navigation under it is its own."""
    drop_writes_for = 10.0
    """After it has ended with no approval, the page may still try to write because of it."""

    def __init__(
        self,
        context: BrowserContext,
        tab: Tab,
        document: Document,
        began: ev.Began,
        deadline: Deadline,
        entered: Mapping[str, object],
    ) -> None:
        self.id = new_call_id()
        self.document = document
        self.deadline = deadline
        self.popup: Popup | None = None
        self.navigation: ev.Navigation | None = None
        """The one that it follows, which may still be under way."""
        self.has_left = False
        """Its document has said all that it has to say before it is replaced."""
        self.notices: list[str] = []
        self._context = context
        self._tab = tab
        self._entered = entered
        self._on_change: Callable[[PendingCall], None] = lambda call: None
        self._timeout: asyncio.TimerHandle | None = None
        self._wait: tuple[Wait, asyncio.TimerHandle] | None = None
        self._reading: asyncio.Task[ev.PageRead] | None = None
        self._outcome: Outcome | None = None
        self._refusal: Outcome | None = None
        self._begin(began)

    def _begin(self, began: ev.Began) -> None:
        self.state = CallState.replay([began])
        self._times = [asyncio.get_running_loop().time()]
        self._began_at = self.document.now()

    def start(self, on_change: Callable[[PendingCall], None]) -> None:
        self._on_change = on_change
        self._run()
        self.update()

    def _run(self) -> None:
        raise NotImplementedError

    async def _conclude(self, read: ev.PageRead) -> Outcome:
        raise NotImplementedError

    async def ask_about_writes(self, confirm: Confirm | None) -> bool:
        """Have the writes that are held approved or refused. False if that is left to `resume`."""
        return False

    def on_progress(self, progress: Json) -> None:
        """Hear how far an adapter's steps have come."""

    def on_step_request(self, request: StepRequest) -> None:
        """Hear that an adapter's step needs the input engine."""

    def on_failure_logged(self, message: str) -> None:
        """Hear what the browser logged about some failing tool."""

    def on_late_write(self) -> None:
        """Hear that a write which came after the end was dropped."""

    @property
    def unfinished(self) -> Unfinished | None:
        """The steps that it did, if it is an adapter's call that has failed."""
        return None

    @property
    def is_running(self) -> bool:
        """False while it waits for a person."""
        return self._timeout is not None

    @property
    def needs_approval(self) -> bool:
        """Whether it has no approval for what it may still make the page write."""
        return self.state.holds_writes

    @property
    def blocked_tab(self) -> Tab:
        """The tab whose dialog would hold it up: its own, or the popup that it opened."""
        return self.popup.tab if self.popup and not self._tab.dialog else self._tab

    def candidate(self) -> Candidate:
        place = self.document.frame, self.document.origin
        return Candidate(self.id, self.state, *place, self._began_at, self._entered, self.reports_progress)

    def tell(self, event: ev.Event) -> None:
        if not self.state.over:
            self._times.append(asyncio.get_running_loop().time())
            self.state.apply(event)
            self.update()

    def follow(
        self, navigation: ev.Navigation, began: ev.NavigationBegan, popup: Popup | None = None
    ) -> None:
        self.popup = popup or self.popup
        if not self.state.navigating:
            self.navigation = navigation
            self.tell(began)

    def on_leaving(self) -> None:
        self.has_left = True

    def on_navigation_finished(self, navigation: ev.Navigation) -> None:
        self.has_left = False
        if self.navigation is navigation:
            self.tell(ev.NavigationEnded(replace(navigation)))

    def stop(self, why: Literal[Reason.CANCELLED, Reason.TIMEOUT], refusal: Outcome | None = None) -> None:
        """`refusal` is the outcome if nothing has been sent."""
        if self.state.over or self.state.stopped:
            return
        self._refusal = refusal
        self.document.tell("cancel", self.id)
        self.tell(ev.Stopped(why))
        if self.navigation and self.navigation.committed:  # only its load is late
            self.on_navigation_finished(self.navigation)

    def update(self) -> None:
        """Set the clocks for the new state. Time spent waiting for a person does not count."""
        state, loop = self.state, asyncio.get_running_loop()
        wait = state.wait if state.stopped or not self._tab.dialog else None
        if self._wait and self._wait[0] != wait:
            self._wait[1].cancel()
            self._wait = None
        if wait and not self._wait:
            self._wait = (
                wait,
                loop.call_at(self._times[wait.since] + wait.seconds, self.tell, ev.WaitExpired()),
            )
        waits_for_person = state.awaits_person or self._tab.dialog is not None
        self.deadline.run(not waits_for_person)
        running = not (state.over or state.stopped or waits_for_person)
        if running and not self._timeout:
            self._timeout = loop.call_later(self.deadline.left, self.stop, Reason.TIMEOUT)
        elif self._timeout and not running:
            self._timeout.cancel()
            self._timeout = None
        self._on_change(self)

    def keep_result(self) -> asyncio.Task[ev.PageRead]:
        """Read the page as soon as the call is over. By the time it is resumed, the tab may show another."""
        self._reading = self._reading or asyncio.create_task(self._read_when_over())
        return self._reading

    async def outcome(self) -> Outcome:
        """For a call that is over."""
        if self._outcome is None:
            read = await (asyncio.shield(self._reading) if self._reading else self._read_page(self.state))
            outcome = await self._conclude(read)
            if self._refusal and outcome.status == "refused":
                outcome = replace(self._refusal, form=outcome.form)
            if self.popup and not self.popup.tab.gone:
                outcome = replace(outcome, new_tab=self.popup.id)
            self._outcome = outcome.with_notices(*self.notices)
        return self._outcome

    async def _read_when_over(self) -> ev.PageRead:
        await self._context.condition.until(lambda: self.state.over)
        return await self._read_page(self.state)

    async def _read_page(self, state: CallState) -> ev.PageRead:
        """As much of the page that holds the result as the judge needs, and as the page gives in time."""
        summary, described, wanted = None, None, (needs_summary(state), needs_state(state))
        if not any(wanted):
            return ev.PageRead()
        tab, led_to = self.popup.tab if self.popup else self._tab, state.own_navigation and state.navigation
        document = tab.documents.get(led_to.frame) if led_to and led_to.committed else self.document
        if document and not tab.dialog and self._context.settings.policy.may_open(document.origin):
            left = 0 if state.stopped else min(_PAGE_READ_TIMEOUT, self.deadline.left)
            with suppress(TargetClosed, TimeoutError):
                async with asyncio.timeout(max(left, STOP_TIMEOUT)):
                    summary = await summarize(tab, document) if wanted[0] else None
                    described = await document.describe() if wanted[1] else None
        return ev.PageRead(summary, described)


class ToolCall(PendingCall):
    """A call of a script tool or a form tool. With `exact`, only the approved registration may run."""

    def __init__(
        self,
        context: BrowserContext,
        tab: Tab,
        entry: Entry[Document],
        input: str,
        deadline: Deadline,
        *,
        exact: bool,
    ) -> None:
        tool = entry.registration.tool
        began = ev.Began("form" if tool.form else "script", tool.hints.read_only, tool.form == "manual")
        super().__init__(
            context, tab, entry.document, began, deadline, json.loads(input) if tool.form else {}
        )
        self.name, self.entry, self.input = tool.name, entry, input
        self._exact = exact
        self._logged: list[str] = []
        self.file_parameters = entry.registration.files
        self.files: dict[str, list[LocalFile]] = {}

    async def take_files(self, confirm: Confirm | None) -> None:
        """Have the files that the input names approved. The page learns their names, not their folders."""
        input = json.loads(self.input) if self.file_parameters else {}
        if not (given := [name for name in self.file_parameters if name in input]):
            return
        self.files = {name: local_files(self._context, input[name]) for name in given}
        every = [file for files in self.files.values() for file in files]
        with self.deadline.paused():
            await approve_upload(self._context, every, self.document, self.name, confirm)
        self.input = json.dumps(input | {name: self.files[name][0].name for name in given})
        try:
            for name in given if self.entry.tool.form else ():
                await send_files(self.document, self.id, name, self.files[name])
        except TargetClosed:
            raise approval_void() from None

    def begin_anew(self) -> None:
        """What the page did while the call waited to start is not its work."""
        self._begin(self.state.began)

    def on_failure_logged(self, message: str) -> None:
        self._logged.append(message)

    def _run(self) -> None:
        call = self.id, self.entry.registration, self.input, self.deadline.left
        self.document.start_call(*call, exact=self._exact, on_end=self._answer_handler())

    def _answer_handler(self) -> Callable[[ev.Answer | None], None]:
        state = self.state

        def on_end(answer: ev.Answer | None) -> None:
            if answer and (answer.kind, answer.text) == ("threw", None) and len(self._logged) == 1:
                answer = replace(answer, text=self._logged[0])
            if self.state is state:
                self.tell(answer or ev.DocumentLost())

        return on_end

    async def _conclude(self, read: ev.PageRead) -> Outcome:
        outcome = self._judge(read)
        if (
            read.summary is None
            and outcome.output is None
            and outcome.status == "ok"
            and needs_summary(self.state)
        ):
            outcome = outcome.with_notices("The page that holds the result could not be read.")
        return replace(outcome, untrusted=True) if self.entry.tool.hints.untrusted else outcome

    def _judge(self, read: ev.PageRead) -> Outcome:
        return judge([*self.state.events, read])
