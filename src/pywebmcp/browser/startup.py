"""Whether a page is still starting after its load event: it fetches scripts, or its main thread is busy."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from pywebmcp.browser.renderer import ping
from pywebmcp.browser.tab import Tab
from pywebmcp.core.tools import Json

_QUIET = 1.0
"""A page has started once it shows no sign of starting for this long."""
_LONG_TASK = 0.1
_DATA_TO_ARRIVE = 5.0  # a request that takes longer is a long poll


class Startup:
    def __init__(self, tab: Tab, limit: float) -> None:
        """No page counts as starting for more than `limit` seconds after it has loaded."""
        self.loaded_at = time.monotonic()
        self._tab = tab
        self._limit = limit
        self._sign_at = 0.0
        self._scripts: set[str] = set()
        self._data: dict[str, float] = {}
        self._paths: set[str] = set()

    def on_event(self, method: str, event: Json) -> None:
        if method == "Network.requestWillBeSent" and event.get("frameId") == self._tab.id:
            self._on_request(event["requestId"], event.get("type"), event["request"]["url"])
        elif method in ("Network.loadingFinished", "Network.loadingFailed"):
            id = event["requestId"]
            if id in self._scripts or (id in self._data and self._shows_signs):
                self._sign_at = time.monotonic()
            self._scripts.discard(id)
            self._data.pop(id, None)
        elif method == "Page.frameNavigated" and event["frame"]["id"] == self._tab.id:
            self._scripts, self._data, self._paths = set(), {}, set()

    def _on_request(self, id: str, kind: str | None, url: str) -> None:
        """Only the first request for a path counts, since a page that polls asks for the same one again."""
        path = url.partition("?")[0]
        if kind not in ("Script", "Fetch", "XHR") or path in self._paths:
            return
        if self._tab.navigations.of(self._tab.id) or self._in_time:
            self._paths.add(path)
            if kind == "Script":
                self._scripts.add(id)
            else:
                self._data[id] = time.monotonic()

    @property
    def _in_time(self) -> bool:
        return time.monotonic() < self.loaded_at + self._limit

    @property
    def _shows_signs(self) -> bool:
        return self._sign_at > self.loaded_at

    @property
    def unfinished(self) -> bool:
        """Data counts only for a page that has shown another sign, since quiet pages fetch data too."""
        now = time.monotonic()
        awaits_data = any(now - since < _DATA_TO_ARRIVE for since in self._data.values())
        return bool(self._scripts) or (self._shows_signs and (awaits_data or now - self._sign_at < _QUIET))

    @property
    def is_slow(self) -> bool:
        """Whether it has loaded lately, and went on starting after that."""
        return self._in_time and self._shows_signs

    @property
    def worth_waiting(self) -> bool:
        return self._in_time and self.unfinished

    async def sample(self) -> bool:
        """Whether the main thread is slow to answer, which is a sign of starting."""
        if not (self._in_time and self._tab.top):
            return False
        with suppress(TimeoutError):
            await asyncio.wait_for(ping(self._tab).wait(), _LONG_TASK)
            return False
        self.on_busy()
        return True

    def on_busy(self) -> None:
        self._sign_at = time.monotonic()
