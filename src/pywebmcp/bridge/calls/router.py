"""Calls in flight in one tab: gives each `Call` the events that concern it, and keeps its clocks."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calls.deadline import Deadline
from pywebmcp.bridge.condition import Condition
from pywebmcp.browser.document import Document
from pywebmcp.browser.messages import PERSON, Leader, Leaving, Message, Progress, SecretsSent
from pywebmcp.browser.network import Decision
from pywebmcp.browser.tab import Tab
from pywebmcp.core import events as ev
from pywebmcp.core.attribution import (
    Background,
    Candidate,
    Cause,
    Outgoing,
    navigation_owners,
    request_owners,
)
from pywebmcp.core.call import Call, Wait
from pywebmcp.core.origins import BLANK
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.registry import Entry

if TYPE_CHECKING:
    from pywebmcp.bridge.calls.adapter import Adapters, Relay

INTERCEPTION_LINGERS = 3.0
"""So that calls in a row do not each switch it on."""
DROP_WRITES_FOR = {"form": 10.0, "action": 60.0}
"""After a call has ended with no approval, the page may still try to write because of it."""
LATE_WRITE = "An earlier action made the page write later. Nobody had approved that, so it was stopped."

_numbers = count(1)
_RUN = os.urandom(2).hex()


def new_call_id() -> str:
    """Unlike any of an earlier process, so that an old id never resumes a new call."""
    return f"c{next(_numbers)}-{_RUN}"


@dataclass(eq=False)
class Flight:
    id: str
    entry: Entry[Document]
    deadline: Deadline
    input: str = ""
    entered: Mapping[str, object] = field(default_factory=dict)
    """What a form call or an action puts into the page."""
    began_at: float = 0
    call: Call = field(default_factory=Call)
    times: list[float] = field(default_factory=list)
    """When each of the call's events came."""
    timeout: asyncio.TimerHandle | None = None
    wait: tuple[Wait, asyncio.TimerHandle] | None = None
    navigation: ev.Navigation | None = None
    has_left: bool = False
    """Its document has said all that it has to say before it is replaced."""
    popup: str | None = None
    """The id of the browser tab that the call opened."""
    notices: list[str] = field(default_factory=list)
    logged_failures: list[str] = field(default_factory=list)
    """What the browser logged about failing tools while this call ran. The log names no call."""
    reading: asyncio.Task[ev.PageRead] | None = None
    outcome: Outcome | None = None
    relay: Relay | None = None
    """Carries an adapter's call over page loads, each of which brings a new `call` and `entry`."""
    conclude: Callable[[ev.PageRead], Awaitable[Outcome]] | None = None
    """Gives the outcome of what is not a tool's call."""
    ask: Callable[[Confirm | None], Awaitable[None]] | None = None
    """Asks about an action's writes while they are held."""
    refusal: Outcome | None = None
    """Why they were not sent."""
    may_write_later: bool = False

    def candidate(self) -> Candidate:
        document = self.entry.document
        is_adapter = self.relay is not None
        return Candidate(
            self.id, self.call, document.frame, document.origin, self.began_at, self.entered, is_adapter
        )


class Flights:
    """A `NetworkListener`."""

    def __init__(self, tab: Tab, condition: Condition, notify: Callable[[str], None]) -> None:
        self.active: dict[str, Flight] = {}
        self.adapters: Adapters | None = None
        self._tab = tab
        self._condition = condition
        self._notify = notify
        self._late_navigation: ev.Navigation | None = None
        """One that a call started after it had ended with its writes still held."""
        self._leader = ""
        """The id of the call, perhaps over, that starts a navigation. The page says so before the browser."""
        self._background = Background()
        self._late_writes: set[str] = set()
        self._persons_navigation: ev.Navigation | None = None
        self._withdrawn: dict[str, Flight] = {}
        self._intercept_until = 0.0
        self._interception: asyncio.TimerHandle | None = None

    async def prepare(self, *, holds_writes: bool = False) -> None:
        """Call it before `begin`."""
        self._intercept_for(INTERCEPTION_LINGERS)
        await self._tab.network.intercept(holding=holds_writes)

    def begin(self, flight: Flight, began: ev.Began) -> None:
        flight.began_at = flight.entry.document.now()
        self.active[flight.id] = flight
        self._tab.network.holding |= began.needs_person
        self.tell(flight, began)

    def start(self, flight: Flight, *, exact: bool) -> None:
        """Run a tool."""
        entry, tool = flight.entry, flight.entry.tool
        flight.relay = (
            self.adapters.relay(self._tab, flight.id, entry, flight.input) if self.adapters else None
        )
        entry.document.start_call(
            flight.id,
            entry.registration,
            flight.input,
            flight.deadline.left,
            exact=exact,
            on_end=self._ender(flight),
        )
        self.begin(
            flight, ev.Began("form" if tool.form else "script", tool.hints.read_only, tool.form == "manual")
        )

    def _ender(self, flight: Flight) -> Callable[[ev.Answer | None], None]:
        call = flight.call

        def on_end(answer: ev.Answer | None) -> None:
            if answer and (answer.kind, answer.text) == ("threw", None) and len(flight.logged_failures) == 1:
                answer = replace(answer, text=flight.logged_failures[0])
            if flight.call is call:
                self.tell(flight, answer or ev.DocumentLost())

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
        self.tell(flight, ev.Stopped(why))
        if flight.navigation and flight.navigation.committed:  # only its load is late
            self.tell(flight, ev.NavigationEnded(replace(flight.navigation)))

    def tell(self, flight: Flight, event: ev.Event) -> None:
        if flight.call.over:
            return
        held = flight.call.holds_writes
        flight.times.append(asyncio.get_running_loop().time())
        flight.call.apply(event)
        if held and not flight.call.holds_writes:
            self._tab.network.decide(flight.call.requests, "send")
            self._forget_withdrawn(lambda each: each.call.began.kind == "form")
        self._advance(flight)

    def _forget_withdrawn(self, matches: Callable[[Flight], bool]) -> None:
        self._withdrawn = {id: each for id, each in self._withdrawn.items() if not matches(each)}
        self._tab.network.holding = bool(self._withdrawn) or any(
            each.call.holds_writes for each in self.active.values()
        )

    def on_document_gone(self, document: Document) -> None:
        self.tell_all(ev.DocumentLost(), lambda flight: flight.entry.document is document)
        if self._withdrawn:
            self._forget_withdrawn(lambda flight: flight.entry.document is document)

    def tell_all(self, event: ev.Event, only: Callable[[Flight], bool] = lambda flight: True) -> None:
        for flight in list(self.active.values()):
            if only(flight):
                self.tell(flight, event)

    def on_dialog(self) -> None:
        """The clocks stop while a dialog is open."""
        for flight in list(self.active.values()):
            self._advance(flight)

    def on_message(self, document: Document, id: str, message: Message) -> None:
        flight = self.active.get(id)
        if isinstance(message, Leader):
            self._leader = "" if flight and flight.entry.document.origin != document.origin else id
        elif isinstance(message, Leaving):
            for each in self.active.values():
                each.has_left |= each.entry.document is document
            self._tab.network.review_navigations()
        elif isinstance(message, ev.WriteHeld) and id in self._withdrawn:
            self._tell_of_late_write(self._withdrawn[id])
        elif flight is None or flight.entry.document is not document:
            return
        elif not isinstance(message, Progress | SecretsSent):
            self.tell(flight, message)
        elif flight.relay and isinstance(message, Progress):
            flight.has_left |= message.values.get("leaving") is True
            self.tell(flight, flight.relay.on_progress(message.values))

    def _candidates(self) -> list[Candidate]:
        return [flight.candidate() for flight in self.active.values()]

    def on_request(self, request: Outgoing) -> Decision:
        polls = request in self._background
        withdrawn = [each.candidate() for each in self._withdrawn.values()]
        owners = request_owners(request, self._candidates(), polls=polls) if self.active else {}
        approved = any(sent.certain or self.active[id].call.approved for id, sent in owners.items())
        late = request_owners(request, withdrawn, polls=polls) if withdrawn and not approved else {}
        for id, sent in late.items():
            # An action is guarded for much longer, so there a write must show that it is the action's.
            suspect = sent.certain or sent.carries_input or not self._withdrawn[id].ask
            if sent.writes and suspect and not sent.analytics:
                self._tell_of_late_write(self._withdrawn[id])
                return "drop"
        if not self.active or (not owners and request.initiator.since is not None):
            self._background.add(request)
        flights = [self.active[id] for id in owners]
        for flight in flights:
            self.tell(flight, owners[flight.id])
        if request.initiator.calls and request.same_origin and request.method != "GET" and not owners:
            self._late_writes.add(request.id)
        recorded = [flight.call.requests.get(request.id) for flight in flights]
        return "hold" if any(each and each.held for each in recorded) else "send"

    def _tell_of_late_write(self, flight: Flight) -> None:
        """Only where the agent was told that the call was `ok`."""
        if flight.ask and not flight.refusal:
            self._notify(LATE_WRITE)

    def on_request_event(self, event: ev.RequestRedirected | ev.RequestEnded) -> None:
        self.tell_all(event, lambda flight: event.id in flight.call.requests)
        if isinstance(event, ev.RequestEnded) and event.id in self._late_writes:
            self._late_writes.remove(event.id)
            if (event.http_status or 0) >= 400:
                self._notify(f"An earlier call wrote later, and the site answered HTTP {event.http_status}.")

    def on_download(self, event: ev.DownloadChanged) -> None:
        working = [each for each in self.active.values() if not each.call.awaits_person]
        if event.state == "began" and len(working) > 1:
            working = [each for each in working if each.call.expects_download or each.call.own_navigation]
        for flight in working:
            self.tell(flight, event)

    def may_leave(self, frame: str) -> bool:
        """An answer that is on its way would be lost with its document, so the next page waits for it."""
        here = [each for each in self.active.values() if each.entry.document.frame == frame]
        return all(each.call.answer or each.call.stopped or each.call.over or each.has_left for each in here)

    def on_post(self, frame: str, url: str) -> Decision:
        navigation = self._tab.navigations.of(frame)
        if navigation is not None and navigation is self._late_navigation:
            self._notify(LATE_WRITE)
            return "drop"
        if navigation is not None and navigation is self._persons_navigation:
            return "send"
        # A form's own document guards its submissions, so that leaves the frames around it.
        flights = [*self.active.values(), *(each for each in self._withdrawn.values() if not each.ask)]
        holders = (
            each for each in flights if each.ask or frame not in (self._tab.id, each.entry.document.frame)
        )
        flight = next((each for each in holders if each.call.holds_writes), None)
        if flight is None or flight.call.stopped or flight.call.over:
            return "drop" if flight else "send"
        if ("POST", url) not in flight.call.held_writes:
            self.tell(flight, ev.WriteHeld("POST", url))
        return "hold"

    def on_navigation(self, navigation: ev.Navigation, cause: Cause, *, popup: bool = False) -> None:
        leader, self._leader = "" if popup or cause == "other" else self._leader, ""
        if leader == PERSON:
            leader, self._persons_navigation = "", navigation
        if leader in self._withdrawn:
            self._late_navigation = navigation
        owners = navigation_owners(
            navigation, cause, self._candidates(), top=self._tab.id, leader=leader, popup=popup
        )
        self.tell_all(
            ev.NavigationOvertaken(),
            lambda flight: (
                flight.navigation is navigation
                and not (navigation.committed or flight.id == leader or flight.candidate().reports_progress)
            ),
        )
        for id, began in owners.items():
            if popup and began.own:
                self.active[id].popup = navigation.frame
            self.follow_navigation(self.active[id], navigation, began)

    def follow_navigation(self, flight: Flight, navigation: ev.Navigation, began: ev.NavigationBegan) -> None:
        if not flight.call.navigating:
            flight.navigation = navigation
            self.tell(flight, began)

    def on_popup_navigation(self, navigation: ev.Navigation) -> None:
        """A page may open its popup blank, to get past the popup blocker, and send it on afterwards."""
        for flight in list(self.active.values()):
            if flight.popup == navigation.frame and flight.navigation and flight.navigation.url == BLANK:
                self.follow_navigation(flight, navigation, ev.NavigationBegan(own=True))

    def on_landed(self, navigation: ev.Navigation) -> None:
        for flight in list(self.active.values()):
            flight.has_left = False
            if flight.navigation is navigation:
                self.tell(flight, ev.NavigationEnded(replace(navigation)))

    def _advance(self, flight: Flight) -> None:
        """Set the clocks for the call's new state. Time spent waiting for a person does not count."""
        if flight.relay and (document := flight.relay.follow(flight.call)):
            self._carry_over(flight, flight.relay, document)
        call, loop = flight.call, asyncio.get_running_loop()
        wait = call.wait if call.stopped or not self._tab.dialog else None
        if flight.wait and flight.wait[0] != wait:
            flight.wait[1].cancel()
            flight.wait = None
        if wait and not flight.wait:
            due = flight.times[wait.since] + wait.seconds
            flight.wait = wait, loop.call_at(due, self.tell, flight, ev.WaitExpired())
        waits_for_person = call.awaits_person or self._tab.dialog is not None
        flight.deadline.run(not waits_for_person)
        running = not (call.over or call.stopped or waits_for_person)
        if running and not flight.timeout:
            flight.timeout = loop.call_later(flight.deadline.left, self.stop, flight, "timeout")
        elif flight.timeout and not running:
            flight.timeout.cancel()
            flight.timeout = None
        self._tab.network.review_navigations()
        if call.over:
            self._finish(flight)
        self._condition.notify()

    def _carry_over(self, flight: Flight, relay: Relay, document: Document) -> None:
        earlier = flight.call
        flight.call, flight.entry = Call.replay([earlier.began]), replace(flight.entry, document=document)
        flight.times, flight.navigation = [asyncio.get_running_loop().time()], None
        flight.began_at = document.now()
        relay.resume(earlier, document, self._ender(flight))

    def _finish(self, flight: Flight) -> None:
        call, loop = flight.call, asyncio.get_running_loop()
        del self.active[flight.id]
        withdrawn = call.holds_writes and not flight.may_write_later
        seconds = DROP_WRITES_FOR[call.began.kind] if withdrawn else INTERCEPTION_LINGERS
        if call.holds_writes or not (call.answer and call.answer.idle):
            flight.entry.document.tell("end", flight.id, seconds * 1000 if withdrawn else 0)
        if call.holds_writes:
            self._tab.network.decide(call.requests, "drop")
        if withdrawn:
            self._withdrawn[flight.id] = flight
            loop.call_later(seconds, self._forget_withdrawn, lambda each: each is flight)
        self._intercept_for(seconds)

    def _intercept_for(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._intercept_until = max(self._intercept_until, loop.time() + seconds)
        self._interception = self._interception or loop.call_at(self._intercept_until, self._end_interception)

    def _end_interception(self) -> None:
        self._interception = None
        if self.active:  # the end of each starts the time again
            return
        if asyncio.get_running_loop().time() < self._intercept_until:
            self._intercept_for(0)
        else:
            self._tab.network.stop_intercepting()
