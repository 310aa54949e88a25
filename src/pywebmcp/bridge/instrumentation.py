"""Calling a tool in order to test it, and holding back what the browser would send."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from weakref import WeakSet

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.calls.deadline import Deadline
from pywebmcp.bridge.calls.manager import Caller
from pywebmcp.bridge.calls.router import Flight
from pywebmcp.bridge.errand import settled
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.tracker import Tracker
from pywebmcp.browser.cdp.webmcp_domain import CallMonitor
from pywebmcp.browser.document import Document
from pywebmcp.browser.interception import SOCKET, Judge, Outgoing, SocketGuard
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import Policy
from pywebmcp.core.registry import Entry
from pywebmcp.core.results import decode
from pywebmcp.core.schema import encode_input
from pywebmcp.core.tools import Json, Registration, Tool

__all__ = [
    "SOCKET",
    "Outgoing",
    "SocketGuard",
    "dismiss_dialogs",
    "frames_of",
    "guard",
    "guard_sockets",
    "probe",
    "probeable",
]

_MAX_DIALOGS = 20


def _may_probe(registration: Registration, policy: Policy) -> bool:
    hints = registration.tool.hints
    harmless = hints.read_only and not hints.consequential and registration.hints_kept
    return harmless and not registration.oversized and policy.decide(registration) == "allow"


class _Prober(Caller):
    """Sends invalid input too. The hints are judged as each call starts, since a page can change them."""

    def _validate(self, entry: Entry[Document], input: object) -> str:
        return encode_input(input)

    def _approval_for(self, entry: Entry[Document], input: str) -> None:
        if not _may_probe(entry.registration, self._browser.settings.policy):
            raise Refusal("denied", "The tool may not be probed.", "Nothing ran.")


def probeable(page: Page) -> list[str]:
    """The read-only tools of the page's own origin that need nobody's approval."""
    registry, policy = page.tracker.registry, page.browser.settings.policy
    return [
        name
        for name, entry in registry.entries.items()
        if entry.tool.origin == registry.origin and _may_probe(entry.registration, policy)
    ]


async def probe(page: Page, name: str, origin: str, input: Json, timeout: float) -> Outcome:
    """The outcome, whatever its status. A call that waits for a person is cancelled."""
    prober = _Prober(page.browser, page.tracker)
    if log := page.browser.log:
        log.write("call", tab=page.id, url=page.url, tool=name, origin=origin, input=input)
    outcome = await settled(
        page.reporter.report(name, prober.call(name, input, origin, Deadline(timeout), None, None))
    )
    if outcome.status == "waiting" and outcome.call_id:
        with suppress(Refusal):
            await prober.resume(outcome.call_id, "cancel", None, timeout, None)
    await dismiss_dialogs(page)
    return outcome


async def dismiss_dialogs(page: Page) -> None:
    for _ in range(_MAX_DIALOGS):
        if not page.dialog:
            return
        page.tracker.tab.answer_dialog(accept=False)
        await page.tracker.catch_up()


def frames_of(page: Page) -> list[str]:
    """What `Outgoing.frame` may be for this page's requests, the top frame first."""
    return [page.tracker.tab.id, *page.tracker.tab.documents]


async def guard(browser: Browser, judge: Judge, *, documents_only: bool) -> None:
    """Until the browser ends, send only what `judge` passes. It covers every context of the browser."""
    await (await browser.running()).guard(judge, documents_only=documents_only)


async def guard_sockets(page: Page, sockets: SocketGuard) -> None:
    """It covers the whole browser that the page is in."""
    await sockets.cover(page.tracker.tab.session.connection)


_KEPT_UNANSWERED = 1000
_UNHEARD = Outcome("unknown", "document_gone", cause="Its page went away before the browser gave an answer.")


@dataclass(frozen=True, slots=True)
class Frame:
    origin: str
    top: bool
    tools: list[Tool]


@dataclass(frozen=True, slots=True)
class Overheard:
    """A call by the page or by another agent. The browser does not say which."""

    page: Page
    origin: str
    tool: str
    input: object


class Watch:
    """Make it before the first tab opens. `on_call` returns the function that takes the call's end."""

    def __init__(
        self,
        browser: Browser,
        on_change: Callable[[], None],
        on_call: Callable[[Overheard], Callable[[Outcome], None]],
    ) -> None:
        self._browser = browser
        self._on_change = on_change
        self._on_call = on_call
        self._recognised: WeakSet[Flight] = WeakSet()
        self._unanswered: dict[str, tuple[Tracker, Document | None, Callable[[Outcome], None]]] = {}
        browser.on_tools_changed, browser.on_tab = self._changed, self._tap

    def frames(self, page: Page) -> list[Frame]:
        """The documents that have tools, as last read."""
        frames: dict[Document, Frame] = {}
        for entry in page.tracker.registry.entries.values():
            document = entry.document
            frames.setdefault(document, Frame(document.origin, document.top, [])).tools.append(entry.tool)
        return list(frames.values())

    async def registrations(self, page: Page) -> list[Registration]:
        """As the page has them now. They tell which fields are passwords."""
        await page.refresh()
        return [entry.registration for entry in page.tracker.registry.entries.values()]

    async def over(self, page: Page, call_id: str) -> None:
        await page.tracker.condition.until(lambda: call_id not in page.tracker.flights.active)

    async def resumable(self, page: Page, call_id: str) -> None:
        """Wait until a call is over, or has a form to submit with no dialog in the way."""

        def ready() -> bool:
            flight = page.tracker.flights.active.get(call_id)
            return not flight or (flight.call.awaits_person and not flight.call.stopped and not page.dialog)

        await page.tracker.condition.until(ready)

    def _tap(self, tracker: Tracker) -> None:
        tracker.tab.tap = CallMonitor(partial(self._heard, tracker), self._answered, self._on_change)

    def _changed(self) -> None:
        for id, (tracker, document, _) in list(self._unanswered.items()):
            if document not in tracker.tab.documents.values():
                self._answered(id, _UNHEARD)
        self._on_change()

    def _heard(self, tracker: Tracker, id: str, frame: str, name: str, text: str) -> None:
        input = decode(text)
        for flight in tracker.flights.active.values():
            # The bridge fills some of a form's fields itself, so the browser gets other input.
            if (
                flight not in self._recognised
                and _place(flight.entry) == (frame, name)
                and (flight.entry.tool.form or decode(flight.input) == input)
            ):
                self._recognised.add(flight)
                return
        document = tracker.tab.documents.get(frame)
        call = Overheard(self._browser.page_of(tracker), document.origin if document else OPAQUE, name, input)
        self._unanswered[id] = tracker, document, self._on_call(call)
        if len(self._unanswered) > _KEPT_UNANSWERED:
            del self._unanswered[next(iter(self._unanswered))]

    def _answered(self, id: str, outcome: Outcome) -> None:
        if unanswered := self._unanswered.pop(id, None):
            unanswered[2](outcome)


def _place(entry: Entry[Document]) -> tuple[str, str]:
    return entry.document.frame, entry.registration.tool.name
