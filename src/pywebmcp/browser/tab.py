"""One tab: its documents, navigations and dialogs, told to a listener with no protocol detail."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

from pywebmcp.browser.cdp.connection import ProtocolError, Session
from pywebmcp.browser.cdp.embedding import Embedding
from pywebmcp.browser.cdp.webmcp_domain import CallMonitor
from pywebmcp.browser.document import Document
from pywebmcp.browser.messages import Message, parse_message
from pywebmcp.browser.navigations import Navigations
from pywebmcp.browser.network import Network, NetworkListener
from pywebmcp.browser.scripts import AGENT, CHANNEL, agent_source, polyfill_source
from pywebmcp.core.attribution import Cause
from pywebmcp.core.events import Navigation
from pywebmcp.core.origins import BLANK, OPAQUE, origin_of
from pywebmcp.core.outcome import Dialog
from pywebmcp.core.tools import Json

_CAUSES: dict[str, Cause] = {
    "scriptInitiated": "script",
    "anchorClick": "script",
    "reload": "script",
    "formSubmissionGet": "form",
    "formSubmissionPost": "form",
}
_KEPT_ERRORS = 5
_DIALOG_TO_CLOSE = 1.0
_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
_TOOL_FAILURE = re.compile(r"WebMCP tool execution failed: (?:Uncaught )?(?:Error: )?(.*)", re.DOTALL)


class TabListener(Protocol):
    def on_document(self, document: Document) -> None: ...
    def on_document_gone(self, document: Document) -> None: ...
    def on_tools_changed(self, document: Document) -> None: ...
    def on_message(self, document: Document, call_id: str, message: Message) -> None: ...
    def on_navigation(self, navigation: Navigation, cause: Cause) -> None: ...
    def on_landed(self, navigation: Navigation) -> None: ...
    def on_tool_failure(self, message: str) -> None: ...
    def on_dialog(self) -> None: ...
    def on_dialog_closed(self, *, dismissed: bool) -> None: ...
    def on_gone(self, why: str) -> None: ...


class Tab:
    listener: TabListener

    def __init__(
        self, session: Session, attachment: Json, may_open: Callable[[str], bool] | None, *, borrowed: bool
    ) -> None:
        target = attachment["targetInfo"]
        self.borrowed = borrowed
        """The person opened this tab, so it is never ours to close."""
        self._held: bool = attachment["waitingForDebugger"]
        self.id: str = target["targetId"]
        """Also the id of the top frame."""
        self.opener: str | None = target.get("openerId")
        self._url: str = target["url"] or BLANK
        self.session = session
        self.documents: dict[str, Document] = {}
        self.embedding = Embedding(self.documents)
        self.dialog: Dialog | None = None
        self.gone: str | None = None
        self.arrival = Navigation(self.id, self.url)
        """The navigation that brought the top document."""
        self.script_errors: list[str] = []
        self.scripts: list[str] = []
        """More of ours for each top document. Set it before `start`."""
        self.tap: CallMonitor | None = None
        """Hears of everyone's calls. Set it before `start`."""
        self.navigations = Navigations(
            lambda navigation: self.listener.on_landed(navigation), lambda: bool(self.dialog)
        )
        self.network = Network(self.documents, self.navigations, may_open)
        self._clicked: tuple[str, str] | None = None
        """The frame and URL of a link that the person has just clicked."""
        self._showing: Dialog | None = None
        """Unlike `dialog`, it stays until the browser says that it has closed."""
        self._frames: dict[str, Session] = {}
        self._handlers: dict[str, Callable[[Session, Json], None]] = {
            "Runtime.executionContextCreated": self._on_context,
            "Runtime.executionContextDestroyed": self._on_context_gone,
            "Runtime.executionContextsCleared": self._on_contexts_gone,
            "Runtime.bindingCalled": self._on_message,
            "Runtime.exceptionThrown": self._on_exception,
            "Log.entryAdded": self._on_log,
            "Page.frameRequestedNavigation": self._on_navigation_request,
            "Page.frameStartedNavigating": lambda _, event: self.navigations.on_started(event),
            "Page.frameNavigated": self._on_navigated,
            "Page.navigatedWithinDocument": self._on_url_changed,
            "Page.frameStoppedLoading": lambda _, event: self.navigations.on_stopped(event),
            "Page.frameDetached": self._on_frame_detached,
            "Page.javascriptDialogOpening": self._on_dialog,
            "Page.javascriptDialogClosed": self._on_dialog_closed,
            "Network.responseReceived": self._on_response,
            "Target.attachedToTarget": self._on_frame_attached,
            "Target.detachedFromTarget": lambda _, event: self._end_frame(event["sessionId"]),
            "Inspector.targetCrashed": self._on_crash,
            **self.network.handlers,
        }

    @property
    def url(self) -> str:
        """Without `user:password@`, since it goes to models and logs."""
        return _CREDENTIALS.sub(r"\1", self._url)

    @property
    def top(self) -> Document | None:
        return self.documents.get(self.id)

    def start(self, listener: TabListener, network_listener: NetworkListener) -> None:
        self.listener, self.network.listener = listener, network_listener
        # Without this, a tab in the background gets slow timers and no animation frames.
        self.session.post("Emulation.setFocusEmulationEnabled", {"enabled": True})
        self._prepare(self.session, held=self._held)

    def _prepare(self, session: Session, *, held: bool) -> None:
        """A target that is not held for us has a document already, whose headers we never saw."""
        session.on_event = partial(self._dispatch, session)
        session.post("Page.enable")
        session.post("Runtime.enable")
        session.post("Runtime.addBinding", {"name": CHANNEL})
        session.post(
            "Page.addScriptToEvaluateOnNewDocument", {"source": polyfill_source(), "runImmediately": held}
        )
        for source in agent_source(), *(self.scripts if session is self.session else ()):
            session.post("Page.addScriptToEvaluateOnNewDocument", {"source": source, "runImmediately": True})
        self.network.prepare(session)
        if self.tap:
            self.tap.prepare(session)
        if not held:
            session.post("Log.enable")
        session.post(
            "Target.setAutoAttach",
            {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True},
        )
        session.post("Runtime.runIfWaitingForDebugger")

    async def prepared(self) -> None:
        """A navigation that overtakes the preparation would arrive unwatched."""
        await self.session.send("Page.getFrameTree")

    def navigate(self, url: str) -> Navigation:
        self.navigations.end(self.id)
        navigation = self.navigations.expect(self.id, url)
        self.network.expect_command(self.id)

        def on_reply(reply: Json | ProtocolError) -> None:
            if isinstance(reply, ProtocolError):
                navigation.error = str(reply)
            elif "loaderId" in reply:
                return
            else:
                navigation.committed = True  # only the fragment changed
            if self.navigations.of(self.id) is navigation:
                self.navigations.end(self.id)

        self.session.post("Page.navigate", {"url": url}, on_reply)
        return navigation

    def stop_loading(self) -> None:
        self.session.post("Page.stopLoading")
        self.navigations.end(self.id)

    def answer_dialog(self, *, accept: bool, text: str = "") -> None:
        def on_reply(reply: Json | ProtocolError) -> None:
            if isinstance(reply, ProtocolError) and not self.borrowed:
                asyncio.get_running_loop().call_later(_DIALOG_TO_CLOSE, self._break_deadlock, showing)

        showing = self._showing
        self.session.post("Page.handleJavaScriptDialog", {"accept": accept, "promptText": text}, on_reply)
        self._set_dialog(None)

    def _break_deadlock(self, showing: Dialog | None) -> None:
        """Once the next page is ready, Chromium takes no answer for the dialog that holds it back.

        Only another navigation closes that dialog. Asking for the same page could repeat its effect.
        """
        if showing and showing is self._showing and not self.gone:
            self.navigate(BLANK)

    def close(self) -> None:
        browser = self.session.connection.browser
        if self.borrowed:
            browser.post("Target.detachFromTarget", {"sessionId": self.session.id})
        else:
            browser.post("Target.closeTarget", {"targetId": self.id})

    def end(self, why: str) -> None:
        """The tab was closed or has crashed, or the browser is lost."""
        self.gone, self.dialog = why, None
        self.listener.on_gone(why)
        for id in list(self._frames):
            self._end_frame(id)
        self._drop(lambda document: True)
        self.navigations.end_all()
        self.session.abandon()

    def _dispatch(self, session: Session, method: str, event: Json) -> None:
        if handle := self._handlers.get(method):
            handle(session, event)
        if self.tap:
            self.tap.on_event(method, event)

    def _add(self, document: Document) -> None:
        self._drop(lambda each: each.frame == document.frame)
        self.documents[document.frame] = document
        self.listener.on_document(document)

    def _drop(self, matches: Callable[[Document], bool]) -> None:
        for document in [each for each in self.documents.values() if matches(each)]:
            del self.documents[document.frame]
            self.listener.on_document_gone(document)

    def _find(self, session: Session, context: int | None) -> Document | None:
        documents = self.documents.values()
        return next((each for each in documents if each.session is session and each.context == context), None)

    def _on_context(self, session: Session, event: Json) -> None:
        context = event["context"]
        if (details := context.get("auxData", {})).get("isDefault"):
            frame, origin = details["frameId"], context["origin"]
            origin = OPAQUE if origin in ("", "://") else origin
            self._add(Document(session, context["id"], context["uniqueId"], frame, origin, frame == self.id))

    def _on_context_gone(self, session: Session, event: Json) -> None:
        self._drop(lambda document: document.unique_context == event["executionContextUniqueId"])

    def _on_contexts_gone(self, session: Session, event: Json) -> None:
        self._drop(lambda document: document.session is session)

    def _on_message(self, session: Session, event: Json) -> None:
        document = self._find(session, event["executionContextId"])
        if document is None or event["name"] != CHANNEL:
            return
        if event["payload"] == "changed":
            self.listener.on_tools_changed(document)
            return
        with suppress(ValueError, RecursionError, KeyError, TypeError):
            match json.loads(event["payload"]):
                case {"id": str(id), "event": str(name), "values": dict(values)}:
                    if message := parse_message(name, values):
                        self.listener.on_message(document, id, message)
                case {"clicked": str(url)}:
                    self._clicked = document.frame, url

    def _on_exception(self, session: Session, event: Json) -> None:
        details = event["exceptionDetails"]
        document = self._find(session, details.get("executionContextId"))
        if document and document.top and len(self.script_errors) < _KEPT_ERRORS:
            text = details.get("exception", {}).get("description") or details["text"]
            if AGENT not in text:
                self.script_errors.append(text.partition("\n")[0])

    def _on_log(self, session: Session, event: Json) -> None:
        if failure := _TOOL_FAILURE.match(event["entry"]["text"]):
            self.listener.on_tool_failure(failure[1])

    def _on_navigation_request(self, session: Session, event: Json) -> None:
        # Anything but a web URL goes to another program, and leaves the page where it is.
        if event["disposition"] == "currentTab" and event["url"].startswith(("http", "about:", "blob:")):
            navigation = self.navigations.expect(event["frameId"], event["url"])
            clicked, self._clicked = self._clicked == (event["frameId"], event["url"]), None
            cause = "other" if clicked else _CAUSES.get(event["reason"], "other")
            self.listener.on_navigation(navigation, cause)

    def _on_navigated(self, session: Session, event: Json) -> None:
        frame = event["frame"]
        if frame["id"] == self.id:
            self._url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            self.arrival = self.navigations.of(self.id) or Navigation(self.id, self.url)
            self.gone, self.script_errors, self._showing = None, [], None
        # A frame's first real document takes over the JavaScript context of its blank one.
        if document := self.documents.get(frame["id"]):
            self.listener.on_tools_changed(document)
        self.navigations.on_committed(frame, restored=event["type"] == "BackForwardCacheRestore")

    def _on_url_changed(self, session: Session, event: Json) -> None:
        if event["frameId"] == self.id:
            self._url = event["url"]

    def _on_frame_detached(self, session: Session, event: Json) -> None:
        self._drop(lambda document: document.frame == event["frameId"] and document.session is session)
        if event["reason"] == "remove":
            self.navigations.end(event["frameId"])

    def _on_dialog(self, session: Session, event: Json) -> None:
        document = self.documents.get(event.get("frameId", ""))
        origin = document.origin if document else origin_of(event["url"])
        self._showing = Dialog(event["type"], event["message"], origin, event.get("defaultPrompt", ""))
        self._set_dialog(self._showing)

    def _on_dialog_closed(self, session: Session, event: Json) -> None:
        closed, self._showing = self._showing, None
        asked = closed is not None and closed.type in ("confirm", "prompt")
        self.listener.on_dialog_closed(dismissed=asked and not event["result"])
        self._set_dialog(None)

    def _set_dialog(self, dialog: Dialog | None) -> None:
        if dialog is not self.dialog:
            self.dialog = dialog
            self.listener.on_dialog()

    def _on_response(self, session: Session, event: Json) -> None:
        if event["type"] == "Document":
            self.navigations.on_response(event)
            self.embedding.on_response(event)
        else:
            self.network.on_response(event)

    def _on_frame_attached(self, session: Session, event: Json) -> None:
        child = Session(session.connection, event["sessionId"])
        if event["targetInfo"]["type"] == "iframe":
            self._frames[event["sessionId"]] = child
            self._prepare(child, held=event["waitingForDebugger"])
            return

        def let_go(reply: object) -> None:
            session.post("Target.detachFromTarget", {"sessionId": child.id})
            child.end()

        # A worker stays paused for good if it is detached before it has been told to run.
        child.post("Runtime.runIfWaitingForDebugger", None, let_go)

    def _end_frame(self, session_id: str) -> None:
        if session := self._frames.pop(session_id, None):
            self._on_contexts_gone(session, {})
            self.network.forget(session)
            session.end()

    def _on_crash(self, session: Session, event: Json) -> None:
        if session is self.session:
            self.end("tab_crashed")
        else:
            self._on_contexts_gone(session, event)
            session.abandon()
