"""Opening and leaving a check's pages, with its guards in place."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.instrumentation import SocketGuard, dismiss_dialogs, frames_of, guard, guard_sockets
from pywebmcp.bridge.page import Page
from pywebmcp.checks.traffic import Traffic
from pywebmcp.core.errors import PageError
from pywebmcp.core.origins import BLANK

AT_ONCE = 4

_FOR_LAST_REQUESTS = 0.2

Fence = Callable[[str], bool]


class Visits:
    """`for_probes` says that `start_probing` may follow, so all that a page sends must be watched."""

    def __init__(self, browser: Browser, traffic: Traffic, settle: float, *, for_probes: bool) -> None:
        self.browser = browser
        self._traffic = traffic
        self._settle = settle
        self._for_probes = for_probes
        self._sockets = SocketGuard(traffic) if for_probes and not traffic.allows_sockets else None

    async def open(self, url: str, fence: Fence | None = None) -> Page | None:
        """With a `fence`, the tab goes only where that permits. None if it tried to go elsewhere."""
        page = await self.browser.open(BLANK)
        top = frames_of(page)[0]
        # Each time, since a browser that has crashed is started anew.
        if fence or self._for_probes:
            await guard(self.browser, self._traffic, documents_only=not self._for_probes)
        if self._sockets:
            await guard_sockets(page, self._sockets)
        if fence:
            self._traffic.fences[top] = fence
        try:
            await page.goto(url)
            await dismiss_dialogs(page)
            await asyncio.sleep(self._settle)
            diagnosis = (await page.tools()).diagnosis if (page.http_status or 200) < 400 else None
            if (page.http_status or 200) >= 400 and not page.known_tools:
                raise PageError(
                    f"{page.url} answered with HTTP {page.http_status}. Check the URL and rights."
                )
            if diagnosis and diagnosis.code == "sign_in_required" and not fence:
                raise PageError(str(diagnosis), diagnosis.code)
        except PageError:
            await page.close()
            if top in self._traffic.strayed:
                return None
            raise
        return page

    async def start_probing(self) -> None:
        self._traffic.probing = True
        if self._sockets:
            await self._sockets.hold()

    async def leave(self) -> None:
        """A page may write as it unloads, so it unloads while the guards still stand."""
        if not self.browser.settings.connect:
            await asyncio.gather(*(page.close() for page in self.browser.pages))
        if self._traffic.probing:
            await asyncio.sleep(_FOR_LAST_REQUESTS)
