"""The driver for a browser on a Selenium Grid, and its WebDriver session."""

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
from pywebmcp.browser.cdp.remote import FAILURES, MAX_REPLY_BYTES, REPLY_TIMEOUT, RemoteEndpoint
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Json

_START_TIMEOUT = 60
_QUEUE_TIMEOUT = 900
_PING_INTERVAL = 4  # a node can be set to drop a session after as little as 10 quiet seconds
_MAX_MISSED_PINGS = 3


async def is_grid(endpoint: str, headers: Mapping[str, str]) -> bool:
    if not endpoint.startswith(("http://", "https://")):
        return False
    try:
        return (
            "nodes"
            in (await asyncio.to_thread(RemoteEndpoint(endpoint, headers).request, "GET", "/status"))["value"]
        )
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
            return shorten(json.loads(error.read(MAX_REPLY_BYTES))["value"]["message"].splitlines()[0], 300)
    return str(error)


class GridSession:
    """A WebDriver session. One thread starts, pings and deletes it, even if it arrives after `cancel`."""

    def __init__(self, endpoint: str, headers: Mapping[str, str], *, headless: bool, native: bool) -> None:
        self._hub = RemoteEndpoint(endpoint, headers)
        self.headers = self._hub.headers
        self._flags = [f"--{'enable' if native else 'disable'}-blink-features=WebMCP"]
        self._flags += ["--headless", "--disable-gpu", "--window-size=1280,900"] if headless else []
        self._started: Future[str] = Future()
        self._ended: Future[None] = Future()
        self._cancelled = threading.Event()

    async def start(self, on_lost: Callable[[], None]) -> str:
        """The URL of the browser's DevTools socket. `on_lost` is called once the session is over."""
        for future in (self._started, self._ended):
            future.set_running_or_notify_cancel()  # so that giving up on one does not cancel it
        asyncio.wrap_future(self._ended).add_done_callback(lambda ended: on_lost())
        threading.Thread(target=self._run, name="grid session", daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._started), _START_TIMEOUT)
        except TimeoutError:
            raise self._no_browser(f"none came free in {_START_TIMEOUT} s") from None

    def cancel(self) -> None:
        self._cancelled.set()

    async def release(self) -> None:
        self.cancel()
        await asyncio.wait([asyncio.wrap_future(self._ended)], timeout=REPLY_TIMEOUT)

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
            answer = self._hub.request(
                "POST", "/session", {"capabilities": {"alwaysMatch": wanted}}, _QUEUE_TIMEOUT
            )
            session = answer["value"]
            path = f"/session/{quote(session['sessionId'], safe='')}"
            self._started.set_result(self._hub.socket_url(session["capabilities"]["se:cdp"]))
            self._keep_alive(path)
        except FAILURES as error:
            self._started.set_exception(self._no_browser(_cause(error)))
        finally:
            if path:
                with suppress(*FAILURES):
                    self._hub.request("DELETE", path)
            self._ended.set_result(None)

    def _keep_alive(self, path: str) -> None:
        """A quiet socket does not count as use, and the hub leaves it open when its node is lost."""
        missed = 0
        while missed < _MAX_MISSED_PINGS and not self._cancelled.wait(1 if missed else _PING_INTERVAL):
            try:
                self._hub.request("GET", f"{path}/timeouts")
                missed = 0
            except FAILURES:
                missed += 1


class GridDriver(Driver):
    """The driver of a Grid's browser. Each new tab is paused until its origin can be checked."""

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
        self._session.cancel()
        super()._on_close()
