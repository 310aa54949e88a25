"""Calling a tool in order to test it, and holding back what the browser would send."""

from __future__ import annotations

from contextlib import suppress

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.calling import Caller
from pywebmcp.bridge.deadline import Deadline
from pywebmcp.bridge.errand import settled
from pywebmcp.bridge.page import Page
from pywebmcp.browser.document import Document
from pywebmcp.browser.guard import SOCKET, Judge, Outgoing
from pywebmcp.browser.sockets import SocketGuard
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import Policy
from pywebmcp.core.registry import Entry
from pywebmcp.core.schema import encode_input
from pywebmcp.core.tools import Json, Registration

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
    await sockets.cover(page.tracker.tab.session.wire)
