"""The file chooser that an action opens. It is never shown, and the person's own clicks still get theirs."""

from __future__ import annotations

import asyncio

from pywebmcp.browser.cdp.connection import CDPSession
from pywebmcp.browser.document import Document, Element
from pywebmcp.core.tools import Json


class FileChooser:
    def __init__(self, documents: dict[str, Document]) -> None:
        self.opened = asyncio.Event()
        """Set if one has opened since `intercept`."""
        self.field: Element | None = None
        """The file field of the last one, numbered by the browser. `showOpenFilePicker` has none."""
        self._documents = documents
        self._session: CDPSession | None = None

    def intercept(self, document: Document) -> None:
        self.opened.clear()
        if self._session is not document.session:
            self.release()
            self._session = document.session
            self._session.post("Page.setInterceptFileChooserDialog", {"enabled": True})

    def release(self) -> None:
        if self._session:
            self._session.post("Page.setInterceptFileChooserDialog", {"enabled": False})
        self._session = None

    def on_opened(self, session: CDPSession, event: Json) -> None:
        document, node = self._documents.get(event["frameId"]), event.get("backendNodeId")
        self.field = Element(document, node) if document and node else None
        self.opened.set()
