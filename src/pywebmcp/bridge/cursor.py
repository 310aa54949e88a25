"""The current tab of one agent: the one that is meant when it names none."""

from __future__ import annotations

from collections.abc import Awaitable

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.errand import settled
from pywebmcp.bridge.page import Page
from pywebmcp.core.errors import PageError
from pywebmcp.core.outcome import Outcome, Refusal


class Cursor:
    """`how_to_open` is the advice for an agent that has no page yet, in its face's words."""

    def __init__(self, browser: Browser, how_to_open: str) -> None:
        self.browser = browser
        self.current: Page | None = None
        self.announced: set[str] = set()
        """The ids of the tabs that the agent has heard of."""
        self._how_to_open = how_to_open
        self._opening: set[Page] = set()
        self._new_tabs = 0

    def page(self, tab: str | None) -> Page:
        if tab is not None:
            return self.browser.page(tab)
        if self.current is None:
            raise Refusal("no_page", "No page is open.", self._how_to_open)
        return self.current

    async def open(self, url: str, tab: str | None = None) -> Page:
        """Open a URL in the current tab, in the one named, or in a `new` one, which becomes current."""
        page = self.current if tab is None else None if tab == "new" else await self.browser.attach(tab)
        # Leaving a page would cut off its calls, another opening or the person, so that takes the tab's id.
        taken = page and tab is None and (page.busy or page.borrowed or page in self._opening)
        if page is None or page.closed or taken:
            page = await self._open_tab(url)
        else:
            self._opening.add(page)
            try:
                await page.goto(url)
            finally:
                self._opening.discard(page)
        self.current = page
        return page

    async def _open_tab(self, url: str) -> Page:
        self._new_tabs += 1
        try:
            return await self.browser.open(url)
        except PageError:
            if self._new_tabs == 1:  # no tab is left whose closing would free it, and none is on its way
                await self.browser.free_profile()
            raise
        finally:
            self._new_tabs -= 1

    async def close(self, tab: str | None) -> Page:
        """Close a tab of ours, or let go of one of the person's. The last one frees the profile."""
        if any(other.id == tab for other in await self.browser.other_tabs()):
            raise Refusal("persons_tab", "That tab is the person's.", "Only they can close it.")
        await (page := self.page(tab)).close()
        await self.browser.free_profile()
        return page

    async def follow(self, page: Page, work: Awaitable[Outcome]) -> tuple[Page, Outcome]:
        """A call's outcome, and the tab that it describes. One that the call opened becomes current."""
        outcome = await settled(work)
        if outcome.new_tab:
            page = self.current = self.browser.page(outcome.new_tab)
        return page, outcome

    def leave_closed(self) -> str | None:
        """If the current tab has closed, move to the newest one and say so."""
        if not (self.current and self.current.closed and (pages := self.browser.pages)):
            return None
        self.current = pages[-1]
        return f"The current tab has closed. Tab {self.current.id} is now current."

    def take_new(self) -> list[Page]:
        """The tabs that the agent has not heard of. Each is given once."""
        new = [page for page in self.browser.pages if page.id not in self.announced]
        self.announced.update(page.id for page in new)
        return new
