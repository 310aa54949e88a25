"""The state of one call, kept from its events with no I/O.

A tool's answer is only part of the story. The tool may start a navigation, before or instead of
answering; a form may wait for a person, or hand its work to a script that never answers; the
document may vanish. A `CallState` is told all such things in the order that the browser reports them,
and sets `over` exactly once. `core.verdict` then says what it all amounts to.

A call never waits for something that may not come without naming a bound in `wait`. The bound
counts from one event, so that a page which keeps making others cannot extend it.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from pywebmcp.core import events as ev
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

STOP_TIMEOUT = 1.0
NAVIGATION_START_TIMEOUT = 2.0
DOWNLOAD_START_TIMEOUT = 2.0
PROMPT_TIMEOUT = 0.5
READ_TIMEOUT = 5.0
"""For the requests of a call that has no result yet, where they may be none of its business."""
SETTLE_TIMEOUT = 2.0
"""For the work that goes on after a call has its result."""
LATE_WRITE_TIMEOUT = 2.0
"""For a form that has sent nothing yet. It may be waiting for a token from another frame."""
UNTRACED_WORK_TIMEOUT = 0.05
"""For work that the document cannot count, such as that of a frame or a database."""

_POLL_REPEATS = 2
_GRAPHQL_QUERY = re.compile(r"\s*(query\b[^{]*|fragment\b[^{]*)?\{")
_numbers = count(1)
_PROCESS = os.urandom(2).hex()


def new_call_id() -> str:
    """Unlike any of an earlier process, so that an old id never resumes a new call."""
    return f"c{next(_numbers)}-{_PROCESS}"


def is_graphql_query(body: str | None) -> bool:
    """Whether a POST with this body only reads."""
    try:
        sent = json.loads(body or "")
    except (ValueError, RecursionError):
        return False
    batch = sent if isinstance(sent, list) else [sent]
    texts = [each.get("query") if isinstance(each, dict) else None for each in batch]
    return bool(texts) and all(
        isinstance(text, str) and _GRAPHQL_QUERY.match(text) and not re.search(r"\bmutation\b", text)
        for text in texts
    )


class Wait(NamedTuple):
    seconds: float
    since: int
    """The index of the event that the seconds count from."""


@dataclass(slots=True)
class RequestState:
    sent: ev.RequestSent
    observed: ev.Observed | None
    step: ev.StepBegan
    early: bool
    """It was sent while a form was being filled, before it was submitted."""
    repeats: bool
    held: bool = False
    """It has not left the browser."""
    redirected_to: str = ""
    ended: ev.RequestEnded | None = None
    response: ev.ResponseRead | None = None

    @property
    def http_status(self) -> int | None:
        return self.ended.http_status if self.ended else None

    @property
    def is_calls(self) -> bool:
        return self.sent.certain or self.sent.carries_input


@dataclass(eq=False)
class CallState:
    events: list[ev.Event] = field(default_factory=list)
    began: ev.Began = field(default_factory=lambda: ev.Began("script"))
    over: bool = False
    answer: ev.Answer | None = None
    idle: bool = False
    values: Json | None = None
    submitted: bool = False
    approved: bool = False
    observed: ev.Observed | None = None
    step: ev.StepBegan = field(default_factory=ev.StepBegan)
    requests: dict[str, RequestState] = field(default_factory=dict)
    used_socket: bool = False
    routed: bool = False
    navigating: bool = False
    navigation: ev.Navigation | None = None
    """The navigation that has ended."""
    own_navigation: bool = False
    led: bool = False
    downloads: dict[str, str] = field(default_factory=dict)
    """The state of each, by its id."""
    expects_download: bool = False
    dismissed: bool = False
    prompt: str | None = None
    document_lost: bool = False
    stopped: Reason | None = None
    tab_lost: Reason | None = None
    result: ev.PageRead = field(default_factory=ev.PageRead)
    _held: list[tuple[str, str]] = field(default_factory=list)
    _progress: int = 0
    """The index of the last event that brought the call nearer to its end."""

    @classmethod
    def replay(cls, events: Iterable[ev.Event]) -> CallState:
        call = cls()
        for event in events:
            call.apply(event)
        return call

    @property
    def holds_writes(self) -> bool:
        return self.began.needs_person and not (self.submitted or self.approved)

    @property
    def held_writes(self) -> list[tuple[str, str]]:
        """The method and URL of each."""
        requests = [(each.sent.method, each.sent.url) for each in self.requests.values() if each.held]
        return [*requests, *self._held] if self.holds_writes else []

    @property
    def awaits_person(self) -> bool:
        if self.began.kind == "action":
            return bool(self.held_writes) and not (self.stopped or self.over)
        active = self.submitted or self.answer or self.navigating or self.stopped or self.over
        return self.values is not None and not active

    @property
    def has_own_result(self) -> bool:
        return self.answer is not None and self.answer.kind not in ("navigates", "handled")

    def writes(self) -> list[RequestState]:
        """The requests that may have changed something, and have left the browser."""
        return [each for each in self._relevant() if each.sent.writes]

    def reads(self) -> list[RequestState]:
        return [each for each in self._relevant() if not each.sent.writes]

    def _relevant(self) -> list[RequestState]:
        return [each for each in self.requests.values() if not (each.held or each.sent.analytics)]

    def _pending(self) -> list[RequestState]:
        """A poll that the call restarts is not waited for, unless it may be the call's one write."""
        waiting = [each for each in self._relevant() if not each.ended]
        first = next(iter(self.writes() or self.reads()), None)
        return [each for each in waiting if not each.repeats or each.sent.carries_input or each is first]

    @property
    def wait(self) -> Wait | None:
        """When to apply `WaitExpired`. None means that only the call's deadline bounds it."""
        if self.over:
            return None
        if self.stopped:
            return Wait(STOP_TIMEOUT, self._progress)
        if self.navigating or self.awaits_person or "began" in self.downloads.values():
            return None
        if self.answer is None:
            # A tool that has sent the browser a file often never answers, and one behind a prompt cannot.
            at_work = any(each.is_calls and not each.ended for each in self._relevant())
            bound = PROMPT_TIMEOUT if self.prompt else SETTLE_TIMEOUT if self.downloads else None
            return Wait(bound, self._progress) if bound and not at_work else None
        if self.expects_download:
            return Wait(DOWNLOAD_START_TIMEOUT, self._progress)
        if self.answer.kind == "navigates":
            return Wait(0 if self.navigation else NAVIGATION_START_TIMEOUT, self._progress)
        return self._wait_after_result() if self.has_own_result else self._wait_for_result()

    def _wait_after_result(self) -> Wait:
        pending = [each for each in self._pending() if each.is_calls or self.routed]
        if any(each.sent.writes and each.is_calls and not each.repeats for each in pending):
            return Wait(READ_TIMEOUT, self._progress)
        if pending or not self.idle:
            return Wait(SETTLE_TIMEOUT, self._progress)
        just_ended = isinstance(self.events[-1], ev.RequestEnded)  # the page has yet to hear of it
        return Wait(UNTRACED_WORK_TIMEOUT if just_ended else 0, len(self.events) - 1)

    def _wait_for_result(self) -> Wait | None:
        """The page gives no answer, so the call's requests are all that it has."""
        pending = [each for each in self._pending() if each.sent.certain or not each.early]
        wrote = any(each.ended and each.is_calls and not each.early for each in self.writes())
        form = self.observed.form if self.observed else None
        for each in pending:
            decides = each.sent.writes or (form is not None and not wrote)
            if decides and each.is_calls and not (each.repeats and (wrote or not each.sent.writes)):
                return None
        if pending or not self.idle:
            return Wait(SETTLE_TIMEOUT if wrote else READ_TIMEOUT, self._progress)
        sent = self.used_socket or any(not each.early for each in self.writes())
        silent = form and form.method != "get" and not (form.searches or self.routed or self.reads())
        if form and (form.should_write or silent) and not (sent or self.dismissed or self.downloads):
            return Wait(LATE_WRITE_TIMEOUT, self._progress)
        return Wait(UNTRACED_WORK_TIMEOUT, len(self.events) - 1)

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.PageRead):
            self.result = event
        elif not self.over:
            self.events.append(event)
            stopped = self.stopped
            if self._take(event) and not stopped:
                self._progress = len(self.events) - 1
            self.over = self.over or self._is_complete()

    def _is_complete(self) -> bool:
        if self.navigating:
            return False
        if self.document_lost:
            return True
        if self.answer is None:
            return False
        never_ran = self.answer.kind in ("stale", "late", "not_run") or (
            self.holds_writes and self.began.kind == "form"
        )
        if never_ran or self.stopped or self.answer.kind == "interrupted":
            return True
        left_nothing = (
            self.idle
            and self.has_own_result
            and not (self.requests or self.downloads or self.expects_download)
        )
        if left_nothing or (self.navigation and self.navigation.committed):
            return True
        return (wait := self.wait) is not None and wait.seconds == 0

    def _take(self, event: ev.Event) -> bool:
        """Record the event, and say whether it is progress."""
        match event:
            case ev.Began():
                self.began = event
            case ev.Answer() if self.answer is None:
                self.answer, self.idle = event, event.idle or self.idle
                return True
            case ev.Activity(idle):
                self.idle = idle
            case ev.Filled(values):
                self.values = values
            case ev.Approved():
                self.idle &= not self._held  # the page has yet to send those
                self._approve()
                return True
            case ev.WriteHeld(method, url) if self.holds_writes:
                self._held.append((method, url))
            case ev.Submitted(values):
                self.submitted, self.values = True, values or self.values
                self._approve()
            case ev.Observed():
                self.observed = event
            case ev.StepBegan():
                self.step = event
            case ev.RequestSent() | ev.RequestRedirected() | ev.RequestEnded() | ev.ResponseRead():
                return self._take_request(event)
            case ev.SocketMessageSent():
                self.used_socket = True
            case ev.Routed():
                self.routed = True
            case ev.NavigationBegan(own, led) if not self.navigating:
                self.navigating, self.navigation, self.own_navigation, self.led = True, None, own, led
            case ev.NavigationOvertaken() if self.led:
                self.own_navigation = False
            case ev.NavigationEnded(navigation) if self.navigating:
                self.navigating, self.navigation = False, navigation
                self.own_navigation &= not navigation.replaced
                is_file = navigation.http_status == 200 and not (navigation.committed or navigation.error)
                self.expects_download |= is_file and self.own_navigation and not self.downloads
                return True
            case ev.DownloadChanged("requested"):
                self.expects_download = True
            case ev.DownloadChanged(state, id) if state == "began" or id in self.downloads:
                self.downloads[id], self.expects_download = state, False
                return True
            case ev.DialogClosed(dismissed):
                self.dismissed |= dismissed
                return True
            case ev.Prompted(what):
                self.prompt = what
                return True
            case ev.DocumentLost():
                self.document_lost = True
            case ev.TabLost(why):
                self.tab_lost, self.over = why, True
            case ev.Stopped(why):
                self.stopped = self.stopped or why
                return True
            case ev.WaitExpired():
                self.over = self.wait is not None
        return False

    def _approve(self) -> None:
        self.approved = True
        for request in self.requests.values():
            request.held = False

    def _take_request(
        self, event: ev.RequestSent | ev.RequestRedirected | ev.RequestEnded | ev.ResponseRead
    ) -> bool:
        if isinstance(event, ev.ResponseRead):
            sent_there = (each for each in reversed(self.requests.values()) if each.sent.url == event.url)
            if answered := next((each for each in sent_there if each.sent.writes), None):
                answered.response = event
            return False
        if isinstance(event, ev.RequestSent):
            if (self.navigating and not (event.certain or self.holds_writes)) or event.id in self.requests:
                return False
            address = event.method, event.url.partition("?")[0]
            alike = sum(
                (e.sent.method, e.sent.url.partition("?")[0]) == address for e in self.requests.values()
            )
            early = self.began.kind == "form" and not self.submitted
            repeats = event.polls or (alike >= _POLL_REPEATS and not event.carries_input)
            acts = self.began.kind == "action"
            if acts and event.method == "DELETE" and event.certain:  # it says what its control did not
                self.began = replace(self.began, needs_person=True)
            reads = acts and event.method == "POST" and is_graphql_query(event.body)
            held = self.holds_writes and event.writes and not (event.analytics or reads)
            self.requests[event.id] = RequestState(event, self.observed, self.step, early, repeats, held)
            return event.writes and event.certain and not (repeats or event.analytics)
        request = self.requests.get(event.id)
        if request is None or request.ended:
            return False
        if isinstance(event, ev.RequestRedirected):
            request.redirected_to, request.held = event.url, False
            return False
        request.ended, request.held = event, request.held and event.http_status is None
        has_result = self.has_own_result or any(each.ended for each in self.writes() if each is not request)
        counts = request.is_calls and not (request.repeats or request.sent.analytics)
        return counts and (request.sent.writes or not has_result)
