"""Which call owns a request or a navigation."""

from __future__ import annotations

import json
import re
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from urllib.parse import unquote_plus, urlsplit

from pywebmcp.core.call import CallState
from pywebmcp.core.events import Navigation, NavigationBegan, RequestSent
from pywebmcp.core.origins import origin_of

Cause = Literal["script", "form", "other"]
"""What began a navigation. No call is behind `other`: a meta refresh, say, or the person's click."""

_MARKER = re.compile(r"webmcp(Call|Person|Since)<([\w,-]*)>")
_ANALYTICS = re.compile(r"\b(analytics|telemetry|beacons?|metrics|rum)\b", re.IGNORECASE)
_COLLECTS = re.compile(r"\b(collect|track(ing)?|envelope|logs?)\b", re.IGNORECASE)
_POLLS = re.compile(r"(long[-_]?)?poll(ing)?|listen|heartbeat|stream", re.IGNORECASE)
_DISTINCT_VALUE = 4
"""A shorter value can be anywhere by chance, so it counts only beside its field's name."""
_KEPT_ADDRESSES = 200


@dataclass(frozen=True, slots=True)
class Initiator:
    """Who began the work that sent a request, as far as `js/injected/attribution.js` could follow it."""

    calls: tuple[str, ...] = ()
    person: bool = False
    since: float | None = None
    """When that work began, in milliseconds by the browser's clock."""

    @classmethod
    def from_stack(cls, function_names: Iterable[str]) -> Initiator:
        match next(filter(None, map(_MARKER.fullmatch, function_names)), None):
            case None:
                return cls()
            case marker if marker[1] == "Call":
                return cls(calls=tuple(marker[2].split(",")))
            case marker:
                return cls(
                    person=marker[1] == "Person", since=float(marker[2]) if marker[2].isdecimal() else None
                )


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request of the tab's, before we know whose it is."""

    id: str
    method: str
    url: str
    same_origin: bool = True
    body: str | None = ""
    """None if it is too large, or is not text."""
    unread: bool = False
    """The page cannot read its answer, as with a beacon."""
    initiator: Initiator = field(default_factory=Initiator)

    @property
    def address(self) -> tuple[str, str]:
        return self.method, self.url.partition("?")[0]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A call that is not over."""

    id: str
    call: CallState
    frame: str
    origin: str
    began_at: float = 0
    """In milliseconds by the browser's clock."""
    input: Mapping[str, object] = field(default_factory=dict)
    """What a form call or an action has entered."""
    reports_progress: bool = False
    """An adapter's steps and an action have their own account of how far they came."""


class Background:
    """The addresses that a page asks by itself, which explain a request of unknown origin."""

    def __init__(self) -> None:
        self._addresses: OrderedDict[tuple[str, str], None] = OrderedDict()

    def __contains__(self, request: Outgoing) -> bool:
        return request.address in self._addresses

    def add(self, request: Outgoing) -> None:
        if not (request.initiator.calls or request.initiator.person):
            self._addresses[request.address] = None
            self._addresses.move_to_end(request.address)
            if len(self._addresses) > _KEPT_ADDRESSES:
                self._addresses.popitem(last=False)


def carries(request: Outgoing, values: Mapping[str, object]) -> bool:
    """Whether the request's query or body holds one of the values."""
    raw = f"{urlsplit(request.url).query}\n{request.body or ''}"
    text = f"{raw}\n{unquote_plus(raw)}"
    for name, value in values.items():
        for each in value if isinstance(value, list) else [value]:
            if not isinstance(each, str | int | float) or each == "":
                continue
            spelled = each if isinstance(each, str) else json.dumps(each)
            escaped = json.dumps(spelled, ensure_ascii=False)[1:-1]
            if isinstance(each, str) and len(each) >= _DISTINCT_VALUE and (each in text or escaped in text):
                return True
            beside = "(on|true|1)" if each is True else re.escape(spelled[: _DISTINCT_VALUE * 5])
            if name and re.search(rf"(?<!\w){re.escape(name)}\W{{1,6}}{beside}(?!\w)", text):
                return True
    return False


def _mentions(request: Outgoing, values: Mapping[str, object]) -> bool:
    """A weaker sign than `carries`: a field's name, a value alone, or a body that cannot be read."""
    if request.body is None:
        return True
    names = [rf'(^|[&"]){re.escape(name)}[="]' for name in values]
    alone = [rf"(?<!\w){re.escape(str(each)[:100])}(?!\w)" for each in values.values() if each != ""]
    return bool(values) and re.search("|".join(names + alone), unquote_plus(request.body)) is not None


def _event(request: Outgoing, each: Candidate, *, certain: bool, polls: bool) -> RequestSent:
    call, url = each.call, urlsplit(request.url)
    form = call.observed.form if call.observed else None
    values = each.input or (form.values if form else {})
    waits = call.holds_writes and call.began.kind == "form"
    carried = carries(request, values) or (waits and request.same_origin and _mentions(request, values))
    last = url.path.rstrip("/").rpartition("/")[2]
    if request.same_origin:
        named = request.method == "POST" and _ANALYTICS.fullmatch(last) is not None
        # A name is a weak sign on the site's own origin. Such a request may be all that a click does.
        analytics = (request.unread or (named and form is not None)) and not (carried or call.holds_writes)
    else:
        place = f"{url.hostname}/{last}"
        named = request.method in ("GET", "POST") and bool(
            _ANALYTICS.search(place) or _COLLECTS.search(place)
        )
        analytics = (named or request.unread or not certain) and not carried
    polls = polls or _POLLS.fullmatch(last) is not None
    details = request.same_origin, certain and not named, carried, analytics
    return RequestSent(request.id, request.method, request.url, *details, polls, request.body)


def request_owners(request: Outgoing, calls: Sequence[Candidate], *, polls: bool) -> dict[str, RequestSent]:
    """The event for each call that may have caused the request. `polls` says that it is in `Background`."""
    initiator = request.initiator
    event = partial(_event, request, polls=polls)
    if initiator.calls or initiator.person:
        return {each.id: event(each, certain=True) for each in calls if each.id in initiator.calls}
    unanswering = [each for each in calls if each.call.began.kind != "script"]
    sending = [each for each in unanswering if not each.call.holds_writes] or unanswering
    owners = {}
    for each in calls:
        sent = event(each, certain=False)
        pages_own = polls or (initiator.since is not None and initiator.since < each.began_at)
        # An autosave or an outbox of the page's own may pick up what the call entered.
        if (sent.writes and sent.carries_input) or (
            not pages_own and (each.call.began.kind == "script" or sending == [each])
        ):
            owners[each.id] = sent
    return owners


def navigation_owners(
    navigation: Navigation, cause: Cause, calls: Sequence[Candidate], *, top: str, leader: str, popup: bool
) -> dict[str, NavigationBegan]:
    """The event for each call that can have started the navigation. At most one of them owns it.

    `leader` is the id of the call, perhaps over, whose script the page saw starting it.
    """

    def reaches(each: Candidate) -> bool:
        if cause == "form" and each.call.began.kind == "form":
            return each.call.submitted or navigation.frame == each.frame
        # A script may post to its site through a frame. Posts to other origins are mostly analytics.
        if cause == "form" and not each.reports_progress and origin_of(navigation.url) == each.origin:
            return True
        if cause == "form" and each.id == leader and each.call.observed and each.call.observed.form:
            return True
        in_sight = popup or navigation.frame in (top, each.frame)
        return in_sight and not each.call.awaits_person

    suspects = [each for each in calls if reaches(each) and not each.call.navigating]
    if cause == "form" or popup:
        submitters = [each for each in suspects if each.call.submitted]
        # An action that presses the button of a waiting form shares its navigation.
        actions = [each for each in suspects if each.call.began.kind == "action"]
        if submitters and cause == "form" and actions:
            return {each.id: NavigationBegan(True, True) for each in (*submitters, *actions)}
        suspects = submitters or suspects
    if cause == "other" or (navigation.contested and not popup):
        owner = ""
    elif leader or len(suspects) != 1:
        owner = leader
    else:
        call = suspects[0].call
        owner = "" if call.began.kind == "form" and not (call.submitted or popup) else suspects[0].id
    if popup and not any(each.id == owner for each in calls):
        return {}
    return {
        each.id: NavigationBegan(
            own=each.id == owner or each.call.began.kind == "action",
            led=each.id == leader or each.reports_progress or (cause == "form" and each.call.submitted),
        )
        for each in suspects
    }
