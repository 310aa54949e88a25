"""Following each frame's navigations from request to load, out of the Page and Network events."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from pywebmcp.core.events import Navigation
from pywebmcp.core.tools import Json

# The browser reports nothing when a requested navigation is dropped, or when a load never ends.
_START_TIMEOUT = 2.0
_COMMIT_TIMEOUT = 1.0
_LOAD_TIMEOUT = 10.0

_SAME_DOCUMENT = ("sameDocument", "historySameDocument")


@dataclass(eq=False)
class Load:
    navigation: Navigation
    request: str | None = None
    started: bool = False
    requested: bool = False
    """It is on the network, so we will hear how it ends."""
    stopped: bool = False
    settled: bool = False
    """It has a new document, or is known to get none."""
    sent: bool = False
    """A server has accepted the connection, and the request has gone out."""
    address: str = ""
    """Of the server or proxy that answered."""
    held_since: float | None = None
    timer: asyncio.TimerHandle | None = None

    @property
    def held_for(self) -> float:
        """How long it has waited for the frame's last page, before its request or after the answer."""
        if self.held_since is None or self.settled or self.navigation.committed:
            return 0.0
        return time.monotonic() - self.held_since


class Navigations:
    def __init__(self, on_end: Callable[[Navigation], None], blocked: Callable[[], bool]) -> None:
        self._on_end = on_end
        self._blocked = blocked
        self._loads: dict[str, Load] = {}

    def of(self, frame: str) -> Navigation | None:
        """The frame's navigation, while it is under way."""
        load = self._loads.get(frame)
        return load.navigation if load else None

    def progress(self, navigation: Navigation) -> Load:
        """How far a navigation has come. It stays true after the navigation has ended."""
        load = self._loads.get(navigation.frame)
        return load if load and load.navigation is navigation else Load(navigation)

    def expect(self, frame: str, url: str) -> Navigation:
        """A navigation has been asked for. One that interrupts another continues it, as a redirect."""
        load = self._loads.get(frame)
        if load is None:
            load = self._loads[frame] = Load(Navigation(frame, url))
        elif load.navigation.committed:
            load.navigation.redirected = True
        else:
            load.navigation.contested = True
        load.request, load.held_since = None, time.monotonic()
        load.started = load.requested = load.stopped = load.settled = False
        self._end_in(load, _START_TIMEOUT)
        return load.navigation

    def command(self, frame: str, url: str) -> Navigation:
        """We ask for a navigation. A busy browser may start it late, so no clock runs until it replies."""
        self.end(frame)
        navigation = self.expect(frame, url)
        self._end_in(self._loads[frame], None)
        return navigation

    def on_reply(self, navigation: Navigation) -> None:
        if self.of(navigation.frame) is navigation and not (load := self.progress(navigation)).started:
            self._end_in(load, _START_TIMEOUT)

    def on_started(self, event: Json) -> None:
        if event["navigationType"] in _SAME_DOCUMENT:
            return
        load = self._loads.get(event["frameId"])
        if load and load.requested and load.request != event["loaderId"] and not load.navigation.committed:
            # Once its successor is ready, a document can still navigate but is no longer heard asking.
            load.navigation.replaced = True
        if load is None or load.started:
            self.expect(event["frameId"], event["url"])
        self._start(self._loads[event["frameId"]], event["loaderId"])

    def _start(self, load: Load, request: str) -> None:
        load.request, load.started = request, True
        self._end_in(load, None)

    def on_request(self, event: Json) -> None:
        if load := self._loads.get(event.get("frameId", "")):
            if not load.started:  # a popup's first navigation begins before we hear of the popup
                self._start(load, event["requestId"])
            if load.request == event["requestId"]:
                load.requested, load.sent, load.held_since = True, False, None
                self._end_in(load, None)
                load.navigation.url = event["request"]["url"]
                if event["request"]["method"] == "POST" and not load.navigation.posted_to:
                    load.navigation.posted_to = load.navigation.url
                load.navigation.redirected |= "redirectResponse" in event

    def _by_request(self, event: Json) -> Load | None:
        return next((load for load in self._loads.values() if load.request == event["requestId"]), None)

    def on_sent(self, event: Json) -> None:
        if load := self._by_request(event):
            load.sent = True

    def on_response(self, event: Json) -> None:
        if load := self._by_request(event):
            response, navigation = event["response"], load.navigation
            navigation.http_status, navigation.error = response["status"], None
            navigation.headers = {name.lower(): value for name, value in response["headers"].items()}
            load.held_since = time.monotonic()
            if host := response.get("remoteIPAddress"):
                load.address = f"{host}:{response.get('remotePort')}"

    def on_failed(self, event: Json) -> None:
        if load := self._by_request(event):
            error, load.held_since = event["errorText"], time.monotonic()
            if error == "net::ERR_ABORTED":  # no content, a download, or another navigation
                load.settled = True
                self._end_if_done(load)
            elif (load.navigation.http_status or 0) < 400:
                load.navigation.error = load.navigation.error or error

    def on_committed(self, frame: Json, *, restored: bool) -> None:
        if load := self._loads.get(frame["id"]):
            load.navigation.committed = True
            if load.request not in (None, frame["loaderId"]) and not restored:
                return  # an earlier navigation, overtaken by the one that we follow
            load.started = load.settled = True
            # Only a page from the back-forward cache stops loading before it commits.
            load.stopped = restored
            self._end_in(load, _LOAD_TIMEOUT)
            self._end_if_done(load)

    def on_stopped(self, event: Json) -> None:
        if (load := self._loads.get(event["frameId"])) and load.started:
            load.stopped = True
            if not load.requested:
                self._end_in(load, _COMMIT_TIMEOUT)
            self._end_if_done(load)

    def _end_if_done(self, load: Load) -> None:
        if load.stopped and load.settled:
            self.end(load.navigation.frame)

    def _end_in(self, load: Load, seconds: float | None) -> None:
        if load.timer:
            load.timer.cancel()
        if seconds is not None:
            load.timer = asyncio.get_running_loop().call_later(seconds, self._give_up, load, seconds)

    def _give_up(self, load: Load, seconds: float) -> None:
        if self._blocked():
            self._end_in(load, seconds)
        else:
            self.end(load.navigation.frame)

    def block(self, frame: str, url: str) -> None:
        """The frame was on its way to an origin that may not be opened."""
        if navigation := self.of(frame):
            navigation.url, navigation.blocked = url, True
            navigation.error = "the origin is not among those that may be opened"

    def cut_short(self, navigation: Navigation, error: str | None) -> None:
        """The browser refused the navigation, or with no error, finished it without a request."""
        navigation.error, navigation.committed = error, error is None
        if self.of(navigation.frame) is navigation:
            self.end(navigation.frame)

    def end(self, frame: str) -> None:
        if load := self._loads.pop(frame, None):
            self._end_in(load, None)
            self._on_end(load.navigation)

    def end_all(self) -> None:
        for frame in list(self._loads):
            self.end(frame)
