"""Keeping a tab's registry true. Documents say when they have changed; we list them when it matters."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from pywebmcp.bridge.condition import Condition
from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.document import Document, Listing, TargetClosed
from pywebmcp.browser.startup import Startup
from pywebmcp.browser.tab import Tab
from pywebmcp.core.limits import MAX_TOOLS
from pywebmcp.core.registry import Registry
from pywebmcp.core.tools import Json

REGISTRATION_GRACE = 2.0
"""How long an empty list, or a missing name, gets to fill. A page that is still starting gets longer."""

_TOP_TO_ANSWER = 11.0  # `waitForToolsUntil` may hold a list for ten seconds
_FRAME_TO_ANSWER = 2.0
_ROUNDS = 5
_TO_START = 30.0
_BETWEEN_SAMPLES = 0.1
_SLOW_LIST = 0.5


class Discovery:
    def __init__(
        self, tab: Tab, condition: Condition, settings: Settings, notify: Callable[[str], None]
    ) -> None:
        self.registry: Registry[Document] = Registry(debugging=settings.debugging)
        self._tab = tab
        self._condition = condition
        self._policy = settings.policy
        self._notify = notify
        self._dirty: set[Document] = set()
        self._registering: set[Document] = set()
        self._reads: dict[Document, tuple[asyncio.Task[None], float]] = {}
        self.startup = Startup(tab, min(settings.timeout, _TO_START))
        self._listening = False

    def _listen(self) -> None:
        """Hear the network events that the tab does not pass on. The tab must have started."""
        dispatch, self._listening = self._tab.session.on_event, True

        def on_event(method: str, event: Json) -> None:
            dispatch(method, event)
            self.startup.on_event(method, event)
            if method == "Network.requestWillBeSentExtraInfo":
                self._tab.navigations.on_sent(event)

        self._tab.session.on_event = on_event

    def add(self, document: Document) -> None:
        if not self._listening:
            self._listen()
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
        self.startup.loaded_at = time.monotonic()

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
        await self._condition.until(
            lambda: self._reads.get(document) is not read or self._tab.dialog, read[1] - time.monotonic()
        )

    async def _read(self, document: Document) -> None:
        try:
            listing = await document.list_tools()
            if listing.registrations and await self._tab.embedding.denial(document):
                listing = Listing([], registering=False)
        except TargetClosed:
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
        await self._refresh_until(lambda: not self._registering, time.monotonic() + _TOP_TO_ANSWER)

    async def await_any(self) -> None:
        """Give a page that has only just loaded its moment to register a first tool."""
        await self._await(lambda: self.registry.entries, self.startup.loaded_at + REGISTRATION_GRACE)
        await self._await_rest()

    async def _await_rest(self) -> None:
        """A page that is starting registers its tools one by one. The slower it is, the longer its pauses."""
        startup, count, stable_at = self.startup, 0, 0.0
        while self.registry.entries and startup.is_slow and not self._tab.dialog:
            busy, now = await startup.sample(), time.monotonic()
            if count != len(self.registry.entries):
                count, stable_at = len(self.registry.entries), now + (now - startup.loaded_at) / 3
            elif now >= stable_at and not busy:
                return
            await self._refresh_until(lambda: False, now + _BETWEEN_SAMPLES)

    async def await_name(self, name: str) -> None:
        await self._await(lambda: name in self.registry.entries, time.monotonic() + REGISTRATION_GRACE)

    async def _await(self, found: Callable[[], object], deadline: float) -> None:
        while not (found() or self._tab.dialog or self._tab.gone):
            await self.startup.sample()
            left = _BETWEEN_SAMPLES if self.startup.worth_waiting else deadline - time.monotonic()
            if left <= 0:
                break
            due = time.monotonic() + min(left, _BETWEEN_SAMPLES)
            await self._refresh_until(found, due)
            if time.monotonic() > due + _SLOW_LIST:  # we took no samples while we waited for the list
                self.startup.on_busy()
        if not found():
            self.invalidate_all()  # a context of the page's own may have no events
        await self.settle()
