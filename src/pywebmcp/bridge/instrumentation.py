"""Calling a tool in order to test it, and holding back what the browser would send."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakSet

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.session import outcome_of
from pywebmcp.browser import events
from pywebmcp.browser.document import Document
from pywebmcp.browser.interception import (
    SOCKET,
    InterceptedRequest,
    RequestFilter,
    SocketGuard,
    ToolListListener,
)
from pywebmcp.browser.tab import Tab
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import decode
from pywebmcp.core.tools import Json, Registration, Tool

__all__ = [
    "SOCKET",
    "InterceptedRequest",
    "SocketGuard",
    "dismiss_dialogs",
    "frames_of",
    "guard",
    "guard_sockets",
    "probe",
    "probeable",
]

_MAX_DIALOGS = 20


def probeable(page: Page) -> list[str]:
    """The read-only tools of the page's own origin that need nobody's approval."""
    registry, policy = page.discovery.registry, page.context.settings.policy
    return [
        name
        for name, entry in registry.entries.items()
        if entry.tool.origin == registry.origin and policy.may_probe(entry.registration)
    ]


async def probe(page: Page, name: str, origin: str, input: Json, timeout: float) -> Outcome:
    """The outcome, whatever its status. A call that waits for a person is cancelled."""
    outcome = await outcome_of(page.probe(name, input, origin, timeout))
    if outcome.status == "waiting" and outcome.call_id:
        await outcome_of(page.resume(outcome.call_id, "cancel"))
    await dismiss_dialogs(page)
    return outcome


async def dismiss_dialogs(page: Page) -> None:
    for _ in range(_MAX_DIALOGS):
        if not page.dialog:
            return
        page.tab.answer_dialog(accept=False)
        await page.discovery.catch_up()


def frames_of(page: Page) -> list[str]:
    """What `InterceptedRequest.frame` may be for this page's requests, the top frame first."""
    return [page.tab.id, *page.tab.documents]


async def guard(
    browser: Browser, may_send: RequestFilter, on_tool_list: ToolListListener, *, documents_only: bool
) -> None:
    """Until the browser ends, send only what `may_send` passes. It covers every context of the browser."""
    await (await browser.running()).guard(may_send, on_tool_list, documents_only=documents_only)


async def guard_sockets(page: Page, sockets: SocketGuard) -> None:
    """It covers the whole browser that the page is in."""
    await sockets.cover(page.tab)


_KEPT_UNANSWERED = 1000
_UNHEARD = Outcome(
    "unknown", Reason.DOCUMENT_GONE, cause="Its page went away before the browser gave an answer."
)


@dataclass(frozen=True, slots=True)
class FrameTools:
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
        self._recognised: WeakSet[ToolCall] = WeakSet()
        self._unanswered: dict[str, tuple[Page, Document | None, Callable[[Outcome], None]]] = {}
        browser.context.tool_listeners.append(self._changed)
        browser.page_listeners.append(self._monitor)

    def frames(self, page: Page) -> list[FrameTools]:
        """The documents that have tools, as last read."""
        frames: dict[Document, FrameTools] = {}
        for entry in page.discovery.registry.entries.values():
            document = entry.document
            frames.setdefault(document, FrameTools(document.origin, document.top, [])).tools.append(
                entry.tool
            )
        return list(frames.values())

    async def registrations(self, page: Page) -> list[Registration]:
        """As the page has them now. They tell which fields are passwords."""
        await page.discovery.refresh()
        return [entry.registration for entry in page.discovery.registry.entries.values()]

    async def over(self, page: Page, call_id: str) -> None:
        await page.context.condition.until(lambda: call_id not in page.calls.router.active)

    async def resumable(self, page: Page, call_id: str) -> None:
        """Wait until a call is over, or has a form to submit with no dialog in the way."""

        def ready() -> bool:
            pending = page.calls.router.active.get(call_id)
            return not pending or (
                pending.state.awaits_person and not pending.state.stopped and not page.dialog
            )

        await page.context.condition.until(ready)

    def _monitor(self, page: Page) -> None:
        page.tab.monitor_calls()
        page.tab.events.on(events.ToolInvoked, partial(self._heard, page.tab))
        page.tab.events.on(events.ToolResponded, lambda event: self._answered(*event))
        for kind in events.UrlChanged, events.DialogChanged, events.NavigationRequested:
            page.tab.events.on(kind, lambda event: self._on_change())

    def _changed(self) -> None:
        for id, (page, document, _) in list(self._unanswered.items()):
            if document not in page.tab.documents.values():
                self._answered(id, lambda: _UNHEARD)
        self._on_change()

    def _heard(self, tab: Tab, event: events.ToolInvoked) -> None:
        # A page whose tab is stuck gets another page's tab.
        if not (page := next((each for each in self._browser.pages if each.tab is tab), None)):
            return
        id, frame, name, text = event
        input = decode(text)
        for pending in page.calls.router.active.values():
            # The bridge fills some of a form's fields itself, so the browser gets other input.
            if (
                isinstance(pending, ToolCall)
                and pending not in self._recognised
                and (pending.document.frame, pending.name) == (frame, name)
                and (pending.entry.tool.form or decode(pending.input) == input)
            ):
                self._recognised.add(pending)
                return
        document = page.tab.documents.get(frame)
        call = Overheard(page, document.origin if document else OPAQUE, name, input)
        self._unanswered[id] = page, document, self._on_call(call)
        if len(self._unanswered) > _KEPT_UNANSWERED:
            del self._unanswered[next(iter(self._unanswered))]

    def _answered(self, id: str, outcome: Callable[[], Outcome]) -> None:
        if unanswered := self._unanswered.pop(id, None):
            unanswered[2](outcome())
