"""Turning what a person does in a tab into the same recorded steps as an agent's actions.

A person does not wait for us. So each request goes to the step that was the last when it was sent, and
the page is read whenever it has settled.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from pywebmcp.bridge.actions.engine import Place
from pywebmcp.bridge.actions.recorder import Recorder
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.elements import frames_around
from pywebmcp.bridge.person.steps import PersonStep, add_step, after_sign_in
from pywebmcp.bridge.snapshots import Snapshots
from pywebmcp.browser import events
from pywebmcp.browser.document import Document, Element, TargetClosed
from pywebmcp.browser.messages import PERSON
from pywebmcp.browser.tab import Tab
from pywebmcp.core import events as ev
from pywebmcp.core.actions import ACTIONS, invalid, parse_ref
from pywebmcp.core.attribution import Background, Candidate, Outgoing, request_owners
from pywebmcp.core.keys import parse_chord
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.recording import RecordedStep, RecordedTarget
from pywebmcp.core.tools import Json

_QUIET = 0.25
"""Seconds with no input before the page is read, so that it is not read after each key."""
_ANSWER_TIMEOUT = 15.0
_PROBLEMS = {
    "partial": "the editor shows only a part of its text",
    "dropped": "the file was dropped. Choose it with the page's button",
}


class PersonRecorder:
    """Made by `Page.record`."""

    def __init__(
        self,
        context: BrowserContext,
        tab: Tab,
        snapshots: Snapshots,
        recorder: Recorder,
        popups: Callable[[], list[str]],
    ) -> None:
        self._context, self._tab, self._snapshots, self._recorder = context, tab, snapshots, recorder
        self._popups, self._known_popups = popups, set(popups())
        self.origin = origin_of(tab.url)
        """The site of the task. Set it if the first page is another site's sign-in."""
        self.on_change: Callable[[], None] = lambda: None
        """Called whenever `steps` or `is_picking` may have changed."""
        self.is_picking = False
        """Whether a click now picks the result. Until then it still works the page."""
        self._steps: list[PersonStep] = []
        self._first_storage: object = None
        self._on = False
        self._changed = asyncio.Event()
        self._background = Background()
        self._navigations: dict[ev.Navigation, PersonStep | None] = {}
        self._frames: WeakKeyDictionary[Document, tuple[RecordedTarget, ...]] = WeakKeyDictionary()
        self._storage: object = None
        self._storage_is_current = False
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def steps(self) -> list[PersonStep]:
        """The task so far, without a sign-in. `skip` counts them from 1."""
        return after_sign_in(self._steps, self.origin)

    @property
    def reopen_at(self) -> str | None:
        """If the tab has gone, where to open one for `take_over`. A write's page is not loaded again."""
        if not self._tab.gone:
            return None
        return self.steps[0].recorded.url if any(step.has_written for step in self.steps) else self._tab.url

    async def start(self) -> None:
        handlers: dict[type, Callable[[Any], object]] = {
            events.DocumentAdded: lambda event: self._listen(event.document),
            events.InputReported: lambda event: self._on_input(*event),
            events.MessageReceived: self._on_message,
            events.NavigationRequested: lambda event: self._on_navigation(event.navigation),
            events.NavigationFinished: lambda event: self._on_navigated(event.navigation),
            events.DialogChanged: self._on_dialog,
            ev.DialogClosed: self._on_dialog_closed,
            Outgoing: self._on_request,
            ev.RequestEnded: self._on_request_ended,
        }
        self._on = True
        for kind, handler in handlers.items():
            self._hear(kind, handler)
        await self._read_page()
        listening = [self._listen(each) for each in self._tab.documents.values()]
        await self._snapshots.answer(asyncio.gather(*listening))
        self._follower = asyncio.create_task(self._follow())

    async def stop(self) -> list[PersonStep]:
        """Wait for the work of the last step. It also works after the tab has closed."""
        await self._settle()
        stopping = [each.fallback("stopRecording") for each in self._tab.documents.values()]
        with suppress(Refusal):
            await self._snapshots.answer(asyncio.gather(*stopping, return_exceptions=True))
        self._follower.cancel()
        await asyncio.wait([self._follower])
        self._on = False
        self._learn_secrets()
        await self._conclude()
        self._first_storage = self.steps[0].storage if self.steps else None
        self.hand_over()
        return self.steps

    def require_savable(self, skip: Collection[int]) -> None:
        for number, step in enumerate(self.steps, 1):
            if step.problem and number not in skip:
                raise invalid(f"Step {number} cannot be saved: {step.problem}. Leave it out.")

    async def closed(self) -> None:
        """Returns once the tab has gone."""
        await self._context.condition.until(lambda: self._tab.gone)

    async def take_over(self, earlier: PersonRecorder) -> None:
        """Stop, and make the steps of a tab that has closed this tab's, so that they can still be saved."""
        await self.stop()
        self._steps, self.origin = earlier.steps, earlier.origin
        same = earlier._storage_is_current and earlier._storage == self._steps[0].storage
        self._first_storage = self._storage if same else None
        self.hand_over()

    async def pick_result(self) -> str | None:
        """The ref of the part of the page that the person clicks, or None if they pick none."""

        async def say_ready() -> None:
            await self._tab.ping().wait()
            self.is_picking = True
            self.on_change()

        with suppress(Refusal, TargetClosed):
            await self._snapshots.lines()
            top = self._snapshots.top()
            try:
                number, _ = await asyncio.gather(top.fallback("pickResult"), say_ready())
                if number:
                    return self._snapshots.ref_of(Element(top, int(number)))
            finally:
                self.is_picking = False
                top.tell("fallback", "cancelPick")
        return None

    async def preview(self, ref: str) -> object:
        """What a tool with that result would now return, without secrets. None if it cannot be read."""
        with suppress(Refusal):
            if parsed := parse_ref(ref):
                document, number = self._snapshots.find(parsed)
                if steps := await self._snapshots.answer(document.fallback("describeResult", number, [])):
                    reading = document.fallback("observe", "extract", steps[-1]["extract"], {})
                    value = (await self._snapshots.answer(reading)).get("value")
                    return self._context.secrets.masked(value, document.origin)
        return None

    def hand_over(self) -> None:
        """Make the steps those that the tab saves. A call or a `goto` since `stop` has dropped them."""
        recording = self._recorder.recording
        recording.restart()
        for step in self.steps:
            recording.add(step.recorded)
        recording.storage = self._first_storage

    def _hear(self, kind: type, handler: Callable[[Any], object]) -> None:
        def heard(event: object) -> None:
            if self._on:
                handler(event)
                self._context.condition.notify()

        self._tab.events.on(kind, heard)

    def _listen(self, document: Document) -> asyncio.Task[None]:
        async def listen() -> None:
            with suppress(TargetClosed):
                await document.fallback("startRecording")

        self._tasks.add(task := asyncio.create_task(listen()))
        task.add_done_callback(self._tasks.discard)
        return task

    def _touch(self, step: PersonStep | None) -> None:
        if step:
            step.concluded = False
        self._changed.set()
        self.on_change()

    @property
    def _last(self) -> PersonStep | None:
        return self._steps[-1] if self._steps else None

    def _on_input(self, document: Document, said: Json) -> None:
        """Raises `KeyError`, `TypeError` or `ValueError` for a report of the wrong shape."""
        action, text = said.get("action"), str(said.get("text", ""))
        if (action and action not in ACTIONS) or (action == "press" and not parse_chord(text)):
            return
        if not (action == "type" and self._last and self._last.recorded.action == "type"):
            self._learn_secrets()
        step = self._step(document, said, action, text) if action else None
        is_same = self._last and self._last.element and self._last.element.document is document
        add_step(self._steps, step, min(int(said.get("replaces", 0)), 2) if is_same else 0)
        self._storage_is_current = False
        self._touch(None)

    def _step(self, document: Document, said: Json, action: str, text: str) -> PersonStep:
        def target(described: Json | None, at: list[str] | None) -> RecordedTarget | None:
            if not described:
                return None
            place = Place(Element(document, int(described["number"])), at or None)
            return self._recorder.described(place, described["found"])

        about = said.get("target") or {}
        secret = said.get("secret") is True or self._context.secrets.repeats(text, document.origin)
        recorded = RecordedStep(
            action,
            text,
            self._tab.url,
            target=target(about, said.get("at")),
            drop=target(said.get("drop"), said.get("dropAt")),
            secret=secret,
            password=said.get("password") is True,
        )
        return PersonStep(
            recorded,
            Element(document, int(about.get("number", 0))),
            str(about.get("role", "")),
            str(about.get("name", "")),
            problem=next((words for key, words in _PROBLEMS.items() if said.get(key)), ""),
            is_background=said.get("isBackground") is True,
            storage=self._storage,
            began_at=document.now(),
        )

    def _learn_secrets(self) -> None:
        """Only a finished text is learned, since its first letters are no secret."""
        for step in self._steps:
            if step.recorded.secret and step.element:
                self._context.secrets.learn(step.recorded.text, step.element.document.origin)

    def _on_message(self, event: events.MessageReceived) -> None:
        step, message = self._last, event.message
        if step and event.call_id == PERSON and isinstance(message, ev.Observed | ev.SocketMessageSent):
            step.state.apply(message)
            self._touch(step)

    def _on_request(self, request: Outgoing) -> None:
        sent = None
        if (step := self._last) and step.element:
            document, typed = step.element.document, step.recorded.action == "type"
            entered = {"": step.recorded.text} if typed else {}
            owner = Candidate(
                PERSON, step.state, document.frame, document.origin, step.began_at, entered, True
            )
            sent = request_owners(request, [owner], polls=request in self._background).get(PERSON)
        if step and sent and sent.writes:
            step.state.apply(sent)
            self._touch(step)
        elif not sent:
            self._background.add(request)

    def _on_request_ended(self, event: ev.RequestEnded) -> None:
        for step in self._steps:
            if (request := step.state.requests.get(event.id)) and not request.ended:
                step.state.apply(event)
                if request.is_calls and (status := event.http_status or 0) >= 400:
                    step.remark = f"the site answered HTTP {status}"
                self._touch(step)

    def _on_navigation(self, navigation: ev.Navigation) -> None:
        self._navigations.setdefault(navigation, self._last)

    def _on_navigated(self, navigation: ev.Navigation) -> None:
        is_top, is_pages_own = navigation.frame == self._tab.id, navigation in self._navigations
        step = self._navigations.pop(navigation, None)
        if document := self._tab.documents.get(navigation.frame):
            self._listen(document)  # a frame's first document takes the place of its blank one
        has_posted = step and step.state.navigation and step.state.navigation.posted_to
        if step and (is_top or navigation.posted_to) and not has_posted:
            step.state.navigation = replace(navigation)
            if (status := navigation.http_status or 0) >= 400:
                step.remark = f"the site answered HTTP {status}"
        elif is_top and not is_pages_own and navigation.committed and self.steps:
            self._steps.append(PersonStep(RecordedStep("back", "", self._tab.url)))
        self._touch(step)

    def _on_dialog(self, event: events.DialogChanged) -> None:
        if event.dialog and (step := self._last):
            step.remark = "it opens a dialog, which the tool's caller will answer"

    def _on_dialog_closed(self, event: ev.DialogClosed) -> None:
        """A step whose question was answered with no has done nothing."""
        if event.dismissed:
            add_step(self._steps, None, 1)
        self._touch(self._last)

    async def _follow(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            await self._describe_frames()
            if self._last and self._last.recorded.action == "type":
                await asyncio.sleep(_QUIET)
            await self._conclude(settle=True)
            self.on_change()

    def _is_waiting(self, step: PersonStep) -> bool:
        writing = any(each.is_calls and not (each.ended or each.repeats) for each in step.state.writes())
        return not self._tab.gone and (writing or step in self._navigations.values())

    async def _settle(self) -> None:
        """Wait for the answers to the steps' writes, and then for the page's work on them."""

        def is_calm() -> bool:
            waiting = any(self._is_waiting(each) for each in self._steps if not each.concluded)
            return bool(self._tab.gone) or not (waiting or self._tab.loading or self._tab.dialog)

        for _ in range(2):  # that work may send another write, or load a page
            await self._context.condition.until(is_calm, _ANSWER_TIMEOUT)
            document = self._last and self._last.element and self._last.element.document
            if document and document in self._tab.documents.values():
                with suppress(Refusal):
                    await self._snapshots.answer(document.fallback("settle", PERSON))
            if is_calm():
                return

    async def _conclude(self, *, settle: bool = False) -> None:
        if settle:
            await self._settle()
        await self._read_page()
        popup = next((each for each in self._popups() if each not in self._known_popups), None)
        self._known_popups.update(self._popups())
        open_steps = [each for each in self._steps if not each.concluded or (popup and each is self._last)]
        for step in open_steps:
            old, step.concluded = step.recorded, False
            opened_tab = old.opened_tab or bool(popup and step is self._last)
            step.recorded = replace(old, opened_tab=opened_tab)
        for step in open_steps:
            await self._conclude_step(step)

    async def _conclude_step(self, step: PersonStep) -> None:
        old = step.recorded
        new = await self._recorder.concluded(old, step.element, step.state)
        if step.recorded is not old or step not in self._steps:
            return  # the person has typed on, or the step was taken back
        later = self._steps[self._steps.index(step) + 1 :]
        document = step.element.document if step.element else None
        step.recorded = new = replace(
            new,
            url_after=later[0].recorded.url if later else new.url_after,
            messages=new.messages or old.messages,  # a message may have faded since
            frames=self._frames.get(document, ()) if document else (),
        )
        step.problem = step.problem or _problem(new, document)
        step.concluded = not self._changed.is_set()

    async def _read_page(self) -> None:
        """What is read while the person goes on cannot stand for the page before their next step."""
        if self._tab.gone or self._tab.dialog:
            return
        with suppress(Refusal):
            await self._snapshots.lines()  # it ties each frame's document to its element
            storage = await self._recorder.storage()
            if not self._changed.is_set() or not self._on:
                self._storage, self._storage_is_current = storage, True
            await self._describe_frames()

    async def _describe_frames(self) -> None:
        """A frame is described early, since a click in it may close it."""
        for document in [each for each in self._tab.documents.values() if each not in self._frames]:
            described = []
            with suppress(Refusal):
                for frame in frames_around(document):
                    found = await self._snapshots.answer(
                        frame.document.fallback("describeTarget", frame.number)
                    )
                    described.append(self._recorder.described(Place(frame), found))
                if described:
                    self._frames[document] = tuple(reversed(described))


def _problem(step: RecordedStep, document: Document | None) -> str:
    if step.action == "back":
        return "it used the browser's own buttons or address bar"
    if step.opened_tab:
        return "it opened another tab"
    if document and document.origin not in (origin_of(step.url), OPAQUE):
        return "it is in a frame of another site"
    if document and not document.top and not step.frames:
        return "its frame cannot be found again"
    if any(each and not each.places for each in (step.target, step.drop, *step.frames)):
        return "nothing tells its element from others"
    return ""
