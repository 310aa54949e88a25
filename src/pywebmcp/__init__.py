"""WebMCP for Python: open a page and call the tools that it publishes.

with pywebmcp.launch() as browser:
    page = browser.open("https://rooms.example/")
    page.call("search_rooms", {"capacity": 4}).output
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pywebmcp import aio
    from pywebmcp.bridge.browser import OtherTab
    from pywebmcp.bridge.page import ToolList
    from pywebmcp.core.errors import BrowserError, CallError, ConfigError, PageError, WebMCPError
    from pywebmcp.core.outcome import Diagnosis, Dialog, Download, Image, Outcome
    from pywebmcp.core.policy import ApprovalRequest
    from pywebmcp.core.tools import Changes, Hints, Tool
    from pywebmcp.sync import Browser, Page, connect, launch

__all__ = [
    "ApprovalRequest",
    "Browser",
    "BrowserError",
    "CallError",
    "Changes",
    "ConfigError",
    "Diagnosis",
    "Dialog",
    "Download",
    "Hints",
    "Image",
    "OtherTab",
    "Outcome",
    "Page",
    "PageError",
    "Tool",
    "ToolList",
    "WebMCPError",
    "aio",
    "connect",
    "launch",
]

_HOMES = (
    "core.errors",
    "core.tools",
    "core.outcome",
    "core.policy",
    "sync",
    "bridge.browser",
    "bridge.page",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load on first use, so that `webmcp --help` and a web app never import browser code."""
        if name == "aio":
            return import_module("pywebmcp.aio")
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"pywebmcp.{home}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'pywebmcp' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
