"""Asking a document about its elements, and going from a frame's element to its document and back."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from typing import TypeVar

from pywebmcp.bridge.context import BrowserContext
from pywebmcp.browser.document import Document, Element, TargetClosed
from pywebmcp.browser.tab import Tab
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason

T = TypeVar("T")

REPLY_TIMEOUT = 15.0


def stale() -> Refusal:
    cause = "That ref is not in this tab now: its element or its page has gone."
    return Refusal(Reason.STALE_REF, cause, "Nothing was done. Read the page again.")


async def answer(context: BrowserContext, tab: Tab, work: Awaitable[T], seconds: float = REPLY_TIMEOUT) -> T:
    """The page's answer, or a refusal if it gives none."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda task: context.condition.notify())
    try:
        await context.condition.until(lambda: task.done() or tab.dialog, seconds)
        with suppress(TargetClosed, ValueError, TypeError, KeyError):
            if task.done():
                return task.result()
    finally:
        task.cancel()
    raise Refusal(Reason.PAGE_BUSY, "The page is changing or does not respond.", "Read it again in a moment.")


async def enter_frame(tab: Tab, frame: Element) -> Document | None:
    """The document in a frame element, if it has loaded."""
    if document := tab.documents.get(await frame.document.frame_in(frame.number)):
        document.owner = frame
    return document


def frames_around(document: Document) -> Iterator[Element]:
    while owner := document.owner:
        yield owner
        document = owner.document
