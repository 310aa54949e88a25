"""Borrowing a browser from a Selenium Grid: starting its session, keeping it alive and giving it back."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from urllib.error import HTTPError
from urllib.parse import quote

from pywebmcp.browser.cdp.connection import ProtocolError
from pywebmcp.browser.cdp.remote import FAILURES, MAX_REPLY, TO_ANSWER, Remote
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Json

_TO_START = 60
_IN_QUEUE = 900
_PING_EVERY = 4  # a node can be set to drop a session after as little as 10 quiet seconds
_MISSED_PINGS = 3


async def is_grid(endpoint: str, headers: Mapping[str, str]) -> bool:
    if not endpoint.startswith(("http://", "https://")):
        return False
    try:
        return "nodes" in (await asyncio.to_thread(Remote(endpoint, headers).ask, "GET", "/status"))["value"]
    except HTTPError as error:
        with error:
            return 'realm="selenium-server"' in error.headers.get("WWW-Authenticate", "")
    except FAILURES:
        return False


def _cause(error: Exception) -> str:
    if isinstance(error, HTTPError):
        if error.code in (401, 403):
            return f"HTTP {error.code}. Check the user and password in its URL, or --header"
        with suppress(*FAILURES):
            return shorten(json.loads(error.read(MAX_REPLY))["value"]["message"].splitlines()[0], 300)
    return str(error)


class GridSession:
    """One thread sees the session through, so it is released even if it arrives after we gave up on it."""

    def __init__(self, endpoint: str, headers: Mapping[str, str], *, headless: bool, native: bool) -> None:
        self._hub = Remote(endpoint, headers)
        self.headers = self._hub.headers
        self._flags = [f"--{'enable' if native else 'disable'}-blink-features=WebMCP"]
        self._flags += ["--headless", "--disable-gpu", "--window-size=1280,900"] if headless else []
        self._started: Future[str] = Future()
        self._ended: Future[None] = Future()
        self._unwanted = threading.Event()

    async def start(self, on_lost: Callable[[], None]) -> str:
        """The URL of the browser's DevTools socket. `on_lost` is called once the session is over."""
        for future in (self._started, self._ended):
            future.set_running_or_notify_cancel()  # so that giving up on one does not cancel it
        asyncio.wrap_future(self._ended).add_done_callback(lambda ended: on_lost())
        threading.Thread(target=self._run, name="grid session", daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._started), _TO_START)
        except TimeoutError:
            raise self._no_browser(f"none came free in {_TO_START} s") from None

    def give_up(self) -> None:
        self._unwanted.set()

    async def release(self) -> None:
        self.give_up()
        await asyncio.wait([asyncio.wrap_future(self._ended)], timeout=TO_ANSWER)

    def _no_browser(self, cause: str) -> BrowserError:
        return BrowserError(
            f"The Selenium Grid at {self._hub.host} gave no browser: {cause}. It needs a node with "
            "a free Chrome slot and DevTools (se:cdp) enabled. Check its /status, then try again."
        )

    def _run(self) -> None:
        wanted = {
            "browserName": "chrome",
            "unhandledPromptBehavior": "ignore",  # dialogs are the agent's to answer
            "goog:chromeOptions": {"args": self._flags},
        }
        path = None
        try:
            answer = self._hub.ask("POST", "/session", {"capabilities": {"alwaysMatch": wanted}}, _IN_QUEUE)
            session = answer["value"]
            path = f"/session/{quote(session['sessionId'], safe='')}"
            self._started.set_result(self._hub.socket_url(session["capabilities"]["se:cdp"]))
            self._keep_alive(path)
        except FAILURES as error:
            self._started.set_exception(self._no_browser(_cause(error)))
        finally:
            if path:
                with suppress(*FAILURES):
                    self._hub.ask("DELETE", path)
            self._ended.set_result(None)

    def _keep_alive(self, path: str) -> None:
        """A quiet socket does not count as use, and the hub leaves it open when its node is lost."""
        missed = 0
        while missed < _MISSED_PINGS and not self._unwanted.wait(1 if missed else _PING_EVERY):
            try:
                self._hub.ask("GET", f"{path}/timeouts")
                missed = 0
            except FAILURES:
                missed += 1


class GridDriver(Driver):
    """A Grid's browser is all ours, so each new tab is held until its origin can be checked."""

    def __init__(
        self, on_tab: Callable[[Tab], None], may_open: Callable[[str], bool] | None, session: GridSession
    ) -> None:
        super().__init__(on_tab, may_open)
        self._session = session
        self._spare: set[str] = set()
        """The tab that the session began with. It stays, since the browser would end with its last one."""

    async def start(self) -> None:
        await self.attach(
            await self._session.start(self._connection.close), self._session.headers, lambda: None
        )
        self._spare = {id for id, url, title in await self.other_tabs()}
        holding = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
        try:
            await self._connection.browser.send(
                "Target.setAutoAttach", holding | {"filter": [{"type": "page"}]}
            )
        except ProtocolError as error:
            raise BrowserError(f"The Grid's browser failed as it started ({error}). Try again.") from error

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self._session.release()

    def _on_event(self, method: str, event: Json) -> None:
        if (
            method != "Target.targetCreated"
            and event.get("targetInfo", {}).get("targetId") not in self._spare
        ):
            super()._on_event(method, event)

    def _on_close(self) -> None:
        self._session.give_up()
        super()._on_close()
