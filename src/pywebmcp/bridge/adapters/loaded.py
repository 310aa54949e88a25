"""The adapters of one browser."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from pywebmcp.adapters.loader import installed, load_adapters
from pywebmcp.adapters.script import script_parts, tool_plan
from pywebmcp.bridge.adapters.call import RUNNER, AdapterCall
from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.browser.document import Document
from pywebmcp.browser.scripts import AGENT
from pywebmcp.core.registry import Entry


class Adapters:
    """The named adapters and the user's own, read once for a browser."""

    def __init__(self, specs: Sequence[str], notify: Callable[[str], None], personal: bool = True) -> None:
        adapters = load_adapters(specs)
        adapters += installed(adapters, notify) if personal else []
        self.scripts = script_parts(adapters, RUNNER, bridge=f"{AGENT}.adapters") if adapters else []
        self._plans = [tool_plan(adapter, name) for adapter in adapters for name in adapter.file.tools]

    def call_type(self, entry: Entry[Document]) -> Callable[..., ToolCall]:
        """If the site has a tool of the same name, the runner never reports on it, which does no harm."""
        name, origin = entry.registration.tool.name, entry.document.origin
        plans = {
            index: plan
            for index, plan in enumerate(self._plans)
            if plan["definition"]["name"] == name and any(re.search(each, origin) for each in plan["sites"])
        }
        return partial(AdapterCall, plans=plans) if plans and entry.document.top else ToolCall
