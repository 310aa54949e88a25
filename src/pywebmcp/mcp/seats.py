"""Sharing out browsers among HTTP callers: how many have one, and how many tabs each may open."""

from __future__ import annotations

from dataclasses import dataclass, field

from pywebmcp.bridge.browser import Browser, OtherTab
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError, PageError
from pywebmcp.core.outcome import Refusal


@dataclass(slots=True)
class Seats:
    callers: int
    tabs: int
    idle: float
    taken: set[Browser] = field(default_factory=set)

    def take(self, browser: Browser) -> None:
        if browser not in self.taken and len(self.taken) >= self.callers:
            raise Refusal(
                "too_many_callers",
                f"This server is at its limit of callers with a browser ({self.callers}).",
                f"Nothing ran. Try again later: a place frees when a caller is idle for {self.idle:g} s. "
                "Whoever runs the server can raise --max-callers.",
            )
        self.taken.add(browser)


class SeatedBrowser(Browser):
    """One caller's browser, or its context in `parent`. It takes a seat when it is first needed."""

    def __init__(self, settings: Settings, seats: Seats, parent: Browser | None, *, alone: bool) -> None:
        super().__init__(settings, None, parent)
        self._seats = seats
        self._alone = alone
        self._requested = 0
        """Tabs that were asked for and have not appeared yet."""

    @property
    def running_call(self) -> bool:
        """Whether a tool is at work. A call that waits for a person has no deadline, and is not."""
        return any(flight.timeout for tracker in self._pages for flight in tracker.flights.active.values())

    def replace(self, old: SeatedBrowser, notice: str) -> None:
        """Go on counting tabs, or an id that one agent still holds would name the tab of another."""
        self._numbers = old._numbers
        self._notify(notice)

    async def open(self, url: str) -> Page:
        url = self.permitted(url)
        if len(self.pages) + self._requested >= self._seats.tabs:
            raise Refusal(
                "too_many_tabs",
                f"This caller is at its limit of open tabs ({self._seats.tabs}).",
                "Close one with manage_tabs, or give open_page the id of a tab to reuse.",
            )
        self._requested += 1
        try:
            page = await super().open("about:blank")
        finally:
            self._requested -= 1
        return await self._load_first(page, url)

    async def other_tabs(self) -> list[OtherTab]:
        return await super().other_tabs() if self._alone else []

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            self._seats.taken.discard(self)

    def forbidden(self, origin: str) -> PageError:
        return PageError(
            f"{origin} is not among the origins that may be opened. Only whoever runs this server can "
            "add it, with --origin or `origins` in its configuration.",
            "origin_not_allowed",
        )

    async def running(self) -> Driver:
        if not self._closed:
            self._seats.take(self)
        try:
            return await super().running()
        except BrowserError:
            self._seats.taken.discard(self)
            raise

    def _on_tab(self, tab: Tab) -> None:
        super()._on_tab(tab)
        if tab.opener and len(self.pages) > self._seats.tabs:
            tab.close()
            self._notify(f"A popup was closed: the limit is {self._seats.tabs} tabs.")
