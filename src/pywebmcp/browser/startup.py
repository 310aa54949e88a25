"""Whether a page is still starting after its load event: it fetches scripts, or its main thread is busy."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from pywebmcp.browser.navigations import Navigations
from pywebmcp.core.tools import Json

_QUIET = 1.0
"""A page has started once it shows no sign of starting for this long."""
_LIMIT = 30.0
"""No page counts as starting for longer than this after it has loaded."""
_LONG_TASK = 0.1
_DATA_TIMEOUT = 5.0  # a request that takes longer is a long poll


class Startup:
    def __init__(self, frame: str, navigations: Navigations, ping: Callable[[], asyncio.Event]) -> None:
        self.loaded_at = time.monotonic()
        self._frame = frame
        self._navigations = navigations
        self._ping = ping
        self._sign_at = 0.0
        self._scripts: set[str] = set()
        self._data: dict[str, float] = {}
        self._paths: set[str] = set()

    def on_event(self, method: str, event: Json) -> None:
        if method == "Network.requestWillBeSent" and event.get("frameId") == self._frame:
            if event["loaderId"]:  # a worker's script has none, and only the worker hears that it has loaded
                self._on_request(event["requestId"], event.get("type"), event["request"]["url"])
        elif method in ("Network.loadingFinished", "Network.loadingFailed"):
            id = event["requestId"]
            if id in self._scripts or (id in self._data and self._shows_signs):
                self._sign_at = time.monotonic()
            self._scripts.discard(id)
            self._data.pop(id, None)
        elif method == "Page.frameNavigated" and event["frame"]["id"] == self._frame:
            self._scripts, self._data, self._paths = set(), {}, set()

    def _on_request(self, id: str, kind: str | None, url: str) -> None:
        """Only the first request for a path counts, since a page that polls asks for the same one again."""
        path = url.partition("?")[0]
        if kind not in ("Script", "Fetch", "XHR") or path in self._paths:
            return
        if self._navigations.of(self._frame) or self._in_time:
            self._paths.add(path)
            if kind == "Script":
                self._scripts.add(id)
            else:
                self._data[id] = time.monotonic()

    @property
    def _in_time(self) -> bool:
        return time.monotonic() < self.loaded_at + _LIMIT

    @property
    def _shows_signs(self) -> bool:
        return self._sign_at > self.loaded_at

    @property
    def awaits_scripts(self) -> bool:
        return bool(self._scripts)

    @property
    def unfinished(self) -> bool:
        """Data counts only for a page that has shown another sign, since quiet pages fetch data too."""
        now = time.monotonic()
        awaits_data = any(now - since < _DATA_TIMEOUT for since in self._data.values())
        return self.awaits_scripts or (self._shows_signs and (awaits_data or now - self._sign_at < _QUIET))

    @property
    def is_slow(self) -> bool:
        """Whether it has loaded lately, and went on starting after that."""
        return self._in_time and self._shows_signs

    @property
    def worth_waiting(self) -> bool:
        return self._in_time and self.unfinished

    async def sample(self) -> bool:
        """Whether the main thread is slow to answer, which is a sign of starting."""
        if not self._in_time:
            return False
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ping().wait(), _LONG_TASK)
            return False
        self.on_busy()
        return True

    def on_loaded(self) -> None:
        self.loaded_at = time.monotonic()

    def on_busy(self) -> None:
        self._sign_at = time.monotonic()
