"""What the core needs from a framework in order to run the app's own functions.

The core is written once, as coroutines. On an event loop they are awaited. In a request's thread
they are driven by `finish`, with a host whose every step completes at once.
"""

from __future__ import annotations

import inspect
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from pywebmcp.site.answers import Answer

R = TypeVar("R")


class Host:
    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function of either kind, in the request's context and without blocking a loop."""
        raise NotImplementedError

    async def call_tool(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        return await self.call(function, **arguments)

    async def sleep(self, seconds: float) -> None:
        raise NotImplementedError

    def translate(self, error: Exception) -> Answer | None:
        """The answer for one of the framework's own exceptions."""
        return None


class ThreadHost(Host):
    """For a thread that may block."""

    def wait(self, work: Awaitable[R]) -> R:
        raise NotImplementedError

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return self.wait(result) if inspect.iscoroutine(result) else result

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


async def awaited(work: Awaitable[R]) -> R:
    return await work


def finish(work: Coroutine[Any, Any, R]) -> R:
    try:
        work.send(None)
    except StopIteration as stop:
        result: R = stop.value
        return result
    raise RuntimeError("The core awaited something other than its ThreadHost")
