"""The current tab of one agent: the one that is meant when it names none."""

from __future__ import annotations

from collections.abc import Awaitable, Hashable
from weakref import WeakKeyDictionary, WeakSet

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.errand import settled
from pywebmcp.bridge.page import Page
from pywebmcp.core.errors import PageError
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.reasons import Reason

_KEPT_RIVALS = 4


class Cursor:
    """The `how_to` texts are advice in the face's words. `beside` is a cursor in the same browser.

    Agents that cannot be told apart share a cursor. If one opens a page before the last page was used, the
    last page may be another agent's. It is kept as a rival, and an action that fits both must name its tab.
    """

    def __init__(
        self, browser: Browser, how_to_open: str, how_to_name: str, beside: Cursor | None = None
    ) -> None:
        self.browser = browser
        self.current: Page | None = None
        self.announced: set[str] = set()
        """The ids of the tabs that the agent has heard of."""
        self.crowded = False
        """Whether several agents seem to share this cursor. Each of its other tabs is then a rival."""
        self._how_to_open, self._how_to_name = how_to_open, how_to_name
        self._all: WeakSet[Cursor] = beside._all if beside else WeakSet()
        self._all.add(self)
        self._own: WeakSet[Page] = WeakSet()
        self._unused: WeakKeyDictionary[Page, Hashable] = WeakKeyDictionary()
        """Who opened each page that no request has used yet."""
        self._rivals: list[Page] = []
        self._notices: list[str] = []
        self._opening: set[Page] = set()
        self._new_tabs = 0

    def another(self) -> Cursor:
        """A cursor for another agent in the same browser."""
        return Cursor(self.browser, self._how_to_open, self._how_to_name, self)

    @property
    def _others(self) -> list[Cursor]:
        return [cursor for cursor in self._all if cursor is not self]

    def owns(self, page: Page) -> bool:
        """Whether this agent opened or selected the tab, or the tab whose popup it is."""
        return any(each.leads_to(page) for each in self._own)

    @property
    def pages(self) -> list[Page]:
        """The open tabs, without those of other agents. A tab that is still being opened may be theirs."""
        others = self._others
        opening = any(other._new_tabs for other in others)
        return [
            page
            for page in self.browser.pages
            if self.owns(page) or not (opening or any(other.owns(page) for other in others))
        ]

    @property
    def rivals(self) -> list[Page]:
        pages = filter(self.owns, self.browser.pages) if self.crowded else self._rivals
        return [page for page in pages if not page.closed and page is not self.current]

    def page(self, tab: str | None) -> Page:
        if tab is not None:
            return self.browser.page(tab)
        if self.current is None:
            raise Refusal(Reason.NO_PAGE, "No page is open.", self._how_to_open)
        self._unused.pop(self.current, None)
        return self.current

    def certain_page(self, tab: str | None, tool: str | None = None) -> Page:
        """The page for a call of `tool`, or with no tool for any other use."""
        if tab is None and (page := self.current):
            fitting = [
                rival
                for rival in self.rivals
                if self.crowded
                or (
                    any(each.name == tool for each in rival.known_tools)
                    if tool
                    else origin_of(rival.url) == origin_of(page.url)
                )
            ]
            if fitting:
                raise self.tab_needed([*fitting, page])
        return self.page(tab)

    def tab_needed(self, pages: list[Page]) -> Refusal:
        tabs = ", ".join(page.id for page in pages)
        cause = f"This request names no tab, and another agent may be using one of these: {tabs}."
        return Refusal(Reason.TAB_NEEDED, cause, f"Nothing ran. {self._how_to_name}")

    def select(self, page: Page) -> None:
        self._rivals.clear()
        self._unused.clear()
        self._move_to(page)

    def _move_to(self, page: Page) -> None:
        self.current = page
        self._own.add(page)

    def give(self, page: Page, other: Cursor) -> None:
        """Hand a tab to the agent that turns out to have opened it."""
        other.select(page)
        self._own.discard(page)
        self._rivals = [rival for rival in self.rivals if rival is not page]
        if self.current is page:
            self.current = self._rivals.pop() if self._rivals else None

    async def open(self, url: str, tab: str | None = None, by: Hashable = None) -> Page:
        """Open a URL in the current tab, in the one named, or in a `new` one, which becomes current.

        `by` identifies who asks, where that is certain.
        """
        page = self.current if tab is None else None if tab == "new" else await self.browser.attach(tab)
        # Leaving a page would cut off its calls, another opening, the person or another agent, so that
        # takes the tab's id.
        taken = (
            page
            and tab is None
            and (
                page.busy
                or page.tab.attached
                or page in self._opening
                or any(other.current is page for other in self._others)
                or self.crowded
                or (self._may_be_anothers(page, by) and page.url != url)
            )
        )
        if page is None or page.closed or taken:
            page = await self._open_tab(url)
        else:
            self._opening.add(page)
            try:
                await page.goto(url)
            finally:
                self._opening.discard(page)
        last = self.current
        self._move_to(page)
        if last and last is not page and tab is None and self._may_be_anothers(last, by):
            self._rivals = [*(rival for rival in self._rivals if not rival.closed), last]
        if tab is None:
            self._unused[page] = by
        if len(self._rivals) > _KEPT_RIVALS and not (self.crowded or self._rivals[0].busy):
            await self._rivals.pop(0).close()  # or one agent's list of URLs would leave a tab for each
        return page

    def _may_be_anothers(self, page: Page, by: Hashable) -> bool:
        unsure = page in self._unused and (by is None or self._unused[page] != by)
        return unsure and not page.tab.attached and page.url != BLANK

    async def _open_tab(self, url: str) -> Page:
        self._new_tabs += 1
        try:
            return await self.browser.open(url)
        except PageError:
            # No tab is left whose closing would free it, and none is on its way.
            if sum(cursor._new_tabs for cursor in self._all) == 1:
                await self.browser.free_profile()
            raise
        finally:
            self._new_tabs -= 1

    async def close(self, tab: str | None) -> Page:
        """Close a tab of ours, or let go of one of the person's. The last one frees the profile."""
        if any(other.id == tab for other in await self.browser.other_tabs()):
            raise Refusal(Reason.PERSONS_TAB, "That tab is the person's.", "Only they can close it.")
        await (page := self.certain_page(tab)).close()
        await self.browser.free_profile()
        return page

    async def follow(self, page: Page, work: Awaitable[Outcome]) -> tuple[Page, Outcome]:
        """A call's outcome, and the tab that it describes. One that the call opened becomes current."""
        outcome = await settled(work)
        if outcome.new_tab:
            self._move_to(page := self.browser.page(outcome.new_tab))
        return page, outcome

    def leave_closed(self) -> str | None:
        """If the current tab has closed, move to the agent's newest one and say so."""
        if not (self.current and self.current.closed and (pages := self.pages)):
            return None
        if not (pages := [page for page in pages if page not in self._rivals]):
            return None
        self._move_to(pages[-1])
        return f"The current tab has closed. Tab {pages[-1].id} is now current."

    def take_new(self) -> list[Page]:
        """The tabs that the agent has not heard of. Each is given once."""
        new = [page for page in self.pages if page.id not in self.announced]
        self.announced.update(page.id for page in new)
        return new

    def take_notices(self) -> list[str]:
        """The browser's notices, which every agent gets once."""
        for notice in self.browser.take_notices():
            for cursor in self._all:
                if notice not in cursor._notices:
                    cursor._notices.append(notice)
        notices, self._notices = self._notices, []
        return notices
