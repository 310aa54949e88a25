"""The events of a tab, and the emitter that gives each to any number of listeners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pywebmcp.browser.document import Document
from pywebmcp.browser.messages import Message
from pywebmcp.core.attribution import Cause
from pywebmcp.core.events import Navigation
from pywebmcp.core.outcome import Dialog, Outcome
from pywebmcp.core.tools import Json

E = TypeVar("E")


class Emitter:
    """Listeners hear an event at once, in the order in which they were added.

    A tab also emits `DialogClosed`, `DownloadChanged`, `RequestRedirected`, `RequestEnded` and `TabLost`
    from `core.events`, and each request as an `Outgoing`.
    """

    def __init__(self) -> None:
        self._listeners: defaultdict[type, list[Callable[[Any], object]]] = defaultdict(list)

    def on(self, kind: type[E], listener: Callable[[E], object]) -> None:
        self._listeners[kind].append(listener)

    def emit(self, event: object) -> None:
        for listener in self._listeners[type(event)]:
            listener(event)


class DocumentAdded(NamedTuple):
    document: Document


class DocumentRemoved(NamedTuple):
    document: Document


class ToolsChanged(NamedTuple):
    document: Document


class MessageReceived(NamedTuple):
    document: Document
    call_id: str
    message: Message


class InputReported(NamedTuple):
    """A step of the person's, as `js/actions/recorder.js` describes it."""

    document: Document
    step: Json


class NavigationRequested(NamedTuple):
    navigation: Navigation
    cause: Cause


class NavigationFinished(NamedTuple):
    navigation: Navigation


class UrlChanged(NamedTuple):
    """The page changed its URL without loading another."""

    url: str


class DialogChanged(NamedTuple):
    dialog: Dialog | None


class ToolFailureLogged(NamedTuple):
    """The browser logged what a tool threw. The log names no call."""

    message: str


class ToolInvoked(NamedTuple):
    """Anyone called a tool. It comes only after `Tab.monitor_calls`."""

    id: str
    frame: str
    name: str
    input: str


class ToolResponded(NamedTuple):
    """It may come twice for one id, or never."""

    id: str
    outcome: Callable[[], Outcome]
    """Reading a large result is slow, so it is left to whoever needs it."""
