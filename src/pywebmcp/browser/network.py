"""A tab's requests: hearing of them, and holding some back before they leave."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Protocol

from pywebmcp.browser.cdp.connection import CDPSession
from pywebmcp.browser.document import Document
from pywebmcp.browser.events import Emitter
from pywebmcp.browser.navigations import Navigations
from pywebmcp.core.attribution import Initiator, Outgoing
from pywebmcp.core.events import READ_METHODS, RequestEnded, RequestRedirected
from pywebmcp.core.origins import origin_of
from pywebmcp.core.tools import Json

Decision = Literal["send", "hold", "drop"]

_MAX_BODY = 65_536
_ANNOUNCEMENT_TIMEOUT = 0.5
"""How long a paused request waits for the page to say who sent it. A worker's is never announced."""
_LEAVE_TIMEOUT = 2.0
_INTERCEPTION_TIMEOUT = 1.0
"""A frame that is too busy to confirm it still takes it up before it runs another script."""
_INTERCEPTION_LINGERS = 3.0
"""So that calls in a row do not each switch it on."""
_FOLLOWED = ("Fetch", "XHR", "Ping", "Script")


class RequestHandler(Protocol):
    @property
    def is_idle(self) -> bool:
        """Whether nothing needs requests to be intercepted."""

    @property
    def holds_writes(self) -> bool:
        """Whether a write may leave only when `on_request` or `on_post` says so."""

    def on_request(self, request: Outgoing) -> Decision: ...

    def on_command(self) -> None:
        """We are sending a frame elsewhere ourselves."""

    def may_leave(self, frame: str) -> bool:
        """Whether a frame's document has said all that it has to say."""

    def on_post(self, frame: str, url: str) -> Decision:
        """A frame is about to navigate by POST. It is asked again for as long as the answer is to hold."""


class Network:
    def __init__(
        self,
        documents: Mapping[str, Document],
        navigations: Navigations,
        events: Emitter,
        may_open: Callable[[str], bool] | None,
    ) -> None:
        self._documents = documents
        self._navigations = navigations
        self._events = events
        self._may_open = may_open
        self._sessions: set[CDPSession] = set()
        self._intercepting: asyncio.Future[list[None]] | None = None
        self._used = False
        self._leaving_by_command: str | None = None
        self._open: set[str] = set()
        self._decisions: dict[str, Decision] = {}
        self._paused: dict[str, tuple[CDPSession, Json]] = {}
        self._leaving: dict[str, tuple[CDPSession, Json]] = {}
        self.handlers: dict[str, Callable[[CDPSession, Json], None]] = {
            "Network.requestWillBeSent": self._on_request,
            "Fetch.authRequired": self._on_challenge,
            "Network.loadingFinished": lambda _, event: self._end(RequestEnded(event["requestId"], 200)),
            "Network.loadingFailed": self._on_failure,
            "Fetch.requestPaused": self._on_paused,
        }

    def route(self, handler: RequestHandler) -> None:
        self._handler = handler

    @property
    def handler(self) -> RequestHandler:
        return self._handler

    def prepare(self, session: CDPSession) -> None:
        self._sessions.add(session)
        sizes = {"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": _MAX_BODY}
        session.post("Network.enable", sizes)
        if self._intercepting or self._may_open:
            self._set_patterns(session, calls=self._intercepting is not None)

    def forget(self, session: CDPSession) -> None:
        self._sessions.discard(session)

    def begin_intercepting(self) -> asyncio.Future[list[None]]:
        """Pause each request for a moment, until the handler has been idle for a while."""
        self._used = True
        intercepting = self._intercepting
        if intercepting is None:
            intercepting = self._intercepting = asyncio.gather(
                *(self._set_patterns(each, calls=True) for each in self._sessions)
            )
            self._review_interception()
        return intercepting

    async def intercept(self) -> None:
        """The same, and wait until it is in force."""
        if not (intercepting := self.begin_intercepting()).done():
            await asyncio.wait([intercepting], timeout=_INTERCEPTION_TIMEOUT)

    def _review_interception(self) -> None:
        if self._used or not self._handler.is_idle:
            self._used = not self._handler.is_idle
            asyncio.get_running_loop().call_later(_INTERCEPTION_LINGERS, self._review_interception)
            return
        self._intercepting = None
        for session in self._sessions:
            self._set_patterns(session, calls=False)

    def _set_patterns(self, session: CDPSession, *, calls: bool) -> asyncio.Future[None]:
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        kinds = ("Document", "XHR", "Fetch", "Ping") if calls else ("Document",)
        patterns = {"patterns": [{"resourceType": kind} for kind in kinds], "handleAuthRequests": calls}
        enabled = calls or self._may_open
        method, params = ("Fetch.enable", patterns) if enabled else ("Fetch.disable", {})
        session.post(method, params, lambda reply: done.set_result(None))
        return done

    def decide(self, ids: Iterable[str], decision: Decision) -> None:
        """Send or drop requests that were held."""
        for id in ids:
            if self._decisions.get(id) == "hold":
                self._decisions[id] = decision
                self._carry_out(id)

    def drop_paused(self) -> None:
        """The browser would send them as the tab closes."""
        for id in list(self._paused) if self._handler.holds_writes else ():
            _abort(*self._paused.pop(id))

    def expect_command(self, frame: str) -> None:
        """We are sending this frame elsewhere ourselves, which waits for no call."""
        self._leaving_by_command = frame if self._intercepting else None
        self._handler.on_command()

    def review_navigations(self) -> None:
        """Ask the handler again about the navigations that it held."""
        for id in list(self._leaving):
            self._review_navigation(id)

    def _outgoing(self, id: str, event: Json, *, unread: bool = False) -> Outgoing:
        request, document = event["request"], self._documents.get(event.get("frameId", ""))
        stack = event.get("initiator", {}).get("stack", {}).get("callFrames", ())
        body = request.get("postData", None if request.get("hasPostData") else "")
        return Outgoing(
            id,
            request["method"].upper(),
            request["url"],
            same_origin=document is not None and origin_of(request["url"]) == document.origin,
            body=body if body is not None and len(body) <= _MAX_BODY else None,
            unread=unread,
            initiator=Initiator.from_stack(frame["functionName"] for frame in stack),
        )

    def _on_request(self, session: CDPSession, event: Json) -> None:
        id, kind, request = event["requestId"], event.get("type"), event["request"]
        if kind == "Document":
            self._navigations.on_request(event)
        elif "redirectResponse" in event:
            self._events.emit(RequestRedirected(id, request["url"]))
        elif kind == "Script" and not event["loaderId"]:
            pass  # a worker's own script, whose end is told only to that worker
        elif kind in _FOLLOWED and request["url"].startswith("http") and id not in self._decisions:
            self._open.add(id)
            self._ask(self._outgoing(id, event, unread=kind == "Ping"))

    def _may_hold(self, method: str) -> bool:
        """Any action's DELETE is held, so each one waits until its sender is known."""
        return method == "DELETE" or (self._handler.holds_writes and method not in READ_METHODS)

    def _ask(self, request: Outgoing) -> None:
        self._events.emit(request)
        decision = self._handler.on_request(request)
        if self._may_hold(request.method):
            self._decisions[request.id] = decision
            self._carry_out(request.id)

    def on_response(self, event: Json) -> None:
        """A script's work begins when it has arrived whole. The page tells of its work on other answers."""
        if event["type"] != "Script" or event["response"]["status"] >= 400:
            self._end(RequestEnded(event["requestId"], event["response"]["status"]))

    def _on_challenge(self, session: CDPSession, event: Json) -> None:
        """A script's request would wait for the browser's password prompt. This way it gets its 401."""
        answer = {"response": "Default" if event["resourceType"] == "Document" else "CancelAuth"}
        session.post(
            "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer}
        )

    def _on_failure(self, session: CDPSession, event: Json) -> None:
        self._navigations.on_failed(event)
        self._end(RequestEnded(event["requestId"], aborted=event.get("canceled", False)))

    def _end(self, event: RequestEnded) -> None:
        self._decisions.pop(event.id, None)
        self._paused.pop(event.id, None)
        if event.id in self._open:
            self._open.remove(event.id)
            self._events.emit(event)

    def _on_paused(self, session: CDPSession, event: Json) -> None:
        loop = asyncio.get_running_loop()
        if event["resourceType"] == "Document":
            self._on_navigation_paused(session, event)
        elif (
            not (self._may_hold(event["request"]["method"]) or event.get("networkId") in self._decisions)
            or event["request"]["method"] in READ_METHODS
            or "redirectedRequestId" in event
        ):
            _send(session, event)
        else:
            id: str = event.get("networkId") or event["requestId"]
            self._paused[id] = session, event
            if id in self._decisions:
                self._carry_out(id)
            elif id in self._open:  # it was announced before we began to intercept
                _send(*self._paused.pop(id))
            else:
                loop.call_later(_ANNOUNCEMENT_TIMEOUT, self._ask_unannounced, id, event)

    def _ask_unannounced(self, id: str, event: Json) -> None:
        if id in self._paused and id not in self._decisions:
            self._decisions[id] = self._handler.on_request(self._outgoing(id, event))
            self._carry_out(id)

    def _carry_out(self, id: str) -> None:
        if id in self._paused and self._decisions[id] != "hold":
            session, event = self._paused.pop(id)
            if self._decisions.pop(id) == "send":
                _send(session, event)
            else:
                # An app that works offline would send a failed request again. It drops a refused one.
                self._open.discard(id)
                session.post(
                    "Fetch.fulfillRequest", {"requestId": event["requestId"], "responseCode": 403, "body": ""}
                )

    def _on_navigation_paused(self, session: CDPSession, event: Json) -> None:
        """Every hop of every frame's navigation stops here before its request is sent."""
        url, id = event["request"]["url"], event["requestId"]
        if self._may_open and not self._may_open(origin_of(url)):
            self._navigations.block(event["frameId"], url)
            _abort(session, event)
        elif "redirectedRequestId" in event or event["frameId"] == self._leaving_by_command:
            self._leaving_by_command = None
            _send(session, event)
        else:
            self._leaving[id] = session, event
            self._review_navigation(id)
            if id in self._leaving:
                asyncio.get_running_loop().call_later(_LEAVE_TIMEOUT, self._review_navigation, id, True)

    def _review_navigation(self, id: str, final: bool = False) -> None:
        """A document takes no commands while its navigation is paused, so only approval may take long."""
        if id not in self._leaving:
            return
        session, event = self._leaving[id]
        frame, request = event["frameId"], event["request"]
        posts = self._handler.holds_writes and request["method"] == "POST"
        decision = self._handler.on_post(frame, request["url"]) if posts else "send"
        ready = decision == "drop" or (decision == "send" and (final or self._handler.may_leave(frame)))
        if ready and id in self._leaving:  # the handler may have had it reviewed already
            del self._leaving[id]
            (_abort if decision == "drop" else _send)(session, event)


def _send(session: CDPSession, paused: Json) -> None:
    session.post("Fetch.continueRequest", {"requestId": paused["requestId"]})


def _abort(session: CDPSession, paused: Json) -> None:
    session.post("Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"})
