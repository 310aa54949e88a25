"""The asynchronous API.

async with pywebmcp.aio.launch() as browser:
    page = await browser.open("https://rooms.example/")
    outcome = await page.call("search_rooms", {"capacity": 4})
"""

from __future__ import annotations

from typing import Unpack

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.settings import Options, load_settings

__all__ = ["Browser", "Page", "connect", "launch"]


def launch(*, confirm: Confirm | None = None, **options: Unpack[Options]) -> Browser:
    """Start a browser with WebMCP on. By default it has no window and a temporary profile.

    `confirm` is called when a request needs approval. It asks a person, and returns whether they approve.
    """
    return Browser(load_settings(options), confirm)


def connect(endpoint: str, *, confirm: Confirm | None = None, **options: Unpack[Options]) -> Browser:
    """Connect to a running browser by its DevTools URL. That browser keeps running after `close`."""
    options["connect"] = endpoint
    return launch(confirm=confirm, **options)
