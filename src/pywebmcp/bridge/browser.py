"""`Browser`: a browser and its tabs. It starts when it is first needed, and again after a crash."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from pywebmcp.bridge.adapter_watch import AdapterWatch
from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.context import Advice, BrowserContext
from pywebmcp.bridge.launcher import Launcher
from pywebmcp.bridge.page import Page, PageOptions
from pywebmcp.bridge.quota import Quota
from pywebmcp.bridge.settings import Settings
from pywebmcp.bridge.sign_in import sign_in_advice
from pywebmcp.browser.chromium.download_folder import DownloadFolder
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError, ConfigError, PageError
from pywebmcp.core.origins import BLANK, OPAQUE, origin_of
from pywebmcp.core.reasons import Reason
from pywebmcp.core.secrets import Secrets

if TYPE_CHECKING:
    from pywebmcp.adapters.loader import Adapter
    from pywebmcp.bridge.adapters.loaded import Adapters

_URL_TAIL = re.compile(r"(?<=\S)[?#]\S+$")
_KEPT_CLOSED_TABS = 20
_STOP_CALLS_TIMEOUT = 1.5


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
        *,
        advice: Advice | None = None,
        secrets: Secrets | None = None,
        quota: Quota | None = None,
        watch: AdapterWatch | None = None,
    ) -> None:
        self.context = BrowserContext(settings, confirm, advice or Advice(), secrets or Secrets())
        self.page_listeners: list[Callable[[Page], None]] = []
        """Each is called for each new tab, before any script runs in it."""
        self._parent = parent
        self._state = settings.storage_state.state if settings.storage_state else None
        self._quota = quota
        self._shared = parent is not None
        self._launcher: Launcher = (
            parent._launcher if parent else Launcher(settings, self._on_tab, self.context.add_notice)
        )
        self._watch: AdapterWatch = parent._watch if parent else watch or AdapterWatch(self.context)
        self._driver: Driver | None = None
        self._context_id: str | None = None
        self._download_folder = DownloadFolder(settings.downloads)
        self._joining = asyncio.Lock()
        self._closed = self._had_tabs = False
        self._opening = 0
        self._numbers = count(1)
        self._other_ids: dict[str, str] = {}
        """The ids that we gave the person's tabs, by the browser's own."""
        self._pages: list[Page] = []

    @property
    def _adapters(self) -> Adapters | None:
        return self._watch.adapters

    def add_adapter(self, adapter: Adapter | str) -> None:
        """Give the open tabs and later ones an adapter's tools, in every context of this browser.

        Text is a value of `--adapter`, whose edits are then followed. An `Adapter` need have no file, and
        replaces an earlier one of its name. Either wins over the adapters that were there before.
        Raises `ConfigError` if it is faulty or has a script that is not trusted.
        """
        self._watch.add(adapter, self.context)

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        try:
            await self.running()
        except BaseException:
            if self._state:  # the browser may have started, and then refused the state
                await self.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def settings(self) -> Settings:
        return self.context.settings

    @property
    def pages(self) -> list[Page]:
        """The open tabs, popups included, oldest first."""
        return [page for page in self._pages if not page.closed]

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
        """Return a `Browser` that shares this process, with its own temporary tabs, cookies and storage."""
        self._shared = True
        settings = replace(self.settings, log=os.fspath(log)) if log else self.settings
        return Browser(settings, confirm or self.context.confirm, self)

    async def cookies(self) -> list[dict[str, Any]]:
        """All cookies, in the form that `add_cookies` takes. They may be as good as a password."""
        return await (await self.running()).cookies(self._context_id)

    async def add_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        """Set cookies, each with a `name`, a `value`, and a `url` or a `domain`."""
        await (await self.running()).add_cookies(self._context_id, cookies)

    async def open(self, url: str) -> Page:
        """Open a URL in a new tab, and return when it has loaded."""
        url = self.context.permitted(url)
        if self._quota:
            self._quota.require_room(len(self.pages) + self._opening)
        self._opening += 1
        try:
            await self.free_profile()  # or its next window would bring back the tabs of its last
            page = await self._new_page()
        finally:
            self._opening -= 1
        try:
            if url != BLANK:
                await page.goto(url)
        except BaseException:  # a tab whose first page fails is not kept
            page.tab.close()
            self._pages.remove(page)
            raise
        return page

    async def _new_page(self) -> Page:
        tab = await (await self.running()).new_tab(self._context_id)
        return next(page for page in reversed(self._pages) if page.tab is tab)

    async def other_tabs(self) -> list[OtherTab]:
        """The person's own tabs in an attached browser. They stay untouched until `attach` takes one."""
        if self._parent or not self.settings.connect:
            return []
        tabs = await (await self.running()).other_tabs()
        tabs = [
            each
            for each in tabs
            if origin_of(each[1]) != OPAQUE and self.settings.policy.may_open(origin_of(each[1]))
        ]
        self._other_ids |= {target: self._new_id() for target, _, _ in tabs if target not in self._other_ids}
        # A page without a title goes by its URL.
        return [
            OtherTab(self._other_ids[target], origin_of(url) + urlsplit(url).path, _URL_TAIL.sub("", title))
            for target, url, title in tabs
        ]

    async def attach(self, id: str) -> Page:
        """Return the tab with this id, which may come from `other_tabs`. The tab is not reloaded."""
        if not any(page.id == id for page in self.pages) and id in [
            tab.id for tab in await self.other_tabs()
        ]:
            target = next(target for target, known in self._other_ids.items() if known == id)
            await (await self.running()).attach_tab(target)
        return self.page(id)

    async def free_profile(self) -> None:
        """With no tab left, end a lasting profile's browser for now, so that `webmcp login` can run."""
        async with self._joining:
            lasting = self.settings.profile and not (self.settings.connect or self._shared)
            if lasting and self._driver and self._driver.alive and self._had_tabs and not self.pages:
                self._driver = None
                await self._launcher.rest()

    async def close(self) -> None:
        """Cancel the running calls. Then end a launched browser, or disconnect from a connected one."""
        self._closed = True
        for call in [call for page in self._pages for call in page.calls.router.active.values()]:
            call.stop(Reason.CANCELLED)
        try:
            await self.context.condition.until(
                lambda: not any(page.busy for page in self._pages), _STOP_CALLS_TIMEOUT
            )
        finally:
            try:
                if not self._parent:
                    await self._launcher.close()
                async with self._joining:
                    if self._driver and self._context_id:
                        await self._driver.close_context(self._context_id)
            finally:
                if self._quota:
                    self._quota.release(self)

    def successor(self) -> Browser:
        """A browser like this one that goes on counting tabs, so that an old id never names a new tab."""
        context = self.context
        browser = Browser(
            self.settings,
            context.confirm,
            self._parent,
            advice=context.advice,
            quota=self._quota,
            watch=self._watch,
        )
        browser._numbers = self._numbers
        return browser

    def page(self, id: str) -> Page:
        """The tab with that id. One that closed lately is still found."""
        for page in reversed(self._pages):
            if page.id == id:
                return page
        open_tabs = ", ".join(page.id for page in self.pages) or "none"
        raise PageError(f"There is no tab {id!r}. Use one that is open: {open_tabs}.", Reason.NO_SUCH_TAB)

    def page_with_call(self, call_id: str) -> Page | None:
        return next((page for page in self._pages if page.calls.knows(call_id)), None)

    def take_notices(self) -> tuple[str, ...]:
        """Return the messages for the user about this browser. Each message is returned only once."""
        return self.context.take_notices()

    async def running(self) -> Driver:
        async with self._joining:
            if self._closed:
                raise BrowserError("This browser has been closed. Launch another.")
            if self._quota:
                self._quota.acquire(self)
            try:
                driver = await self._launcher.running()
            except BrowserError:
                if self._quota:
                    self._quota.release(self)
                raise
            if driver is not self._driver:
                if self._driver:
                    self.context.add_notice("The browser had gone and was started anew, without its tabs.")
                # A storage state must not replace the sign-ins of a browser that is somebody else's.
                apart = self._parent or (self._state and self.settings.connect)
                self._context_id = await driver.new_context(self._on_tab) if apart else None
                await self._restore_state(driver)
                driver.save_downloads(self._download_folder, self._context_id)
                self._driver, self._had_tabs = driver, False
            return driver

    async def _restore_state(self, driver: Driver) -> None:
        if not (state := self._state):
            return
        try:
            await driver.add_cookies(self._context_id, [cookie.for_browser() for cookie in state.cookies])
        except ConfigError as error:
            raise ConfigError(
                f"The browser refused a cookie of the storage state ({error.__cause__}). "
                "Check each cookie's name, value and domain, or write the file again with `webmcp login`."
            ) from None
        items: dict[str, dict[str, str]] = {}
        for each in state.origins:
            if each.localStorage and self.settings.policy.may_open(each.origin):
                items.setdefault(each.origin, {}).update(
                    (item.name, item.value) for item in each.localStorage
                )
            if each.indexedDB:
                self.context.add_notice(f"The storage state's IndexedDB for {each.origin} was not restored.")
        if items:
            await driver.update_local_storage(self._context_id, items)

    def _new_id(self) -> str:
        return f"t{next(self._numbers)}"

    def _how_to_sign_in(self, opened: str) -> str:
        window, context, displaced = not self.headless, bool(self._parent), self._launcher.displaced
        return sign_in_advice(self.settings, opened, window=window, context=context, displaced=displaced)

    def _on_tab(self, tab: Tab) -> None:
        self._had_tabs, adapters, driver = True, self._adapters, self._launcher.driver
        assert driver is not None
        for page in [page for page in self._pages if page.closed][:-_KEPT_CLOSED_TABS]:
            self._pages.remove(page)
        options = PageOptions(self.context, driver, self._watch, self._how_to_sign_in, self._new_page)
        page = Page(self._other_ids.get(tab.id) or self._new_id(), tab, options)
        if tab.attached:
            self._other_ids[tab.id] = page.id
        opener = next((each for each in reversed(self._pages) if each.tab.id == tab.opener), None)
        self._pages.append(page)
        for listener in self.page_listeners:
            listener(page)
        tab.start(page.calls.router, adapters.scripts if adapters else ())
        if opener:
            opener.adopt_popup(page)
        if opener and self._quota and len(self.pages) > self._quota.tabs:
            tab.close()
            self.context.add_notice(f"A popup was closed: the limit is {self._quota.tabs} tabs.")
