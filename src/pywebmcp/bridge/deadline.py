"""A call's one deadline."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.verdict import not_started_in_time


class Deadline:
    """It runs from the start of a call to its outcome, and stops only while a person is waited for."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds
        self._since: float | None = time.monotonic()
        self._timeout: asyncio.Timeout | None = None

    @property
    def left(self) -> float:
        return self._left if self._since is None else self._left - (time.monotonic() - self._since)

    def run(self, running: bool) -> None:
        if running != (self._since is not None):
            self._left, self._since = self.left, time.monotonic() if running else None
            if self._timeout and not self._timeout.expired():
                self._timeout.reschedule(asyncio.get_running_loop().time() + self._left if running else None)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.run(False)
        try:
            yield
        finally:
            self.run(True)

    @asynccontextmanager
    async def to_start(self) -> AsyncIterator[None]:
        """Bounds the work that comes before a call starts. If time is up, the call is refused."""
        try:
            async with asyncio.timeout(self.left) as self._timeout:
                yield
        except TimeoutError:
            late = not_started_in_time()
            raise Refusal(late.reason, late.cause, late.advice) from None
        finally:
            self._timeout = None
