"""Keeping a tab's registry true. Documents say when they have changed; we list them when it matters."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from pywebmcp.bridge.pulse import Pulse
from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.document import Document, DocumentGone, Listing
from pywebmcp.browser.tab import Tab
from pywebmcp.core.limits import MAX_TOOLS
from pywebmcp.core.registry import Registry

REGISTRATION_GRACE = 2.0
"""How long an empty list, or a missing name, gets to fill."""

_TOP_TO_ANSWER = 11.0  # `waitForToolsUntil` may hold a list for ten seconds
_FRAME_TO_ANSWER = 2.0
_ROUNDS = 5


class Discovery:
    def __init__(self, tab: Tab, pulse: Pulse, settings: Settings, notify: Callable[[str], None]) -> None:
        self.registry: Registry[Document] = Registry(debugging=settings.debugging)
        self._tab = tab
        self._pulse = pulse
        self._policy = settings.policy
        self._notify = notify
        self._dirty: set[Document] = set()
        self._registering: set[Document] = set()
        self._reads: dict[Document, tuple[asyncio.Task[None], float]] = {}
        self._loaded_at = time.monotonic()

    def add(self, document: Document) -> None:
        self.registry.add(document, document.origin, top=document.top)
        self.invalidate(document)

    def remove(self, document: Document) -> None:
        self.registry.remove(document)
        self._dirty.discard(document)
        self._registering.discard(document)
        if read := self._reads.pop(document, None):
            read[0].cancel()

    def invalidate(self, document: Document) -> None:
        # A service worker can bring a document in without a request that we could have stopped.
        if self._tab.documents.get(document.frame) is document and self._policy.may_open(document.origin):
            self._dirty.add(document)

    def invalidate_all(self) -> None:
        for document in self._tab.documents.values():
            self.invalidate(document)

    def on_loaded(self) -> None:
        self._loaded_at = time.monotonic()

    @property
    def is_current(self) -> bool:
        return not (self._dirty or self._reads or self._registering)

    def is_stuck(self, document: Document) -> bool:
        """Whether the document has let a request for its list go unanswered for too long."""
        return document in self._reads and self._reads[document][1] <= time.monotonic()

    async def refresh(self) -> None:
        """Bring the registry up to date, as far as documents answer. A dialog stops them all."""
        for _ in range(_ROUNDS):
            if self._tab.dialog:
                return
            for document in self._dirty - self._reads.keys():
                self._dirty.remove(document)
                deadline = time.monotonic() + (_TOP_TO_ANSWER if document.top else _FRAME_TO_ANSWER)
                self._reads[document] = asyncio.create_task(self._read(document)), deadline
            for document, read in list(self._reads.items()):
                await self._await_read(document, read)
            if not self._dirty - self._reads.keys():
                return

    async def _await_read(self, document: Document, read: tuple[asyncio.Task[None], float]) -> None:
        await self._pulse.until(
            lambda: self._reads.get(document) is not read or self._tab.dialog, read[1] - time.monotonic()
        )

    async def _read(self, document: Document) -> None:
        try:
            listing = await document.list_tools()
            if listing.registrations and await self._tab.embedding.denial(document):
                listing = Listing([], registering=False)
        except DocumentGone:
            self.registry.update(document, [])
            self._registering.discard(document)
        else:
            self.registry.update(document, listing.registrations)
            if listing.cut:
                self._notify(
                    f"A document has more than {MAX_TOOLS:,} tools. The rest cannot be listed or called."
                )
            (self._registering.add if listing.registering else self._registering.discard)(document)
        del self._reads[document]
        self._pulse.beat()

    async def _refresh_until(self, done: Callable[[], object], deadline: float) -> None:
        await self.refresh()
        while (
            not (done() or self._tab.dialog or self._tab.gone) and (left := deadline - time.monotonic()) > 0
        ):
            await self._pulse.until(
                lambda: self._dirty - self._reads.keys() or done() or self._tab.dialog or self._tab.gone, left
            )
            await self.refresh()

    async def settle(self) -> None:
        """Refresh, and wait for any page that has said that it is still registering."""
        await self._refresh_until(lambda: not self._registering, time.monotonic() + _TOP_TO_ANSWER)

    async def await_any(self) -> None:
        """Give a page that has only just loaded its moment to register a first tool."""
        await self._await(lambda: self.registry.entries, self._loaded_at + REGISTRATION_GRACE)

    async def await_name(self, name: str) -> None:
        await self._await(lambda: name in self.registry.entries, time.monotonic() + REGISTRATION_GRACE)

    async def _await(self, found: Callable[[], object], deadline: float) -> None:
        await self._refresh_until(found, deadline)
        if not found():
            self.invalidate_all()  # a context of the page's own may have no events
        await self.settle()
