"""Slow parts of a page, sent after the rest and in the order in which they finish."""

from __future__ import annotations

import asyncio
import inspect
import logging
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import Context, copy_context
from dataclasses import dataclass
from html import escape
from time import monotonic

from pywebmcp import js
from pywebmcp.site._concurrency import awaited
from pywebmcp.site.markup import Html

__all__ = ["Slots"]

log = logging.getLogger("pywebmcp.site")

Render = Callable[[], str | Awaitable[str]]

_MAX_THREADS = 32


def _as_html(text: str) -> str:
    return text.__html__() if hasattr(text, "__html__") else escape(text)


@dataclass(frozen=True, slots=True)
class _Slot:
    name: str
    render: Render
    error: str
    context: Context
    """The view's, because a framework may leave it before the response is read."""

    def in_thread(self) -> object:
        html = self.render()
        return asyncio.run(awaited(html)) if inspect.isawaitable(html) else html

    async def on_loop(self) -> object:
        is_async = inspect.iscoroutinefunction(self.render)
        html = self.render() if is_async else await asyncio.to_thread(self.render)
        return await html if inspect.isawaitable(html) else html


class Slots:
    """The slow slots of one response. `add` each, put what it returns in the page, then stream the page.

    `nonce` is the one in the page's Content Security Policy. Slots that are not done after `timeout`
    seconds show their error text.
    """

    def __init__(self, *, nonce: str | None = None, timeout: float = 30) -> None:
        self._nonce = "" if nonce is None else f' nonce="{escape(str(nonce))}"'
        self._timeout = timeout
        self._slots: list[_Slot] = []
        self._started = False

    def add(
        self, render: Render, *, placeholder: str = "Loading…", error: str = "This could not be loaded."
    ) -> str:
        """The HTML that holds the place of what `render`, sync or async, will return.

        `render` returns HTML. `placeholder` and `error` are text, unless they are marked as safe.
        """
        self._check_unused()
        if not callable(render):
            raise TypeError("Slots.add takes a function, not its result. Pass lambda: render(...).")
        slot = _Slot(f"webmcp-slot-{len(self._slots)}", render, _as_html(error), copy_context())
        self._slots.append(slot)
        return Html(f'<?start name="{slot.name}">{_as_html(placeholder)}<?end>')

    def stream(self, page: str) -> Generator[str, None, None]:
        """The body of a WSGI response. Each slot runs in a thread."""
        return self._from_threads(*self._begin(page))

    def astream(self, page: str) -> AsyncGenerator[str, None]:
        """The body of an ASGI response. Async slots run on the loop, and the others in threads."""
        return self._from_tasks(*self._begin(page))

    def _check_unused(self) -> None:
        if self._started:
            raise RuntimeError("These slots are already being streamed. Make a new Slots for each response.")

    def _begin(self, page: str) -> tuple[list[_Slot], str, str]:
        """The slots that the page uses, and the page cut where their patches go."""
        self._check_unused()
        self._started = True
        used = [slot for slot in self._slots if f'<?start name="{slot.name}">' in page]
        # A patch reaches only the markers under its own parent, so it must be a child of the body.
        cut = max((tag.start() for tag in re.finditer(r"</body\s*>", page, re.I)), default=len(page))
        return used, page[:cut], page[cut:]

    def _from_threads(self, slots: list[_Slot], head: str, tail: str) -> Generator[str, None, None]:
        pool = ThreadPoolExecutor(_MAX_THREADS, "webmcp-slot")
        deadline = monotonic() + self._timeout
        try:
            jobs = {pool.submit(slot.context.run, slot.in_thread): slot for slot in slots}
            yield head
            while jobs:
                done, late = wait(jobs, deadline - monotonic(), FIRST_COMPLETED)
                for job in done or late:
                    yield self._patch(jobs.pop(job), job)
            yield tail
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    async def _from_tasks(self, slots: list[_Slot], head: str, tail: str) -> AsyncGenerator[str, None]:
        jobs = {asyncio.create_task(slot.on_loop(), context=slot.context): slot for slot in slots}
        deadline = monotonic() + self._timeout
        try:
            yield head
            while jobs:
                left = deadline - monotonic()
                done, late = await asyncio.wait(jobs, timeout=left, return_when=FIRST_COMPLETED)
                for job in done or late:
                    yield self._patch(jobs.pop(job), job)
            yield tail
        finally:
            for job in jobs:
                job.cancel()

    def _patch(self, slot: _Slot, job: Future[object] | asyncio.Task[object]) -> str:
        try:
            if not job.done():
                job.cancel()
                raise TimeoutError(f"Not done after {self._timeout} s. Slots(timeout=...) sets the limit.")
            if not isinstance(html := job.result(), str):
                raise TypeError(f"A slot must return HTML as a str, not {type(html).__name__}.")
        except (Exception, asyncio.CancelledError):
            log.exception("The slot %r failed", slot.render)
            html = slot.error
        fallback = f"<script{self._nonce}>{js.source('slots')}</script>"
        return f'<template for="{slot.name}">{html}</template>{fallback}'
