"""A browser as an onlooker sees it: its tools by frame, and the calls that are not ours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakSet

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.flight import Flight
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.tracker import Tracker
from pywebmcp.browser.document import Document
from pywebmcp.browser.tap import Tap
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.registry import Entry
from pywebmcp.core.results import decode
from pywebmcp.core.tools import Registration, Tool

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
        await page.tracker.pulse.until(lambda: call_id not in page.tracker.flights.active)

    async def resumable(self, page: Page, call_id: str) -> None:
        """Wait until a call is over, or has a form to submit with no dialog in the way."""

        def ready() -> bool:
            flight = page.tracker.flights.active.get(call_id)
            return not flight or (flight.call.awaits_person and not flight.call.stopped and not page.dialog)

        await page.tracker.pulse.until(ready)

    def _tap(self, tracker: Tracker) -> None:
        tracker.tab.tap = Tap(partial(self._heard, tracker), self._answered, self._on_change)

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
