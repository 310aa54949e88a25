"""The router: it gives each pending call of a tab the events that concern it, and holds their writes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pywebmcp.bridge.calls.pending import PendingCall, Popup
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.denied_tools import denied_on
from pywebmcp.browser import events as tab_events
from pywebmcp.browser.document import Document
from pywebmcp.browser.messages import PERSON, Leader, Leaving, Progress, SecretsSent, StepRequest
from pywebmcp.browser.network import Decision
from pywebmcp.browser.tab import Tab
from pywebmcp.core import events as ev
from pywebmcp.core.attribution import (
    Background,
    Candidate,
    Cause,
    Outgoing,
    navigation_owners,
    request_owners,
)
from pywebmcp.core.call import is_graphql_query
from pywebmcp.core.origins import BLANK, origin_of

_ARRIVAL_GUARDED_FOR = 10.0


class Router:
    """It is the tab's `RequestHandler`."""

    def __init__(self, context: BrowserContext, tab: Tab) -> None:
        self.active: dict[str, PendingCall] = {}
        self.write_count = 0
        """How many writes the page has sent to its own origin, whoever caused them."""
        self._context = context
        self._tab = tab
        self._background = Background()
        self._holding: set[PendingCall] = set()
        self._withdrawn: dict[str, PendingCall] = {}
        """The calls that have lately ended with their writes not approved."""
        self._arrived_by: PendingCall | None = None
        """The action beside a denied tool that has lately brought this page, with nobody's approval."""
        self._late_writes: set[str] = set()
        self._leader = ""
        """The id of the call, perhaps over, that starts a navigation. The page says so before the browser."""
        self._led: tuple[ev.Navigation, str] | None = None
        on = tab.events.on
        on(tab_events.MessageReceived, self._on_message)
        on(tab_events.DocumentRemoved, self._on_document_removed)
        on(tab_events.NavigationRequested, lambda event: self._on_navigation(*event))
        on(tab_events.NavigationFinished, self._on_navigation_finished)
        on(
            tab_events.ToolFailureLogged,
            lambda event: self._each(lambda call: call.on_failure_logged(*event)),
        )
        on(tab_events.DialogChanged, lambda event: self._each(lambda call: call.update()))
        on(ev.DialogClosed, self._tell_all)
        on(ev.TabLost, self._tell_all)
        on(ev.DownloadChanged, self._on_download)
        on(ev.RequestRedirected, self._on_request_event)
        on(ev.RequestEnded, self._on_request_ended)

    def start(self, call: PendingCall) -> None:
        self.active[call.id] = call
        if call.state.holds_writes:
            self._holding.add(call)
        call.start(self._on_change)

    def adopt(self, popup: Popup) -> None:
        def on_navigation(event: tab_events.NavigationRequested) -> None:
            """A page may open its popup blank, to get past the popup blocker, and send it on afterwards."""
            for call in list(self.active.values()):
                if call.popup is popup and call.navigation and call.navigation.url == BLANK:
                    call.follow(event.navigation, ev.NavigationBegan(own=True))

        popup.tab.events.on(tab_events.NavigationRequested, on_navigation)
        popup.tab.events.on(tab_events.NavigationFinished, self._on_navigation_finished)
        for document in self._tab.documents.values():
            document.gesture_spent()
        self._on_navigation(popup.tab.navigations.expect(popup.tab.id, popup.tab.url), "script", popup)
        for call in filter(self._is_beside_denied, self.active.values()):
            if isinstance(router := popup.tab.network.handler, Router):
                router.guard_arrival(call)

    def _is_beside_denied(self, call: PendingCall) -> bool:
        """Whether it is an action that nobody approved, on an origin that has a denied tool."""
        denied = denied_on(self._context.approvals, call.document.origin)
        return call.state.began.kind == "action" and call.needs_approval and bool(denied)

    def guard_arrival(self, call: PendingCall) -> None:
        """A link may lead to a page that writes as it loads, so that page's own writes are stopped."""

        def end() -> None:
            if self._arrived_by is call:
                self._arrived_by = None

        self._arrived_by = call
        self._tab.network.begin_intercepting()
        asyncio.get_running_loop().call_later(_ARRIVAL_GUARDED_FOR, end)

    def _stops_arrivals_write(self, url: str) -> bool:
        if not (self._arrived_by and origin_of(url) == self._arrived_by.document.origin):
            return False
        self._arrived_by.on_late_write()
        return True

    def on_command(self) -> None:
        self._arrived_by = None

    def _each(self, do: Callable[[PendingCall], object], document: Document | None = None) -> None:
        for call in [call for call in self.active.values() if document in (None, call.document)]:
            do(call)

    def _tell_all(self, event: ev.Event) -> None:
        self._each(lambda call: call.tell(event))

    def _candidates(self) -> list[Candidate]:
        return [call.candidate() for call in self.active.values()]

    def _on_change(self, call: PendingCall) -> None:
        state = call.state
        if state.stopped and self._tab.dialog and list(self.active) == [call.id]:
            self._tab.answer_dialog(accept=False)
        self._tab.network.review_navigations()
        if call in self._holding and (state.over or not state.holds_writes):
            self._holding.remove(call)
            self._tab.network.decide(state.requests, "drop" if state.holds_writes else "send")
            if not state.holds_writes:
                self._forget(lambda each: each.state.began.kind == "form")
        if state.over and call.id in self.active:
            del self.active[call.id]
            seconds = call.drop_writes_for if call.needs_approval else 0
            if state.navigation and not call.popup and self._is_beside_denied(call):
                self.guard_arrival(call)
            if seconds:
                self._withdrawn[call.id] = call
                asyncio.get_running_loop().call_later(seconds, self._withdrawn.pop, call.id, None)
            if state.holds_writes or not (state.answer and state.answer.idle):
                call.document.tell("end", call.id, seconds * 1000)
        self._context.condition.notify()

    def _forget(self, matches: Callable[[PendingCall], bool]) -> None:
        for id in [id for id, call in self._withdrawn.items() if matches(call)]:
            del self._withdrawn[id]

    def _on_document_removed(self, event: tab_events.DocumentRemoved) -> None:
        for call in filter(self._is_beside_denied, self.active.values()):
            if call.document is event.document:
                self.guard_arrival(call)
        self._each(lambda call: call.tell(ev.DocumentLost()), event.document)
        self._forget(lambda call: call.document is event.document)

    def _on_message(self, event: tab_events.MessageReceived) -> None:
        document, id, message = event
        call = self.active.get(id)
        match message:
            case Leader():
                self._leader = "" if call and call.document.origin != document.origin else id
            case Leaving():
                self._each(lambda call: call.on_leaving(), document)
                self._tab.network.review_navigations()
            case SecretsSent(url, fields):
                for name, value in fields:
                    self._context.secrets.learn(value, origin_of(url), name)
            case ev.WriteHeld() if id in self._withdrawn:
                self._withdrawn[id].on_late_write()
            case Progress(values):
                if call and call.document is document:
                    call.on_progress(values)
            case StepRequest():
                if call and call.document is document:
                    call.on_step_request(message)
            case _ if call and call.document is document:
                call.tell(message)

    def _on_navigation(self, navigation: ev.Navigation, cause: Cause, popup: Popup | None = None) -> None:
        leader, self._leader = "" if popup or cause == "other" else self._leader, ""
        self._led, leader = (navigation, leader), "" if leader == PERSON else leader
        owners = navigation_owners(
            navigation, cause, self._candidates(), top=self._tab.id, leader=leader, popup=popup is not None
        )
        for call in list(self.active.values()):
            if call.navigation is navigation and not (
                navigation.committed or call.id == leader or call.reports_progress
            ):
                call.tell(ev.NavigationOvertaken())
            if began := owners.get(call.id):
                call.follow(navigation, began, popup if began.own else None)

    def _on_navigation_finished(self, event: tab_events.NavigationFinished) -> None:
        self._each(lambda call: call.on_navigation_finished(event.navigation))

    def _on_download(self, event: ev.DownloadChanged) -> None:
        working = [call for call in self.active.values() if not call.state.awaits_person]
        if event.state == "began" and len(working) > 1:
            working = [call for call in working if call.state.expects_download or call.state.own_navigation]
        for call in working:
            call.tell(event)

    def _on_request_event(self, event: ev.RequestRedirected | ev.RequestEnded) -> None:
        for call in [call for call in self.active.values() if event.id in call.state.requests]:
            call.tell(event)

    def _on_request_ended(self, event: ev.RequestEnded) -> None:
        self._on_request_event(event)
        if event.id in self._late_writes:
            self._late_writes.remove(event.id)
            if (status := event.http_status or 0) >= 400:
                self._context.add_notice(f"An earlier call wrote later, and the site answered HTTP {status}.")

    @property
    def is_idle(self) -> bool:
        return not (self.active or self._withdrawn or self._arrived_by)

    @property
    def holds_writes(self) -> bool:
        return bool(self._holding or self._withdrawn or self._arrived_by)

    def on_request(self, request: Outgoing) -> Decision:
        polls = request in self._background
        owners = request_owners(request, self._candidates(), polls=polls) if self.active else {}
        calls = [self.active[id] for id in owners]
        explained = any(owners[call.id].certain or call.state.approved for call in calls)
        writes = request.method not in ev.READ_METHODS and not (
            request.method == "POST" and is_graphql_query(request.body)
        )
        self.write_count += writes and request.same_origin
        can_ask = any(call.state.holds_writes and not call.state.document_lost for call in calls)
        awaited = explained or request.initiator.person or can_ask
        if writes and not awaited and self._stops_arrivals_write(request.url):
            return "drop"
        if self._withdrawn and not explained:
            withdrawn = [call.candidate() for call in self._withdrawn.values()]
            for id, sent in request_owners(request, withdrawn, polls=polls).items():
                # An action is guarded for much longer, so there a write must show that it is the action's.
                # A worker's write cannot show that, so beside a denied tool it is enough that it may be.
                late = self._withdrawn[id]
                if late.state.began.kind == "form":
                    suspect = sent.writes
                else:
                    unowned = not awaited and self._is_beside_denied(late)
                    suspect = writes and (sent.certain or sent.carries_input or unowned)
                if suspect and not sent.analytics:
                    late.on_late_write()
                    return "drop"
        if not self.active or (not owners and request.initiator.since is not None):
            self._background.add(request)
        by_call = request.initiator.calls not in ((), (PERSON,))
        if by_call and request.same_origin and request.method != "GET" and not owners:
            self._late_writes.add(request.id)
        for call in calls:
            call.tell(owners[call.id])
            if call.state.holds_writes and not call.state.over:
                self._holding.add(call)
        recorded = [call.state.requests.get(request.id) for call in calls]
        return "hold" if any(each and each.held for each in recorded) else "send"

    def on_post(self, frame: str, url: str) -> Decision:
        leader = self._led[1] if self._led and self._led[0] is self._tab.navigations.of(frame) else ""
        if leader in self._withdrawn:
            self._withdrawn[leader].on_late_write()
            return "drop"
        if not self.active and leader != PERSON and self._stops_arrivals_write(url):
            return "drop"
        forms = [call for call in self._withdrawn.values() if call.state.began.kind == "form"]
        for call in (*self._holding, *forms) if leader != PERSON else ():
            # A form's own document guards its submissions, so that leaves the frames around it.
            if call.state.holds_writes and (
                call.state.began.kind == "action" or frame not in (self._tab.id, call.document.frame)
            ):
                if call.state.stopped or call.state.over:
                    return "drop"
                if ("POST", url) not in call.state.held_writes:
                    call.tell(ev.WriteHeld("POST", url))
                return "hold"
        return "send"

    def may_leave(self, frame: str) -> bool:
        """An answer that is on its way would be lost with its document, so the next page waits for it."""
        here = [call for call in self.active.values() if call.document.frame == frame]
        return all(
            call.state.answer or call.state.stopped or call.state.over or call.has_left for call in here
        )
