"""A running browser, ours or somebody else's, and the tabs that we drive in it."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from pywebmcp.browser.cdp.connection import CDPSession, Connection, ProtocolError
from pywebmcp.browser.chromium.download_folder import DownloadFolder
from pywebmcp.browser.chromium.executable import OLDEST_VERSION, BrowserTooOld, how_to_get_one
from pywebmcp.browser.chromium.process import BrowserProcess
from pywebmcp.browser.display import display_advice
from pywebmcp.browser.downloads import Downloads
from pywebmcp.browser.interception import RequestFilter, ToolListListener, intercept, read_list, rule_on
from pywebmcp.browser.local_storage import STORAGE_TAB, update_local_storage
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import BrowserError, ConfigError
from pywebmcp.core.events import DownloadChanged
from pywebmcp.core.origins import BLANK
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

_START_TIMEOUT = 60
_QUIT_TIMEOUT = 5
_REPLY_TIMEOUT = 3


class Driver:
    """`on_tab` must start each new tab. `may_open` is None where any origin may be opened."""

    def __init__(self, on_tab: Callable[[Tab], None], may_open: Callable[[str], bool] | None) -> None:
        self.product = ""
        self.headless = False
        self._on_tab = on_tab
        self._may_open = may_open
        self._tabs: dict[str, Tab] = {}
        self._contexts: dict[str, Callable[[Tab], None]] = {}
        self._attached: set[str] = set()
        self._opened: set[str] = set()
        self._process: BrowserProcess | None = None
        self._carrier: asyncio.Task[None] | None = None
        self._may_send: RequestFilter = lambda request: True
        self._on_tool_list: ToolListListener = lambda url, body: None
        self._connection = Connection()
        self.downloads = Downloads(self._connection, self._on_download)
        self._connection.browser.on_event = self._on_event
        self._connection.on_close = self._on_close

    @property
    def alive(self) -> bool:
        return not self._connection.closed

    async def adopt(self, process: BrowserProcess) -> None:
        """Drive a browser of ours. All its tabs are ours, and each is held until we are ready for it."""
        self._process = process
        await process.connect(self._connection)
        self._connection.browser.post(
            "Target.setAutoAttach",
            {
                "autoAttach": True,
                "waitForDebuggerOnStart": True,
                "flatten": True,
                "filter": [{"type": "page"}],
            },
        )
        try:
            await self._greet()
        except (ProtocolError, TimeoutError):
            process.check_sandbox()
            said = process.stderr_tail() or "nothing"
            advice = display_advice(said) or how_to_get_one()
            raise BrowserError(f"{process.executable} did not start. It said: {said}. {advice}") from None
        if (version := re.search(r"/(\d+)\.", self.product)) and int(version[1]) < OLDEST_VERSION:
            raise BrowserTooOld(
                f"{process.executable} ({self.product}) is too old for WebMCP. {how_to_get_one()}"
            )

    async def attach(self, endpoint: str, headers: Mapping[str, str], on_waiting: Callable[[], None]) -> None:
        """Drive somebody else's browser. We touch only the tabs that we open, and their popups."""
        from pywebmcp.browser.attach import attach

        self._carrier = await attach(self._connection, endpoint, headers, on_waiting)
        self._connection.browser.post(
            "Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "page"}]}
        )
        try:
            await self._greet()
        except (ProtocolError, TimeoutError):
            raise BrowserError("That endpoint is not a browser's DevTools socket. Check the URL.") from None

    async def _greet(self) -> None:
        async with asyncio.timeout(_START_TIMEOUT):
            version = await self._connection.browser.send("Browser.getVersion")
        self.product, self.headless = version["product"], "Headless" in version["userAgent"]

    def save_downloads(self, folder: DownloadFolder, context: str | None) -> None:
        """Somebody else's browser goes on saving them where it does."""
        if self._process:
            folder.receive_from(self._process.executable)
            self.downloads.save_in(folder, context)

    async def new_context(self, on_tab: Callable[[Tab], None]) -> str:
        """A separate set of cookies and storage, whose tabs go to this `on_tab`."""
        try:
            created = await self._connection.browser.send(
                "Target.createBrowserContext", {"disposeOnDetach": True}
            )
        except ProtocolError as error:
            raise BrowserError(f"The browser would not make a context ({error}). Try again.") from error
        id: str = created["browserContextId"]
        self._contexts[id] = on_tab
        return id

    async def guard(
        self, may_send: RequestFilter, on_tool_list: ToolListListener, *, documents_only: bool
    ) -> None:
        """From now on, a request from anywhere in the browser is sent only if `may_send` says so."""
        if self._may_send is not may_send:
            self._may_send, self._on_tool_list = may_send, on_tool_list
            await intercept(self._connection.browser, documents_only=documents_only)

    async def close_context(self, id: str) -> None:
        with suppress(ProtocolError, TimeoutError):
            disposal = self._connection.browser.send("Target.disposeBrowserContext", {"browserContextId": id})
            await asyncio.wait_for(disposal, _QUIT_TIMEOUT)
            self._contexts.pop(id, None)
        self.downloads.close_context(id)

    async def cookies(self, context: str | None) -> list[Json]:
        where = {"browserContextId": context} if context else {}
        try:
            return list((await self._connection.browser.send("Storage.getCookies", where))["cookies"])
        except ProtocolError as error:
            raise BrowserError(f"The browser would not give its cookies ({error}). Try again.") from error

    async def add_cookies(self, context: str | None, cookies: Iterable[Mapping[str, object]]) -> None:
        advice = 'Give a list such as [{"name": "session", "value": "abc", "url": "http://localhost:8000"}].'
        where = {"browserContextId": context} if context else {}
        try:
            plain = json.loads(json.dumps([{**cookie} for cookie in cookies], allow_nan=False))
            await self._connection.browser.send("Storage.setCookies", {"cookies": plain, **where})
        except (TypeError, ValueError, OverflowError) as error:
            raise ConfigError(f"Each cookie must be a dict of JSON values ({error}). {advice}") from error
        except ProtocolError as error:
            raise ConfigError(f"The browser refused the cookies ({error}). {advice}") from error

    async def update_local_storage(
        self, context: str | None, items: Mapping[str, Mapping[str, str]]
    ) -> dict[str, dict[str, str]]:
        """Set each origin's items, and return all that each then holds."""
        return await update_local_storage(self._connection.browser, context, items)

    async def new_tab(self, context: str | None = None) -> Tab:
        target: Json = {"url": BLANK} | ({"browserContextId": context} if context else {})
        if not (self._process or context):
            target["background"] = True  # covering the person's tab would dismiss its dialog
        try:
            id = (await self._connection.browser.send("Target.createTarget", target))["targetId"]
            self._opened.add(id)
            if id not in self._tabs:
                await self._connection.browser.send(
                    "Target.attachToTarget", {"targetId": id, "flatten": True}
                )
            await self._tabs[id].prepared()
            return self._tabs[id]
        except (ProtocolError, KeyError) as error:
            raise BrowserError(f"The browser would not open a tab ({error}). Try again.") from error

    async def other_tabs(self) -> list[tuple[str, str, str]]:
        """The id, URL and title of each tab that we do not drive. Asking touches none of them."""
        try:
            targets = await self._connection.browser.send("Target.getTargets", {"filter": [{"type": "page"}]})
        except ProtocolError:
            return []
        others = [each for each in targets["targetInfos"] if each["targetId"] not in self._tabs]
        return [(each["targetId"], each["url"], each["title"]) for each in others if not each.get("subtype")]

    async def attach_tab(self, id: str) -> Tab | None:
        """Start to drive a tab of the person's, as it is. None if it has gone."""
        self._attached.add(id)
        with suppress(ProtocolError):
            await self._connection.browser.send("Target.attachToTarget", {"targetId": id, "flatten": True})
        if tab := self._tabs.get(id):
            with suppress(ProtocolError, TimeoutError):  # an unresponsive tab is found out when it is used
                await asyncio.wait_for(tab.prepared(), _REPLY_TIMEOUT)
        return tab

    def hand_over(self, tab: Tab) -> None:
        """Show a tab to the person. In their own browser it then stays when we leave."""
        self._opened.discard(tab.id)
        tab.session.post("Page.bringToFront")

    async def _tidy(self) -> None:
        """Close the tabs that we opened, but never the last one: its browser would end with it."""
        ours = sorted(self._opened)
        if not (await self.other_tabs() or self._tabs.keys() - self._opened):
            ours = ours[1:]
        closings = [self._connection.browser.send("Target.closeTarget", {"targetId": id}) for id in ours]
        await asyncio.gather(*closings, return_exceptions=True)

    async def close(self) -> None:
        """End a browser of ours; only let go of somebody else's."""
        process, self._process = self._process, None
        try:
            if process and not process.profile.throwaway:
                with suppress(ProtocolError, TimeoutError):
                    await asyncio.wait_for(self._connection.browser.send("Browser.close"), _QUIT_TIMEOUT)
            elif not process and self._opened:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._tidy(), _REPLY_TIMEOUT)
        finally:
            self._connection.close()
            if process:
                await asyncio.sleep(0)  # the transport closes the pipe on the loop's next turn
                await asyncio.to_thread(process.end)
                self.downloads.close()
        if self._carrier:
            await self._carrier

    def _on_event(self, method: str, event: Json) -> None:
        if method == "Target.attachedToTarget" and event["targetInfo"]["type"] == "page":
            self._on_attached(event)
        elif method == "Fetch.requestPaused" and event.keys() & {"responseStatusCode", "responseErrorReason"}:
            read_list(self._connection.browser, event, self._on_tool_list)
        elif method == "Fetch.requestPaused":
            rule_on(self._connection.browser, event, self._may_send)
        elif method == "Target.detachedFromTarget":
            tab = self._tabs.get(event.get("targetId", ""))
            if tab and tab.session.id == event["sessionId"]:
                del self._tabs[tab.id]
                self._opened.discard(tab.id)
                tab.end(Reason.TAB_CLOSED)
                tab.session.end()
        elif method == "Target.targetCreated" and event["targetInfo"].get("openerId") in self._tabs:
            target = {"targetId": event["targetInfo"]["targetId"], "flatten": True}
            self._connection.browser.post("Target.attachToTarget", target)

    def _on_download(self, tab: str, event: DownloadChanged) -> None:
        if tab in self._tabs:
            self._tabs[tab].events.emit(event)

    def _on_attached(self, event: Json) -> None:
        session, target = CDPSession(self._connection, event["sessionId"]), event["targetInfo"]
        if (
            target["targetId"] in self._tabs
            or target.get("subtype")
            or target["url"].startswith(("devtools:", STORAGE_TAB))
        ):
            session.post("Runtime.runIfWaitingForDebugger")
            session.end()
            return
        if target["targetId"] in self._attached:
            target.pop("openerId", None)  # it was not opened just now, so it is no call's popup
        attached = not self._attached.isdisjoint((target["targetId"], target.get("openerId")))
        if attached:
            self._attached.add(target["targetId"])
        tab = self._tabs[target["targetId"]] = Tab(session, event, self._may_open, attached=attached)
        self._contexts.get(target.get("browserContextId", ""), self._on_tab)(tab)

    def _on_close(self) -> None:
        tabs, self._tabs = self._tabs, {}
        for tab in tabs.values():
            tab.end(Reason.BROWSER_LOST)
