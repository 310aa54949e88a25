"""Waiting for a condition by events."""

from __future__ import annotations

import asyncio
from collections.abc import Callable


class Condition:
    """Whoever changes something calls `notify`; whoever waits then checks their own condition."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}

    def notify(self) -> None:
        for waiter, condition in self._waiters.items():
            if not waiter.done() and condition():
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Whether the condition came to hold within that time."""
        if condition():
            return True
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        timer = None if seconds is None else loop.call_later(seconds, _wake, waiter)
        self._waiters[waiter] = condition
        try:
            await waiter
        finally:
            del self._waiters[waiter]
            if timer:
                timer.cancel()
        return bool(condition())


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
