"""Keeping a browser's adapters as their files have them. Their code is loaded only once there is one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.page import Page, PageOptions, ToolList
from pywebmcp.browser.document import Document
from pywebmcp.browser.tab import Tab
from pywebmcp.config.adapter_specs import user_folder
from pywebmcp.config.stamps import Stamp, stamp
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.registry import Entry
from pywebmcp.core.tools import Changes, Tool

if TYPE_CHECKING:
    from pywebmcp.adapters.loader import Adapter
    from pywebmcp.bridge.adapters.loaded import Adapters


class AdapterWatch:
    """One for a browser and its contexts."""

    def __init__(self, context: BrowserContext) -> None:
        self.adapters: Adapters | None = None
        self.pages: WeakSet[Page] = WeakSet()
        self._folder = user_folder() if context.settings.personal else None
        self._stamps: dict[str, Stamp] = {}
        self._policy = context.settings.policy
        self._read(context)

    def refresh(self, context: BrowserContext) -> None:
        """Take up edits, and changed rules. With none, this costs one `stat` for each file and folder."""
        edited = any(stamp(path) != known for path, known in self._stamps.items())
        if edited or context.settings.policy != self._policy:
            self._read(context)

    def add(self, adapter: Adapter | str, context: BrowserContext) -> None:
        self._loaded(context).add(adapter)
        self._read(context)

    def call_type(self, context: BrowserContext, entry: Entry[Document]) -> Callable[..., ToolCall]:
        if not self.adapters:
            return ToolCall
        call_type = self.adapters.call_type(entry)
        if call_type is not ToolCall:
            self.refresh(context)  # an edit while the person was asked must void their approval
        return call_type

    def _loaded(self, context: BrowserContext) -> Adapters:
        from pywebmcp.bridge.adapters.loaded import Adapters

        self.adapters = self.adapters or Adapters(context.settings.adapter, self._folder)
        return self.adapters

    def _read(self, context: BrowserContext) -> None:
        self._policy, folder = context.settings.policy, self._folder
        self._stamps = {str(folder): stamp(folder)} if folder else {}
        if not (self.adapters or context.settings.adapter or (folder and any(folder.glob("[!.]*")))):
            return
        adapters = self._loaded(context)
        before = adapters.scripts
        self._stamps |= adapters.read(self._policy, context.add_notice)
        if adapters.scripts != before:
            for page in [page for page in self.pages if not page.closed]:
                page.tab.replace_scripts(adapters.scripts)
                page.discovery.invalidate_all()


class WatchedPage(Page):
    """A page that takes up edited adapters before it opens a URL, lists its tools or calls one."""

    def __init__(self, id: str, tab: Tab, options: PageOptions, watch: AdapterWatch) -> None:
        super().__init__(id, tab, options)
        self._watch = watch
        watch.pages.add(self)

    async def goto(self, url: str) -> None:
        self._watch.refresh(self.context)
        await super().goto(url)

    async def tools(self) -> ToolList:
        self._watch.refresh(self.context)
        return await super().tools()

    async def tool(self, name: str) -> Tool | None:
        self._watch.refresh(self.context)
        return await super().tool(name)

    async def changes(self) -> Changes | None:
        self._watch.refresh(self.context)
        return await super().changes()

    async def call(self, *given: Any, **options: Any) -> Outcome:
        self._watch.refresh(self.context)
        return await super().call(*given, **options)
