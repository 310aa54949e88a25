"""Following a browser's downloads: which tab began each one, and how it ended.

A tab's own session says exactly which tab began a download, but is silent once the tab has closed. The
browser's session goes on, and gives the file's path. So both are heard, and the first to tell counts.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pywebmcp.browser.cdp.connection import Connection, ProtocolError
from pywebmcp.browser.chromium.download_folder import DownloadFolder
from pywebmcp.core.events import DownloadChanged
from pywebmcp.core.filenames import safe_name
from pywebmcp.core.outcome import Download
from pywebmcp.core.tools import Json

FAILED = "A download failed or was cancelled, so there is no file."
UNFINISHED = "A download has not finished yet."

_REPLY_TIMEOUT = 1.0


@dataclass(frozen=True, slots=True)
class _Owner:
    tabs: tuple[str, ...]
    """A tab, the tab that opened it, and so on."""
    context: str | None


@dataclass(slots=True)
class _Transfer:
    owner: _Owner
    folder: DownloadFolder | None
    suggested: str
    result: Download | str | None = None
    """The file, or a notice of why there is none. None while it runs."""
    announced: bool = False


@dataclass(slots=True)
class News:
    files: list[Download] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Downloads:
    """`on_change` hears the start and the end of each, for its tab and for the tabs that opened that one."""

    def __init__(self, connection: Connection, on_change: Callable[[str, DownloadChanged], None]) -> None:
        self._on_change = on_change
        self._browser = connection.browser
        self._tells_paths = False
        self._folders: dict[str | None, DownloadFolder] = {}
        self._tabs: dict[str, _Owner] = {}
        self._sessions: dict[str | None, _Owner] = {}
        self._transfers: dict[str, _Transfer] = {}
        connection.observers = {
            "Target.targetCreated": self._on_created,
            "Target.targetDestroyed": self._on_destroyed,
            "Target.attachedToTarget": self._on_attached,
            "Target.detachedFromTarget": self._on_detached,
            "Page.downloadWillBegin": self._on_begin,
            "Browser.downloadWillBegin": self._on_begin,
            "Page.downloadProgress": self._on_progress,
            "Browser.downloadProgress": self._on_progress,
        }

    def save_in(self, folder: DownloadFolder, context: str | None) -> None:
        """For a browser of ours. It handles this before any later command, so nobody need wait."""
        self._folders[context] = folder
        behavior = {"behavior": "allowAndName", "downloadPath": str(folder.incoming), "eventsEnabled": True}
        where = {"browserContextId": context} if context else {}
        self._browser.post("Browser.setDownloadBehavior", behavior | where)

    def listen(self, *, paths: bool) -> None:
        """For somebody else's browser, whose setting must stay as it is.

        The events come only with a setting, but then for every context. So an empty context gets the setting.
        Without `paths`, the browser's files are known to be on another machine.
        """
        self._tells_paths = paths

        def on_reply(reply: Json | ProtocolError) -> None:
            if isinstance(reply, dict) and (context := reply.get("browserContextId")):
                where = {"browserContextId": context}
                behavior = {"behavior": "deny", "eventsEnabled": True}
                self._browser.post("Browser.setDownloadBehavior", behavior | where)
                self._browser.post("Target.disposeBrowserContext", where)

        self._browser.post("Target.createBrowserContext", {"disposeOnDetach": True}, on_reply)

    async def take(self, tab: str) -> News:
        """What became of the downloads of a tab, its frames and its popups. Each is told once."""
        if not self._folders and self._of(tab):
            # The path follows the tab's event, and precedes this reply.
            with suppress(ProtocolError, TimeoutError):
                await asyncio.wait_for(self._browser.send("Browser.getVersion"), _REPLY_TIMEOUT)
        news = News()
        for guid, transfer in self._of(tab).items():
            if isinstance(transfer.result, Download):
                news.files.append(transfer.result)
            elif transfer.result or not transfer.announced:
                news.notices.append(transfer.result or UNFINISHED)
            transfer.announced = True
            if transfer.result:
                del self._transfers[guid]
        return news

    def close_context(self, context: str | None) -> None:
        """Clear up after a context that has ended."""
        if folder := self._folders.pop(context, None):
            for guid, transfer in list(self._transfers.items()):
                if transfer.folder is folder:
                    folder.discard(guid)
                    transfer.result = transfer.result or FAILED
                    if context:
                        del self._transfers[guid]
            folder.remove_if_empty()

    def close(self) -> None:
        for context in list(self._folders):
            self.close_context(context)

    def _of(self, tab: str) -> dict[str, _Transfer]:
        return {guid: each for guid, each in self._transfers.items() if tab in each.owner.tabs}

    def _add_tab(self, target: Json) -> _Owner:
        id, opener = target["targetId"], self._tabs.get(target.get("openerId", ""))
        owner = _Owner((id, *(opener.tabs if opener else ())), target.get("browserContextId"))
        return self._tabs.setdefault(id, owner)

    def _on_created(self, session: str | None, event: Json) -> None:
        """In somebody else's browser, a popup can download and close before we have attached to it."""
        if event["targetInfo"].get("openerId") in self._tabs:
            self._add_tab(event["targetInfo"])

    def _on_destroyed(self, session: str | None, event: Json) -> None:
        self._tabs.pop(event["targetId"], None)

    def _on_attached(self, session: str | None, event: Json) -> None:
        if owner := self._sessions.get(session) if session else self._add_tab(event["targetInfo"]):
            self._sessions[event["sessionId"]] = owner

    def _on_detached(self, session: str | None, event: Json) -> None:
        owner = self._sessions.pop(event["sessionId"], None)
        if owner and not session:
            self._tabs.pop(owner.tabs[0], None)

    def _on_begin(self, session: str | None, event: Json) -> None:
        owner = self._sessions.get(session) or self._tabs.get(event["frameId"])
        if owner and event["guid"] not in self._transfers:
            folder = self._folders.get(owner.context) or self._folders.get(None)
            self._transfers[event["guid"]] = _Transfer(owner, folder, event["suggestedFilename"])
            for tab in owner.tabs:
                self._on_change(tab, DownloadChanged("began", event["guid"]))

    def _on_progress(self, session: str | None, event: Json) -> None:
        transfer = self._transfers.get(event["guid"])
        if not transfer or event["state"] == "inProgress":
            return
        if event["state"] != "completed":
            transfer.result = FAILED
        elif not transfer.folder:
            if "filePath" in event or not transfer.result:
                transfer.result = self._as_told(transfer.suggested, event)
        elif not transfer.result:
            try:
                transfer.result = transfer.folder.keep(event["guid"], transfer.suggested)
            except OSError as error:
                where = transfer.folder.path
                transfer.result = f"A download could not be saved in {where}: {error.strerror}."
        state: Literal["completed", "canceled"] = (
            "canceled" if isinstance(transfer.result, str) else "completed"
        )
        for tab in transfer.owner.tabs:
            self._on_change(tab, DownloadChanged(state, event["guid"]))

    def _as_told(self, suggested: str, event: Json) -> Download:
        """Any endpoint may be on another machine, so a path counts only if that file is here."""
        download = Download(safe_name(suggested), None, int(event["receivedBytes"]))
        if self._tells_paths and "filePath" in event:
            with suppress(OSError, ValueError):
                if (path := Path(event["filePath"])).is_file() and path.stat().st_size == download.size:
                    return replace(download, name=path.name, path=path)
        return download
