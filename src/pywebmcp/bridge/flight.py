"""Calls in flight in one tab: feeds each `Call` the events that concern it, and keeps its clocks."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

from pywebmcp.bridge.pulse import Pulse
from pywebmcp.browser.document import Document
from pywebmcp.browser.tab import Cause, Tab
from pywebmcp.core.calls import Answer, Call, Navigation
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.registry import Entry
from pywebmcp.core.tools import Json
from pywebmcp.core.verdict import Summary

if TYPE_CHECKING:
    from pywebmcp.bridge.adapting import Adapters, Relay

_numbers = count(1)
_RUN = os.urandom(2).hex()


def new_call_id() -> str:
    """Unlike any of an earlier process, so that an old id never resumes a new call."""
    return f"c{next(_numbers)}-{_RUN}"


@dataclass(eq=False)
class Flight:
    id: str
    entry: Entry[Document]
    call: Call
    time_left: float
    input: str = ""
    deadline: asyncio.TimerHandle | None = None
    silence: asyncio.TimerHandle | None = None
    popup: str | None = None
    """The id of the browser tab that the call opened."""
    notices: list[str] = field(default_factory=list)
    logged_failures: list[str] = field(default_factory=list)
    """What the browser logged about failing tools while this call ran. The log names no call."""
    summary: asyncio.Task[Summary | None] | None = None
    outcome: Outcome | None = None
    relay: Relay | None = None
    """Carries an adapter's call over page loads, each of which brings a new `call` and `entry`."""
    conclude: Callable[[], Awaitable[Outcome]] | None = None
    """Gives the outcome of what is not a tool's call."""


class Flights:
    def __init__(self, tab: Tab, pulse: Pulse) -> None:
        self.active: dict[str, Flight] = {}
        self.adapters: Adapters | None = None
        self._tab = tab
        self._pulse = pulse
        self._leader = ""
        """The id of the call, perhaps over, that starts a navigation. The page says so before the browser."""

    def start(self, id: str, entry: Entry[Document], input: str, timeout: float, *, exact: bool) -> Flight:
        flight = self.active[id] = Flight(id, entry, Call(is_form=bool(entry.tool.form)), timeout, input)
        flight.relay = self.adapters.relay(self._tab, id, entry, input) if self.adapters else None
        entry.document.start_call(id, entry.registration, input, exact=exact, on_end=self._ender(flight))
        self._advance(flight)
        return flight

    def _ender(self, flight: Flight) -> Callable[[Answer | None], None]:
        call = flight.call

        def on_end(answer: Answer | None) -> None:
            if answer == Answer("threw") and len(flight.logged_failures) == 1:
                answer = Answer("threw", flight.logged_failures[0])
            if answer:
                call.on_answer(answer)
            else:
                call.on_document_gone()
            self._advance(flight)

        return on_end

    def on_form_of(self, entry: Entry[Document]) -> Flight | None:
        key = entry.document, entry.registration.tool.name
        flights = self.active.values()
        return next(
            (each for each in flights if (each.entry.document, each.entry.registration.tool.name) == key),
            None,
        )

    def stop(self, flight: Flight, why: Literal["cancelled", "timeout"]) -> None:
        if flight.call.over or flight.call.stopped:
            return
        flight.entry.document.tell("cancel", flight.id)
        if self._tab.dialog and len(self.active) == 1:
            self._tab.answer_dialog(accept=False)
        flight.call.on_stop(why)
        self._advance(flight)

    def each(
        self, tell: Callable[[Call], object], only: Callable[[Flight], bool] = lambda flight: True
    ) -> None:
        for flight in list(self.active.values()):
            if only(flight):
                tell(flight.call)
                self._advance(flight)

    def on_form(self, document: Document, id: str, event: str, values: Json) -> None:
        if event == "leads":
            flight = self.active.get(id)
            self._leader = "" if flight and flight.entry.document.origin != document.origin else id
            return
        if event == "progress":
            if (flight := self.active.get(id)) and flight.relay and flight.entry.document is document:
                flight.relay.progress = values
            return
        self.each(
            lambda call: call.on_filled(values) if event == "filled" else call.on_submitted(values),
            lambda flight: flight.id == id and flight.entry.document is document,
        )

    def on_navigation(self, navigation: Navigation, cause: Cause, *, popup: bool = False) -> None:
        """Give a navigation to the calls that can have started it. It is a call's own if there is one."""

        def reaches(flight: Flight) -> bool:
            if cause == "form" and flight.entry.tool.form:
                return flight.call.submitted or navigation.frame == flight.entry.document.frame
            # A script may post to its site through a frame. Posts to other origins are mostly analytics.
            plain_script = not (flight.relay or flight.conclude)
            if cause == "form" and plain_script and origin_of(navigation.url) == flight.entry.document.origin:
                return True
            in_sight = popup or navigation.frame in (self._tab.id, flight.entry.document.frame)
            return in_sight and not flight.call.awaits_person

        suspects = [
            flight for flight in self.active.values() if reaches(flight) and not flight.call.navigating
        ]
        if cause == "form" or popup:
            suspects = [flight for flight in suspects if flight.call.submitted] or suspects
        named, self._leader = "" if popup or cause == "other" else self._leader, ""
        leader = self.active.get(named)
        self.each(
            lambda call: call.on_overtaken(navigation),
            lambda flight: not (flight is leader or flight.relay or flight.conclude),
        )
        if cause == "other" or (navigation.contested and not popup):
            owner = None
        elif named or len(suspects) != 1:
            owner = leader
        else:
            call = suspects[0].call
            owner = None if call.is_form and not (call.submitted or popup) else suspects[0]
        if popup and owner:
            owner.popup = navigation.frame
        for flight in suspects if owner or not popup else ():
            # An adapter's steps and an act have their own account of how far they came.
            led = flight is leader or bool(flight.relay or flight.conclude)
            led |= cause == "form" and flight.call.submitted
            flight.call.on_navigation(navigation, flight is owner, led)
            self._advance(flight)

    def on_popup_navigation(self, navigation: Navigation) -> None:
        """A page may open its popup blank, to get past the popup blocker, and send it on afterwards."""

        def opened_blank(flight: Flight) -> bool:
            first = flight.call.navigation
            return flight.popup == navigation.frame and first is not None and first.url == BLANK

        self.each(lambda call: call.on_navigation(navigation, True), opened_blank)

    def _advance(self, flight: Flight) -> None:
        """Set the clocks for the call's new state. Time spent waiting for a person does not count."""
        relay = flight.relay if self.active.get(flight.id) is flight else None
        if relay and (document := relay.follow(flight.call)):
            flight.call, flight.entry = Call(), replace(flight.entry, document=document)
            relay.resume(document, self._ender(flight))
        call, loop = flight.call, asyncio.get_running_loop()
        if flight.silence:
            flight.silence.cancel()
        if (patience := call.patience) is not None and (call.stopped or not self._tab.dialog):
            flight.silence = loop.call_later(
                patience, self.each, Call.on_silence, lambda each: each is flight
            )
        running = not (call.over or call.stopped or call.awaits_person or self._tab.dialog)
        if running and not flight.deadline:
            flight.deadline = loop.call_later(flight.time_left, self.stop, flight, "timeout")
        elif flight.deadline and not running:
            flight.deadline.cancel()
            flight.time_left, flight.deadline = flight.deadline.when() - loop.time(), None
        if call.over:
            self.active.pop(flight.id, None)
        self._pulse.beat()
