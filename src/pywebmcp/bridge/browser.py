"""A browser and its tabs. It starts when it is first needed, and again after a crash."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from pywebmcp.bridge.approval import Approvals, Confirm
from pywebmcp.bridge.call_log import CallLog
from pywebmcp.bridge.condition import Condition
from pywebmcp.bridge.launcher import Launcher
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.settings import Settings
from pywebmcp.bridge.sign_in import sign_in_advice
from pywebmcp.bridge.tracker import Tracker
from pywebmcp.browser.cdp.downloads import News
from pywebmcp.browser.chromium.download_folder import DownloadFolder
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.config.adapter_specs import user_folder
from pywebmcp.core.errors import BrowserError, PageError
from pywebmcp.core.origins import BLANK, OPAQUE, origin_of, web_url
from pywebmcp.core.secrets import MASK, Secrets, is_masked_url

if TYPE_CHECKING:
    from pywebmcp.bridge.calls.adapter import Adapters

_URL_TAIL = re.compile(r"(?<=\S)[?#]\S+$")
_KEPT_CLOSED_TABS = 20
_FOR_CALLS_TO_STOP = 1.5


@dataclass(frozen=True, slots=True)
class OtherTab:
    id: str
    url: str
    """Without credentials, query and fragment, which may hold secrets."""
    title: str


class Browser:
    """Made by `launch` or `connect`. Await it, or use it in `async with`.

    Users may rely on the members that `pywebmcp.Browser` has too. The rest serve this package.
    """

    def __init__(
        self,
        settings: Settings,
        confirm: Confirm | None = None,
        parent: Browser | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        self.settings = settings
        self.secrets = secrets or Secrets()
        self.log = CallLog(settings.log, self.secrets) if settings.log else None
        self.approvals = Approvals(settings, confirm, self.log)
        self.on_tools_changed: Callable[[], None] = lambda: None
        """Called whenever the tools of some tab may have changed."""
        self.on_tab: Callable[[Tracker], None] = lambda tracker: None
        """Called for each new tab, before any script runs in it."""
        self._confirm = confirm
        self._parent = parent
        self._shared = parent is not None
        self._had_tabs = False
        self._launcher: Launcher = (
            parent._launcher if parent else Launcher(settings, self._on_tab, self._notify)
        )
        self._driver: Driver | None = None
        self._context: str | None = None
        self._download_folder = DownloadFolder(settings.downloads)
        self._joining = asyncio.Lock()
        self._closed = False
        self._condition = Condition()
        self._numbers = count(1)
        self._ids: dict[str, str] = {}
        self._pages: dict[Tracker, Page] = {}
        self._notices: list[str] = []
        self._adapters: Adapters | None = parent._adapters if parent else self._load_adapters()

    def _load_adapters(self) -> Adapters | None:
        if not (self.settings.adapter or (self.settings.personal and any(user_folder().glob("[!.]*")))):
            return None
        from pywebmcp.bridge.calls.adapter import Adapters

        return Adapters(self.settings.adapter, self._notify, self.settings.personal)

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await self.running()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def pages(self) -> list[Page]:
        """The open tabs, popups included, oldest first."""
        return [page for page in self._pages.values() if not page.closed]

    @property
    def version(self) -> str:
        """Such as `Chrome/156.0.8078.159`."""
        return self._driver.product if self._driver else ""

    @property
    def headless(self) -> bool:
        return self._driver.headless if self._driver else self.settings.headless

    @property
    def executable(self) -> str | None:
        """The program that was last launched."""
        return self._launcher.executable

    @property
    def awaiting_approval(self) -> bool:
        """Whether the browser that we are attaching to is asking its person for consent."""
        return self._launcher.awaiting_approval

    def new_context(self, confirm: Confirm | None = None, *, log: os.PathLike[str] | None = None) -> Browser:
        """A `Browser` in the same process, with its own tabs, cookies and storage until it closes."""
        self._shared = True
        settings = replace(self.settings, log=os.fspath(log)) if log else self.settings
        return Browser(settings, confirm or self._confirm, self)

    async def cookies(self) -> list[dict[str, Any]]:
        """All cookies, in the form that `add_cookies` takes. They may be as good as a password."""
        return await (await self.running()).cookies(self._context)

    async def add_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        """Set cookies, each with a `name`, a `value`, and a `url` or a `domain`."""
        await (await self.running()).add_cookies(self._context, cookies)

    async def open(self, url: str) -> Page:
        """Open a URL in a new tab, and return when it has loaded."""
        url = self.permitted(url)
        await self.free_profile()  # or its next window would bring back the tabs of its last
        driver = await self.running()
        tracker = self.tracker_of((await driver.new_tab(self._context)).id)
        assert tracker is not None
        return await self._load_first(self._pages[tracker], url)

    async def _load_first(self, page: Page, url: str) -> Page:
        """A tab whose first page fails is not kept."""
        try:
            if url != BLANK:
                await page.goto(url)
        except BaseException:
            page.tracker.tab.close()
            self._pages.pop(page.tracker, None)
            raise
        return page

    async def other_tabs(self) -> list[OtherTab]:
        """The person's own tabs in an attached browser. They stay untouched until `attach` takes one."""
        if self._parent or not self.settings.connect:
            return []
        tabs = await (await self.running()).other_tabs()
        return [
            # A page without a title goes by its URL.
            OtherTab(self._id_for(target), origin_of(url) + urlsplit(url).path, _URL_TAIL.sub("", title))
            for target, url, title in tabs
            if origin_of(url) != OPAQUE and self.settings.policy.may_open(origin_of(url))
        ]

    async def attach(self, id: str) -> Page:
        """The tab with that id, one of `other_tabs` included. It is not reloaded."""
        if not any(page.id == id for page in self.pages) and id in [
            tab.id for tab in await self.other_tabs()
        ]:
            target = next(target for target, known in self._ids.items() if known == id)
            await (await self.running()).borrow(target)
        return self.page(id)

    async def free_profile(self) -> None:
        """With no tab left, end a lasting profile's browser for now, so that `webmcp login` can run."""
        async with self._joining:
            lasting = self.settings.profile and not (self.settings.connect or self._shared)
            if lasting and self._driver and self._driver.alive and self._had_tabs and not self.pages:
                self._driver = None
                await self._launcher.rest()

    def hand_over(self, tab: Tab) -> None:
        """Bring a tab at a sign-in wall to the front, if there is a window."""
        if self._driver and not self.headless:
            self._driver.hand_over(tab)

    def how_to_sign_in(self, opened: str) -> str:
        window, context, displaced = not self.headless, bool(self._parent), self._launcher.displaced
        return sign_in_advice(self.settings, opened, window=window, context=context, displaced=displaced)

    def _id_for(self, target: str) -> str:
        if target not in self._ids:
            self._ids[target] = f"t{next(self._numbers)}"
        return self._ids[target]

    async def close(self) -> None:
        """Cancel what is still running, then end a launched browser or let go of an attached one."""
        self._closed = True
        for tracker in self._pages:
            for flight in list(tracker.flights.active.values()):
                tracker.flights.stop(flight, "cancelled")
        try:
            await self._condition.until(
                lambda: not any(each.flights.active for each in self._pages), _FOR_CALLS_TO_STOP
            )
        finally:
            if not self._parent:
                await self._launcher.close()
            async with self._joining:
                if self._driver and self._context:
                    await self._driver.close_context(self._context)

    def page(self, id: str) -> Page:
        """The tab with that id. One that closed lately is still found."""
        for page in reversed(self._pages.values()):
            if page.id == id:
                return page
        open_tabs = ", ".join(page.id for page in self.pages) or "none"
        raise PageError(f"There is no tab {id!r}. Use one that is open: {open_tabs}.", "no_such_tab")

    def page_with_call(self, call_id: str) -> Page | None:
        return next((page for page in self._pages.values() if page.can_resume(call_id)), None)

    def take_notices(self) -> tuple[str, ...]:
        """What the user should be told about this browser. Each notice is given once."""
        notices, self._notices = tuple(self._notices), []
        return notices

    async def take_downloads(self, tab: Tab) -> News:
        return await self._driver.downloads.take(tab.id) if self._driver else News()

    def permitted(self, url: str) -> str:
        url = web_url(url)
        if is_masked_url(url):
            advice = "Click the link that leads there, or leave that parameter out."
            raise PageError(f"The URL holds {MASK} in place of a secret. {advice}", "invalid_input")
        if url != BLANK and not self.settings.policy.may_open(origin_of(url)):
            raise self.forbidden(origin_of(url))
        return url

    def forbidden(self, origin: str) -> PageError:
        return PageError(
            f"{origin} is not among the origins that may be opened. Only the person can add it, to "
            f"`origins` in {self.settings.config}.",
            "origin_not_allowed",
        )

    def tracker_of(self, tab_id: str | None) -> Tracker | None:
        return (
            next((each for each in reversed(self._pages) if each.tab.id == tab_id), None) if tab_id else None
        )

    def page_of(self, tracker: Tracker) -> Page:
        return self._pages[tracker]

    async def running(self) -> Driver:
        async with self._joining:
            if self._closed:
                raise BrowserError("This browser has been closed. Launch another.")
            driver = await self._launcher.running()
            if driver is not self._driver:
                if self._driver:
                    self._notify("The browser had gone and was started anew, without its tabs.")
                self._context = await driver.new_context(self._on_tab) if self._parent else None
                driver.save_downloads(self._download_folder, self._context)
                self._driver, self._had_tabs = driver, False
            return driver

    def _notify(self, notice: str) -> None:
        if notice not in self._notices:
            self._notices.append(notice)

    def _on_tab(self, tab: Tab) -> None:
        self._had_tabs = True
        for tracker in [each for each, page in self._pages.items() if page.closed][:-_KEPT_CLOSED_TABS]:
            if not tracker.tab.borrowed:
                del self._ids[tracker.tab.id]
            del self._pages[tracker]
        tracker = Tracker(
            tab, self._condition, self.settings, self.secrets, lambda: self.on_tools_changed(), self._notify
        )
        self._pages[tracker] = Page(self, self._id_for(tab.id), tracker)
        if self._adapters:
            tab.scripts, tracker.flights.adapters = self._adapters.scripts, self._adapters
        self.on_tab(tracker)
        tab.start(tracker, tracker.flights)
        if opener := self.tracker_of(tab.opener):
            opener.adopt_popup(tracker)
