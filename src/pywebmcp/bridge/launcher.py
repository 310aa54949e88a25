"""Keeping a browser running: started or attached when first needed, and again after it has gone."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from threading import Thread
from typing import Any

from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.chromium.executable import BrowserTooOld, find_browsers, has_display
from pywebmcp.browser.chromium.process import BrowserProcess
from pywebmcp.browser.chromium.profiles import claim_profile
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError

WAITING_FOR_APPROVAL = (
    'The browser is waiting for approval: the person must click "Allow" in its remote debugging prompt.'
)


class Launcher:
    """`on_tab` gets the tabs of the browser's own context, and `notify` what its user should be told."""

    def __init__(
        self, settings: Settings, on_tab: Callable[[Tab], None], notify: Callable[[str], None]
    ) -> None:
        self.driver: Driver | None = None
        self.executable: str | None = None
        """The program that was last launched."""
        self.displaced = False
        """Whether the lasting profile was in use, so that the last launch got a throwaway one."""
        self.awaiting_approval = False
        self._settings = settings
        self._on_tab = on_tab
        self._notify = notify
        self._starting = asyncio.Lock()
        self._closed = False

    async def running(self) -> Driver:
        async with self._starting:
            if self._closed:
                raise BrowserError("This browser has been closed. Launch another.")
            if self.driver and not self.driver.alive:
                await self._stop()
            return self.driver or await self._start()

    async def rest(self) -> None:
        """End the browser until it is next needed."""
        async with self._starting:
            await self._stop()

    async def close(self) -> None:
        self._closed = True
        await self.rest()

    async def _start(self) -> Driver:
        if endpoint := self._settings.connect:
            from pywebmcp.browser.grid import GridDriver, GridSession, is_grid

            settings, headers = self._settings, self._settings.headers
            if await is_grid(endpoint, headers):
                session = GridSession(endpoint, headers, headless=settings.headless, native=settings.native)
                driver = await self._drive(GridDriver.start, partial(GridDriver, session=session))
                driver.downloads.listen(paths=False)
                return driver
            try:
                driver = await self._drive(lambda new: new.attach(endpoint, headers, self._on_waiting))
            finally:
                self.awaiting_approval = False
            driver.downloads.listen(paths=True)
            return driver
        *preferred, last = find_browsers(self._settings.browser)
        for executable in preferred:
            with suppress(BrowserTooOld):
                return await self._launch(executable)
        return await self._launch(last)

    def _on_waiting(self) -> None:
        self.awaiting_approval = True
        logging.getLogger("pywebmcp").warning(WAITING_FOR_APPROVAL)

    async def _launch(self, executable: str) -> Driver:
        process = await self._spawn(executable)
        # The validator loads while this process would only wait for the browser.
        Thread(target=import_module, args=["jsonschema_rs"]).start()
        return await self._drive(lambda driver: driver.adopt(process))

    async def _spawn(self, executable: str) -> BrowserProcess:
        settings = self._settings
        if not (settings.headless or has_display()):
            raise BrowserError(
                "A window was asked for, but there is no display. Set DISPLAY, or use --headless."
            )
        self.executable, profile = executable, await claim_profile(settings.profile, executable)
        self.displaced = profile.throwaway and settings.profile is not None
        if profile.notice:
            self._notify(profile.notice)
        return BrowserProcess(executable, profile, headless=settings.headless, native=settings.native)

    async def _drive(
        self, begin: Callable[[Any], Awaitable[None]], kind: Callable[..., Driver] = Driver
    ) -> Driver:
        policy = self._settings.policy
        driver = self.driver = kind(self._on_tab, None if policy.origins is None else policy.may_open)
        try:
            await begin(driver)
        except BaseException:
            await self._stop()
            raise
        return driver

    async def _stop(self) -> None:
        driver, self.driver = self.driver, None
        if driver:
            await driver.close()
