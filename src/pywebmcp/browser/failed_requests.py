"""The scripts and data that a tab's top document asked for and did not get."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pywebmcp.core.diagnosis import FailedRequest
from pywebmcp.core.origins import origin_of
from pywebmcp.core.site_urls import site_prefix
from pywebmcp.core.tools import Json

_KEPT = 50
_MAX_IDS = 1000


class FailedRequests:
    def __init__(self, frame: str) -> None:
        self.server_errors = 0
        """How many requests have got a status of 500 or more, in all of the tab's documents."""
        self._frame = frame
        self._open: dict[str, FailedRequest] = {}
        self._failed: dict[tuple[str, str], tuple[str, FailedRequest]] = {}
        self._statuses: dict[str, int] = {}
        """Error statuses by request id. They come in any order, also for a reply that CORS hides."""

    @property
    def latest(self) -> list[FailedRequest]:
        """One for each method and URL. A request that succeeds later takes its failure back."""
        return [
            replace(request, status=request.status or self._statuses.get(id, 0))
            for id, request in self._failed.values()
        ]

    def on_event(self, method: str, event: Json) -> None:
        if method == "Network.requestWillBeSent":
            self._on_request(event)
        elif method == "Page.frameNavigated" and event["frame"]["id"] == self._frame:
            self._failed, self._open = {}, {}
        elif method == "Network.responseReceivedExtraInfo" and event["statusCode"] >= 400:
            self._statuses[event["requestId"]] = event["statusCode"]
            _trim(self._statuses)
        elif (id := event.get("requestId", "")) in self._open:
            if method == "Network.responseReceived":
                self._on_response(id, self._open.pop(id), event["response"])
            elif method == "Network.loadingFailed":
                self._on_failure(id, self._open.pop(id), event)

    def _on_request(self, event: Json) -> None:
        id, kind, url = event["requestId"], event.get("type"), event["request"]["url"]
        if (earlier := self._open.get(id)) and earlier.lists_tools and "redirectResponse" in event:
            self._keep(id, replace(self._open.pop(id), status=event["redirectResponse"]["status"]))
        elif event.get("frameId") == self._frame and kind in ("Script", "Fetch", "XHR") and url[:4] == "http":
            # A query may hold secrets.
            address = f"{origin_of(url)}/{url.partition('?')[0].split('/', 3)[-1]}"
            method, lists_tools = event["request"]["method"], site_prefix(url) is not None
            self._open[id] = FailedRequest(method, address, kind == "Script", lists_tools)
            _trim(self._open)  # the end of a worker's script is told only to that worker

    def _on_response(self, id: str, request: FailedRequest, response: Json) -> None:
        status = response["status"]
        self.server_errors += status >= 500
        if status >= 400:
            self._keep(id, replace(request, status=status))
        elif response["mimeType"] == "text/html" and (request.is_script or request.lists_tools):
            self._keep(id, replace(request, status=status, problem="html"))
        else:
            self._failed.pop((request.method, request.url), None)

    def _on_failure(self, id: str, request: FailedRequest, event: Json) -> None:
        if "corsErrorStatus" in event:
            self._keep(id, replace(request, problem="cors"))
        elif event.get("blockedReason") == "csp":
            self._keep(id, replace(request, problem="csp"))
        elif id in self._statuses:
            self._keep(id, request)
        elif not event.get("canceled"):
            self._keep(id, replace(request, problem=event.get("blockedReason") or event["errorText"]))

    def _keep(self, id: str, request: FailedRequest) -> None:
        if len(self._failed) >= _KEPT:
            del self._failed[min(self._failed, key=lambda key: self._failed[key][1].is_sdk)]
        self._failed[request.method, request.url] = id, request


def _trim(by_id: dict[str, Any]) -> None:
    if len(by_id) > _MAX_IDS:
        del by_id[next(iter(by_id))]
