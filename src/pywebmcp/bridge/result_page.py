"""Reading the page that holds a call's result."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from pywebmcp.bridge.page_facts import summarize
from pywebmcp.browser.document import Document, TargetClosed
from pywebmcp.browser.tab import Tab
from pywebmcp.core.call import STOP_TIMEOUT, Call
from pywebmcp.core.events import PageRead
from pywebmcp.core.verdict import needs_state, needs_summary

_READ_TIMEOUT = 5.0


async def read_result_page(call: Call, tab: Tab, document: Document, time_left: float) -> PageRead:
    """As much as the judge needs, and as the page gives in time."""
    summary = state = None
    wanted = needs_summary(call), needs_state(call)
    if any(wanted) and not tab.dialog:
        seconds = STOP_TIMEOUT if call.stopped else min(_READ_TIMEOUT, max(time_left, STOP_TIMEOUT))
        with suppress(TargetClosed, TimeoutError):
            async with asyncio.timeout(seconds):
                summary = await summarize(tab, document) if wanted[0] else None
                state = await document.describe() if wanted[1] else None
    return PageRead(summary, state)
