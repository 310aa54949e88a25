"""Keeping a tab's registry true. Documents say when they have changed; we list them when it matters."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.page_facts import falls_back
from pywebmcp.browser import events
from pywebmcp.browser.document import Document, Listing, TargetClosed
from pywebmcp.browser.tab import Tab
from pywebmcp.core.events import TabLost
from pywebmcp.core.limits import MAX_TOOLS
from pywebmcp.core.reasons import Reason
from pywebmcp.core.registry import Registry
from pywebmcp.core.tools import Registration

REGISTRATION_GRACE = 2.0
"""How long an empty list, or a missing name, gets to fill. A page that is still starting gets longer."""

_LIST_TIMEOUT = 11.0  # `waitForToolsUntil` may hold a list for ten seconds
_FRAME_LIST_TIMEOUT = 2.0
_ROUNDS = 5
_SAMPLE_INTERVAL = 0.1
_SLOW_LIST = 0.5


def _without_hints(registration: Registration) -> Registration:
    """The first API could not mark a tool as consequential. Only a hint that asks for more care stays."""
    tool = replace(registration.tool, hints=replace(registration.tool.hints, read_only=False))
    return replace(registration, tool=tool, hints_kept=False)


class Discovery:
    def __init__(self, context: BrowserContext, tab: Tab) -> None:
        self.registry: Registry[Document] = Registry(debugging=context.settings.debugging)
        self._context = context
        self._condition = context.condition
        self._tab = tab
        self._dirty: set[Document] = set()
        self._registering: set[Document] = set()
        self._reads: dict[Document, tuple[asyncio.Task[None], float]] = {}
        tab.events.on(events.DocumentAdded, lambda event: self._add(*event))
        tab.events.on(events.DocumentRemoved, lambda event: self._remove(*event))
        tab.events.on(events.ToolsChanged, lambda event: self.invalidate(*event))
        for kind in (
            events.DocumentAdded,
            events.DocumentRemoved,
            events.ToolsChanged,
            events.NavigationFinished,
            TabLost,
        ):
            tab.events.on(kind, lambda event: context.tools_changed())
        tab.events.on(events.DialogChanged, lambda event: context.condition.notify())

    def _add(self, document: Document) -> None:
        self.registry.add(document, document.origin, top=document.top)
        self.invalidate(document)

    def _remove(self, document: Document) -> None:
        self.registry.remove(document)
        self._dirty.discard(document)
        self._registering.discard(document)
        if read := self._reads.pop(document, None):
            read[0].cancel()

    def invalidate(self, document: Document) -> None:
        # A service worker can bring a document in without a request that we could have stopped.
        if self._tab.documents.get(document.frame) is document and self._context.settings.policy.may_open(
            document.origin
        ):
            self._dirty.add(document)

    def invalidate_all(self) -> None:
        for document in self._tab.documents.values():
            self.invalidate(document)

    def replace_scripts(self, scripts: Sequence[str]) -> None:
        """The adapters' scripts have changed, and with them the tools."""
        if self._tab.gone not in (Reason.TAB_CLOSED, Reason.BROWSER_LOST):
            self._tab.replace_scripts(scripts)
            self.invalidate_all()

    @property
    def is_current(self) -> bool:
        return not (self._dirty or self._reads or self._registering)

    def is_stuck(self, document: Document) -> bool:
        """Whether the document has let a request for its list go unanswered for too long."""
        return document in self._reads and self._reads[document][1] <= time.monotonic()

    async def catch_up(self) -> None:
        """Let a navigation arrive, then bring the tool list up to date."""
        if self._tab.loading:
            await self._condition.until(
                lambda: not self._tab.loading or self._tab.dialog, self._context.load_timeout
            )
        if not self.is_current:
            await self.settle()

    async def refresh(self) -> None:
        """Bring the registry up to date, as far as documents answer. A dialog stops them all."""
        for _ in range(_ROUNDS):
            if self._tab.dialog:
                return
            for document in self._dirty - self._reads.keys():
                self._dirty.remove(document)
                deadline = time.monotonic() + (_LIST_TIMEOUT if document.top else _FRAME_LIST_TIMEOUT)
                self._reads[document] = asyncio.create_task(self._read(document)), deadline
            for document, read in list(self._reads.items()):
                await self._await_read(document, read)
            if not self._dirty - self._reads.keys():
                return

    async def _await_read(self, document: Document, read: tuple[asyncio.Task[None], float]) -> None:
        await self._condition.until(
            lambda: self._reads.get(document) is not read or self._tab.dialog, read[1] - time.monotonic()
        )

    async def _read(self, document: Document) -> None:
        try:
            listing = await document.list_tools()
            if listing.registrations and await self._tab.embedding.denial(document):
                listing = Listing([], registering=False)
            unhinted = listing.first_api if listing.first_api and not await falls_back(document) else ()
        except TargetClosed:
            self.registry.update(document, [])
            self._registering.discard(document)
        else:
            self.registry.update(
                document,
                [
                    _without_hints(each) if each.tool.name in unhinted else each
                    for each in listing.registrations
                ],
            )
            if listing.cut:
                self._context.add_notice(
                    f"A document has more than {MAX_TOOLS:,} tools. The rest cannot be listed or called."
                )
            (self._registering.add if listing.registering else self._registering.discard)(document)
        del self._reads[document]
        self._condition.notify()

    async def _refresh_until(self, done: Callable[[], object], deadline: float) -> None:
        await self.refresh()
        while (
            not (done() or self._tab.dialog or self._tab.gone) and (left := deadline - time.monotonic()) > 0
        ):
            await self._condition.until(
                lambda: self._dirty - self._reads.keys() or done() or self._tab.dialog or self._tab.gone, left
            )
            await self.refresh()

    async def settle(self) -> None:
        """Refresh, and wait for any page that has said that it is still registering."""
        await self._refresh_until(lambda: not self._registering, time.monotonic() + _LIST_TIMEOUT)

    async def await_any(self) -> None:
        """Give a page that has only just loaded its moment to register a first tool."""
        await self._await(lambda: self.registry.entries, self._tab.startup.loaded_at + REGISTRATION_GRACE)
        await self._await_rest()

    async def _await_rest(self) -> None:
        """A page that is starting registers its tools one by one. The slower it is, the longer its pauses."""
        startup, count, stable_at = self._tab.startup, 0, 0.0
        while self.registry.entries and startup.is_slow and not self._tab.dialog:
            busy, now = await startup.sample(), time.monotonic()
            if count != len(self.registry.entries):
                count, stable_at = len(self.registry.entries), now + (now - startup.loaded_at) / 3
            elif now >= stable_at and not busy:
                return
            await self._refresh_until(lambda: False, now + _SAMPLE_INTERVAL)

    async def await_name(self, name: str) -> None:
        await self.catch_up()
        if name not in self.registry.entries:
            await self._await(lambda: name in self.registry.entries, time.monotonic() + REGISTRATION_GRACE)
            await self.catch_up()

    async def _await(self, found: Callable[[], object], deadline: float) -> None:
        while not (found() or self._tab.dialog or self._tab.gone):
            if self._tab.top and self.is_stuck(self._tab.top):
                return
            await self._tab.startup.sample()
            starting = (
                self._tab.startup.worth_waiting
                and time.monotonic() < self._tab.startup.loaded_at + self._context.load_timeout
            )
            left = _SAMPLE_INTERVAL if starting else deadline - time.monotonic()
            if left <= 0:
                break
            due = time.monotonic() + min(left, _SAMPLE_INTERVAL)
            await self._refresh_until(found, due)
            if time.monotonic() > due + _SLOW_LIST:  # we took no samples while we waited for the list
                self._tab.startup.on_busy()
        if not found():
            self.invalidate_all()  # a context of the page's own may have no events
        await self.settle()
