"""Keeping a browser's adapters as their files have them. Their code is loaded only once there is one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakSet

from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.discovery import Discovery
from pywebmcp.browser.document import Document
from pywebmcp.config.adapter_specs import user_folder
from pywebmcp.config.stamps import Stamp, stamp
from pywebmcp.core.registry import Entry

if TYPE_CHECKING:
    from pywebmcp.adapters.loader import Adapter
    from pywebmcp.bridge.adapters.loaded import Adapters


class AdapterWatch:
    """One for a browser and its contexts."""

    def __init__(self, context: BrowserContext) -> None:
        self.adapters: Adapters | None = None
        self.discoveries: WeakSet[Discovery] = WeakSet()
        """One for each tab."""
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

    def remove(self, name: str, context: BrowserContext) -> None:
        self._loaded(context).remove(name)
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
            for discovery in self.discoveries:
                discovery.replace_scripts(adapters.scripts)
