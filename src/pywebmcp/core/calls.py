"""The life of one call, as a state machine with no I/O.

A tool's answer is only part of the story. The tool may start a navigation, before or instead of
answering; a form may wait for a person, or hand its work to a script that never answers; the
document may vanish. A `Call` is told all such things in the order that the browser reports them,
and sets `over` exactly once. After that it ignores everything. `core.verdict` then says what it
all amounts to.

A call never waits for something that may not come without naming a bound in `patience`. Whoever
drives it calls `on_silence` once that long has passed with no event.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Concatenate, Literal, ParamSpec

from pywebmcp.core.tools import Json

P = ParamSpec("P")

AnswerKind = Literal[
    "returned",  # with text, or with none
    "oversized",  # returned more than we take
    "unreadable",  # returned something that JSON cannot hold
    "threw",
    "stale",  # not run: the tool is no longer the one that was resolved
    "not_run",  # the runtime would not start it
    "not_submitted",
    "navigates",  # a form was submitted in the ordinary way
    "handled",  # a script took the submission and gave no answer; the text is the ms of a timer that it set
    "closed",  # a `method=dialog` form closed its dialog
    "interrupted",  # it began, and was stopped before an answer
]

_CHAINED_WORK = 0.05
_NAVIGATION_TO_START = 2.0
_BACKGROUND_READ = 5.0
_STOP_TO_LAND = 1.0
_HANDLERS_TIMER = 2.0
_TIMER_TO_BE_HEARD = 0.25


@dataclass(frozen=True, slots=True)
class Answer:
    kind: AnswerKind
    text: str | None = None


@dataclass(eq=False, slots=True)
class Navigation:
    """One trip of a frame to a new document, through all its redirects."""

    frame: str
    url: str
    http_status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    redirected: bool = False
    contested: bool = False
    """Another was asked for before it had committed, and either may win."""
    replaced: bool = False
    """Another took its place, and nobody was heard asking for that one."""
    committed: bool = False
    error: str | None = None


@dataclass(slots=True)
class Request:
    """A request that the tool's document made while the tool, or the form's handler, was at work."""

    writes: bool
    same_origin: bool
    done: bool = False
    http_status: int | None = None


def _event(handle: Callable[Concatenate[Call, P], None]) -> Callable[Concatenate[Call, P], None]:
    @wraps(handle)
    def apply(call: Call, /, *args: P.args, **kwargs: P.kwargs) -> None:
        if not call.over:
            handle(call, *args, **kwargs)
            call.over = call.over or call._complete()

    return apply


@dataclass(eq=False)
class Call:
    is_form: bool = False
    over: bool = False
    answer: Answer | None = None
    values: Json | None = None
    submitted: bool = False
    navigation: Navigation | None = None
    navigating: bool = False
    own_navigation: bool = False
    """Whether no other call, and no person, can have started `navigation`."""
    led: bool = False
    """Whether this call's own script or form was seen to start `navigation`."""
    requests: dict[Hashable, Request] = field(default_factory=dict)
    dismissed: bool = False
    """A question that the page put in a dialog was answered with no."""
    document_gone: bool = False
    stopped: Literal["cancelled", "timeout"] | None = None
    cut: str | None = None
    """Why the whole tab went away."""

    @property
    def awaits_person(self) -> bool:
        active = self.submitted or self.answer or self.navigating or self.stopped or self.over
        return self.values is not None and not active

    @property
    def patience(self) -> float | None:
        if self.over:
            return None
        if self.stopped:
            return _STOP_TO_LAND
        if self.navigating or self.answer is None:
            return None
        if self.answer.kind == "navigates":
            return _NAVIGATION_TO_START
        if not self.requests and (timer := self.answer.text or "").isdecimal():
            return min(float(timer) / 1000, _HANDLERS_TIMER) + _TIMER_TO_BE_HEARD
        pending = [request for request in self.requests.values() if not request.done]
        if any(request.writes for request in pending):
            return None
        return _BACKGROUND_READ if pending else _CHAINED_WORK

    def _complete(self) -> bool:
        if self.navigating:
            return False
        if self.document_gone:
            return True
        if self.answer is None:
            return False
        return self.navigation is not None or self.answer.kind not in ("navigates", "handled")

    @_event
    def on_filled(self, values: Json) -> None:
        self.values = values

    @_event
    def on_submitted(self, values: Json | None) -> None:
        self.submitted, self.values = True, values or self.values

    @_event
    def on_answer(self, answer: Answer) -> None:
        self.answer = self.answer or answer

    @_event
    def on_navigation(self, navigation: Navigation, own: bool, led: bool = False) -> None:
        if not self.navigating:
            self.navigation, self.navigating, self.own_navigation, self.led = navigation, True, own, led

    @_event
    def on_overtaken(self, navigation: Navigation) -> None:
        """Something else sent the frame elsewhere, so this call's request may never have left."""
        if navigation is self.navigation and self.led and not navigation.committed:
            self.own_navigation = False

    @_event
    def on_landed(self, navigation: Navigation) -> None:
        if navigation is self.navigation:
            self.navigating = False
            self.own_navigation &= not navigation.replaced

    @_event
    def on_request(self, key: Hashable, request: Request) -> None:
        if (self.submitted or not self.is_form) and not self.navigating:
            self.requests.setdefault(key, request)

    @_event
    def on_response(self, key: Hashable, http_status: int | None) -> None:
        if (request := self.requests.get(key)) and not request.done:
            request.done, request.http_status = True, http_status

    @_event
    def on_dismissed(self) -> None:
        self.dismissed = True

    @_event
    def on_document_gone(self) -> None:
        self.document_gone = True

    @_event
    def on_tab_gone(self, why: str) -> None:
        self.cut, self.over = why, True

    @_event
    def on_stop(self, why: Literal["cancelled", "timeout"]) -> None:
        """We asked the page to stop. It gets a moment to say how far it had come."""
        self.stopped = self.stopped or why

    @_event
    def on_silence(self) -> None:
        self.over = self.patience is not None
