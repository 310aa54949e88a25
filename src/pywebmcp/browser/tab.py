"""One tab: its documents, navigations and dialogs, as events with no protocol detail."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from pywebmcp.browser import events
from pywebmcp.browser.cdp.connection import CDPSession, ProtocolError
from pywebmcp.browser.cdp.webmcp_domain import parse_response
from pywebmcp.browser.document import Document, TargetClosed
from pywebmcp.browser.embedding import Embedding
from pywebmcp.browser.failed_requests import FailedRequests
from pywebmcp.browser.file_chooser import FileChooser
from pywebmcp.browser.messages import parse_message
from pywebmcp.browser.navigations import Navigations
from pywebmcp.browser.network import Network, RequestHandler
from pywebmcp.browser.scripts import AGENT, CHANNEL, agent_source, polyfill_source
from pywebmcp.browser.startup import Startup
from pywebmcp.browser.top_scripts import TopScripts
from pywebmcp.core.attribution import Cause
from pywebmcp.core.call import new_call_id
from pywebmcp.core.events import DialogClosed, Navigation, TabLost
from pywebmcp.core.origins import BLANK, OPAQUE, origin_of
from pywebmcp.core.outcome import Dialog
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

_CAUSES: dict[str, Cause] = {
    "scriptInitiated": "script",
    "anchorClick": "script",
    "reload": "script",
    "formSubmissionGet": "form",
    "formSubmissionPost": "form",
}
_INPUT = "input "
_KEPT_ERRORS = 5
_DIALOG_CLOSE_TIMEOUT = 1.0
_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
_TOOL_FAILURE = re.compile(r"WebMCP tool execution failed: (?:Uncaught )?(?:Error: )?(.*)", re.DOTALL)


class Tab:
    def __init__(
        self, session: CDPSession, attachment: Json, may_open: Callable[[str], bool] | None, *, attached: bool
    ) -> None:
        target = attachment["targetInfo"]
        self.attached = attached
        """The person opened this tab, so it is never ours to close."""
        self._held: bool = attachment["waitingForDebugger"]
        self.id: str = target["targetId"]
        """Also the id of the top frame."""
        self.opener: str | None = target.get("openerId")
        self._url: str = target["url"] or BLANK
        self.session = session
        self.documents: dict[str, Document] = {}
        self.embedding = Embedding(self.documents)
        self.file_chooser = FileChooser(self.documents)
        self.drag_data: Json | None = None
        """What the HTML drag that our pointer has begun carries."""
        self.dialog: Dialog | None = None
        self.dialog_id: str | None = None
        """Answers the open dialog, whether or not a call is behind it."""
        self.gone: Reason | None = None
        self.events = events.Emitter()
        self.arrival = Navigation(self.id, self.url)
        """The navigation that brought the top document."""
        self.script_errors: list[str] = []
        self.failed_requests = FailedRequests(self.id)
        self.navigations = Navigations(self._on_navigation_finished, lambda: bool(self.dialog))
        self.network = Network(self.documents, self.navigations, self.events, may_open)
        self.startup = Startup(self.id, self.navigations, self.ping)
        self._scripts = TopScripts(session)
        self._monitors_calls = False
        self._indexed_db_changes = 0
        self._clicked: tuple[str, str] | None = None
        """The frame and URL of a link that the person has just clicked."""
        self._showing: Dialog | None = None
        """Unlike `dialog`, it stays until the browser says that it has closed."""
        self._frames: dict[str, CDPSession] = {}
        self._handlers: dict[str, Callable[[CDPSession, Json], None]] = {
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
            "Page.fileChooserOpened": self.file_chooser.on_opened,
            "Input.dragIntercepted": self._on_drag,
            "Storage.indexedDBContentUpdated": self._on_indexed_db_changed,
            "Network.responseReceived": self._on_response,
            "Target.attachedToTarget": self._on_frame_attached,
            "Target.detachedFromTarget": lambda _, event: self._end_frame(event["sessionId"]),
            "Inspector.targetCrashed": self._on_crash,
            "Network.requestWillBeSentExtraInfo": lambda _, event: self.navigations.on_sent(event),
            "WebMCP.toolInvoked": self._on_invoked,
            "WebMCP.toolResponded": self._on_responded,
            **self.network.handlers,
        }

    @property
    def url(self) -> str:
        """Without `user:password@`, since it goes to models and logs."""
        return _CREDENTIALS.sub(r"\1", self._url)

    @property
    def top(self) -> Document | None:
        return self.documents.get(self.id)

    @property
    def loading(self) -> bool:
        return self.navigations.of(self.id) is not None

    def monitor_calls(self) -> None:
        """Emit everyone's calls. That sends each result twice. Call it before `start`."""
        self._monitors_calls = True

    def start(self, handler: RequestHandler, scripts: Sequence[str]) -> None:
        """`scripts` are more of ours for each top document."""
        self.network.route(handler)
        # Without this, a tab in the background gets slow timers and no animation frames.
        self.session.post("Emulation.setFocusEmulationEnabled", {"enabled": True})
        self._prepare(self.session, held=self._held, scripts=scripts)

    def replace_scripts(self, scripts: Sequence[str]) -> None:
        """Use these in place of the scripts that `start` got. The new ones run in the open document too."""
        self._scripts.replace(scripts)

    def _prepare(self, session: CDPSession, *, held: bool, scripts: Sequence[str] = ()) -> None:
        """A target that is not held for us has a document already, whose headers we never saw."""
        session.on_event = partial(self._dispatch, session)
        session.post("Page.enable")
        session.post("Runtime.enable")
        session.post("Runtime.addBinding", {"name": CHANNEL})
        session.post(
            "Page.addScriptToEvaluateOnNewDocument", {"source": polyfill_source(), "runImmediately": held}
        )
        session.post(
            "Page.addScriptToEvaluateOnNewDocument", {"source": agent_source(), "runImmediately": True}
        )
        if session is self.session:
            self._scripts.replace(scripts)
        self.network.prepare(session)
        if self._monitors_calls:
            session.post("WebMCP.enable")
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

    async def send(self, method: str, params: Json | None = None) -> Json:
        try:
            return await self.session.send(method, params)
        except ProtocolError as error:
            raise TargetClosed(str(error)) from error

    def _acknowledged(self, method: str, params: Json) -> asyncio.Event:
        answered = asyncio.Event()
        self.session.post(method, params, lambda reply: answered.set())
        return answered

    def ping(self) -> asyncio.Event:
        """Set once the main thread is free. A navigation that waits for its server holds it back."""
        return self._acknowledged("Runtime.evaluate", {"expression": "0"})

    async def indexed_db_changes(self) -> int:
        """How often the top document's origin has written to IndexedDB, since this was first asked."""
        if self.top:
            with suppress(TargetClosed):  # an opaque origin has no storage
                await self.send("Storage.trackIndexedDBForOrigin", {"origin": self.top.origin})
        return self._indexed_db_changes

    def _on_indexed_db_changed(self, session: CDPSession, event: Json) -> None:
        self._indexed_db_changes += 1

    def terminate_script(self) -> None:
        """It is too late once the next page waits for the main thread. It ends no synchronous request."""
        self.session.post("Runtime.terminateExecution")

    def allow_scripts(self, *, allowed: bool) -> asyncio.Event:
        """This arrives even while a script runs. The next page inherits it once the event is set."""
        return self._acknowledged("Emulation.setScriptExecutionDisabled", {"value": not allowed})

    def navigate(self, url: str) -> Navigation:
        navigation = self.navigations.command(self.id, url)
        self.network.expect_command(self.id)

        def on_reply(reply: Json | ProtocolError) -> None:
            if isinstance(reply, ProtocolError) or "loaderId" not in reply:  # or only the fragment changed
                self.navigations.cut_short(
                    navigation, str(reply) if isinstance(reply, ProtocolError) else None
                )
            else:
                self.navigations.on_reply(navigation)

        self.session.post("Page.navigate", {"url": url}, on_reply)
        return navigation

    def stop_loading(self) -> None:
        self.session.post("Page.stopLoading")
        self.navigations.end(self.id)

    def answer_dialog(self, *, accept: bool, text: str = "") -> None:
        def on_reply(reply: Json | ProtocolError) -> None:
            if isinstance(reply, ProtocolError) and not self.attached:
                asyncio.get_running_loop().call_later(_DIALOG_CLOSE_TIMEOUT, self._break_deadlock, showing)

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
        self.network.drop_paused()
        browser = self.session.connection.browser
        if self.attached:
            browser.post("Target.detachFromTarget", {"sessionId": self.session.id})
        else:
            browser.post("Target.closeTarget", {"targetId": self.id})

    def end(self, why: Reason) -> None:
        """The tab was closed or has crashed, or the browser is lost."""
        self.gone, self.dialog, self.dialog_id = why, None, None
        self.events.emit(TabLost(why))
        for id in list(self._frames):
            self._end_frame(id)
        self._drop(lambda document: True)
        self.navigations.end_all()
        self.session.abandon()

    def _dispatch(self, session: CDPSession, method: str, event: Json) -> None:
        if handle := self._handlers.get(method):
            handle(session, event)
        self.startup.on_event(method, event)
        self.failed_requests.on_event(method, event)

    def _on_navigation_finished(self, navigation: Navigation) -> None:
        if navigation.frame == self.id:
            self.startup.on_loaded()
        self.events.emit(events.NavigationFinished(navigation))

    def _on_drag(self, session: CDPSession, event: Json) -> None:
        self.drag_data = event["data"]

    def _on_invoked(self, session: CDPSession, event: Json) -> None:
        self.events.emit(
            events.ToolInvoked(*(event[key] for key in ("invocationId", "frameId", "toolName", "input")))
        )

    def _on_responded(self, session: CDPSession, event: Json) -> None:
        self.events.emit(events.ToolResponded(event["invocationId"], partial(parse_response, event)))

    def _add(self, document: Document) -> None:
        self._drop(lambda each: each.frame == document.frame)
        self.documents[document.frame] = document
        self.events.emit(events.DocumentAdded(document))

    def _drop(self, matches: Callable[[Document], bool]) -> None:
        for document in [each for each in self.documents.values() if matches(each)]:
            del self.documents[document.frame]
            self.events.emit(events.DocumentRemoved(document))

    def _find(self, session: CDPSession, context: int | None) -> Document | None:
        documents = self.documents.values()
        return next((each for each in documents if each.session is session and each.context == context), None)

    def _on_context(self, session: CDPSession, event: Json) -> None:
        context = event["context"]
        if (details := context.get("auxData", {})).get("isDefault"):
            frame, origin = details["frameId"], context["origin"]
            origin = OPAQUE if origin in ("", "://") else origin
            self._add(Document(session, context["id"], context["uniqueId"], frame, origin, frame == self.id))

    def _on_context_gone(self, session: CDPSession, event: Json) -> None:
        self._drop(lambda document: document.unique_context == event["executionContextUniqueId"])

    def _on_contexts_gone(self, session: CDPSession, event: Json) -> None:
        self._drop(lambda document: document.session is session)

    def _on_message(self, session: CDPSession, event: Json) -> None:
        document = self._find(session, event["executionContextId"])
        if document is None or event["name"] != CHANNEL:
            return
        if event["payload"] == "changed":
            self.events.emit(events.ToolsChanged(document))
            return
        with suppress(ValueError, RecursionError, KeyError, TypeError):
            if event["payload"].startswith(_INPUT):
                step = dict(json.loads(event["payload"].removeprefix(_INPUT)))
                self.events.emit(events.InputReported(document, step))
                return
            match json.loads(event["payload"]):
                case {"id": str(id), "event": str(name), "values": dict(values)}:
                    if message := parse_message(name, values):
                        self.events.emit(events.MessageReceived(document, id, message))
                case {"clicked": str(url)}:
                    self._clicked = document.frame, url

    def _on_exception(self, session: CDPSession, event: Json) -> None:
        details = event["exceptionDetails"]
        document = self._find(session, details.get("executionContextId"))
        if document and document.top and len(self.script_errors) < _KEPT_ERRORS:
            text = details.get("exception", {}).get("description") or details["text"]
            if AGENT not in text:
                self.script_errors.append(text.partition("\n")[0])

    def _on_log(self, session: CDPSession, event: Json) -> None:
        if failure := _TOOL_FAILURE.match(event["entry"]["text"]):
            self.events.emit(events.ToolFailureLogged(failure[1]))

    def _on_navigation_request(self, session: CDPSession, event: Json) -> None:
        # Anything but a web URL goes to another program, and leaves the page where it is.
        if event["disposition"] == "currentTab" and event["url"].startswith(("http", "about:", "blob:")):
            navigation = self.navigations.expect(event["frameId"], event["url"])
            clicked, self._clicked = self._clicked == (event["frameId"], event["url"]), None
            cause = "other" if clicked else _CAUSES.get(event["reason"], "other")
            self.events.emit(events.NavigationRequested(navigation, cause))

    def _on_navigated(self, session: CDPSession, event: Json) -> None:
        frame = event["frame"]
        if frame["id"] == self.id:
            self._url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            self.arrival = self.navigations.of(self.id) or Navigation(self.id, self.url)
            self.gone, self.script_errors, self._showing = None, [], None
            if event["type"] == "BackForwardCacheRestore":
                self._scripts.catch_up()
        # A frame's first real document takes over the JavaScript context of its blank one.
        if document := self.documents.get(frame["id"]):
            self.events.emit(events.ToolsChanged(document))
        self.navigations.on_committed(frame, restored=event["type"] == "BackForwardCacheRestore")

    def _on_url_changed(self, session: CDPSession, event: Json) -> None:
        if event["frameId"] == self.id:
            self._url = event["url"]
            self.events.emit(events.UrlChanged(self.url))

    def _on_frame_detached(self, session: CDPSession, event: Json) -> None:
        self._drop(lambda document: document.frame == event["frameId"] and document.session is session)
        if event["reason"] == "remove":
            self.navigations.end(event["frameId"])

    def _on_dialog(self, session: CDPSession, event: Json) -> None:
        document = self.documents.get(event.get("frameId", ""))
        origin = document.origin if document else origin_of(event["url"])
        self._showing = Dialog(event["type"], event["message"], origin, event.get("defaultPrompt", ""))
        self._set_dialog(self._showing)

    def _on_dialog_closed(self, session: CDPSession, event: Json) -> None:
        closed, self._showing = self._showing, None
        asked = closed is not None and closed.type in ("confirm", "prompt")
        self.events.emit(DialogClosed(asked and not event["result"]))
        self._set_dialog(None)

    def _set_dialog(self, dialog: Dialog | None) -> None:
        if dialog is not self.dialog:
            self.dialog, self.dialog_id = dialog, new_call_id() if dialog else None
            self.events.emit(events.DialogChanged(dialog))

    def _on_response(self, session: CDPSession, event: Json) -> None:
        if event["type"] == "Document":
            self.navigations.on_response(event)
            self.embedding.on_response(event)
        else:
            self.network.on_response(event)

    def _on_frame_attached(self, session: CDPSession, event: Json) -> None:
        child = CDPSession(session.connection, event["sessionId"])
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

    def _on_crash(self, session: CDPSession, event: Json) -> None:
        if session is self.session:
            self.end(Reason.TAB_CRASHED)
        else:
            self._on_contexts_gone(session, event)
            session.abandon()
