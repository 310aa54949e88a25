"""The executors, which run the app's own functions on an event loop or in a thread.

The core is written once, as coroutines. On an event loop they are awaited. In a request's thread
they are driven by `run_blocking`, with an executor whose every step completes at once.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import anyio

from pywebmcp.site._call import Caller, SiteAnswer
from pywebmcp.site._tool import SiteTool

R = TypeVar("R")

Keep = Callable[[SiteAnswer], Awaitable[SiteAnswer]]
"""Stores or logs a write's answer, and returns it as the caller should see it."""

uncommitted: ContextVar[list[tuple[SiteAnswer, Keep]] | None] = ContextVar("uncommitted", default=None)
"""The writes of this request that wait for the app's commit. None if the app does not commit later."""


async def after_commit(answer: SiteAnswer, keep: Keep) -> SiteAnswer:
    """Keep a write's answer, once nothing more can undo the write."""
    if answer.status != "ok" or (waiting := uncommitted.get()) is None:
        return await keep(answer)
    waiting.append((answer, keep))
    return answer


class Executor:
    """Runs the app's own functions in the way that its framework needs."""

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function of either kind, in the request's context and without blocking a loop."""
        raise NotImplementedError

    async def call_tool(self, tool: SiteTool, caller: Caller, values: dict[str, Any]) -> str:
        """The result as JSON. A transaction goes around both steps, so that a bad result is rolled back."""
        return tool.write(await self.call(tool.function, **values))

    async def sleep(self, seconds: float) -> None:
        raise NotImplementedError

    async def protect(self, work: Awaitable[R]) -> R:
        """Finish the work even if the request is cancelled, and only then pass the cancellation on."""
        result, cancelled = await _outlast_cancellation(work)
        if cancelled:
            raise cancelled
        return result

    def translate(self, error: Exception) -> SiteAnswer | None:
        """The answer for one of the framework's own exceptions."""
        return None


class ThreadExecutor(Executor):
    """The executor for a thread that may block."""

    def wait(self, work: Awaitable[R]) -> R:
        raise NotImplementedError

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return self.wait(result) if hasattr(result, "__await__") else result

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def protect(self, work: Awaitable[R]) -> R:
        return await work


async def _outlast_cancellation(work: Awaitable[R]) -> tuple[R, asyncio.CancelledError | None]:
    task, cancelled = asyncio.ensure_future(work), None
    # The scope holds off AnyIO, which would cancel at every turn. A task of its own holds off asyncio.
    with anyio.CancelScope(shield=True):
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancelled = error
    return task.result(), cancelled


async def uncancelled(work: Awaitable[R]) -> R:
    """For a thread that waits on a loop, and needs the result whatever became of the request."""
    return (await _outlast_cancellation(work))[0]


async def awaited(work: Awaitable[R]) -> R:
    return await work


def blocking_stream(stream: AsyncIterator[bytes]) -> Iterator[bytes]:
    """For WSGI, on a loop of its own. The server closes it when the client goes, which cancels its tasks."""
    with asyncio.Runner() as runner:
        while (chunk := runner.run(awaited(anext(stream, None)))) is not None:
            yield chunk


def run_blocking(work: Coroutine[Any, Any, R]) -> R:
    try:
        work.send(None)
    except StopIteration as stop:
        result: R = stop.value
        return result
    raise RuntimeError("The core awaited something other than its ThreadExecutor")
