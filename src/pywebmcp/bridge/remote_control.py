"""A person's mouse and keyboard, for a tab that they see only as a picture. None of it is logged."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pywebmcp.bridge.elements import answer
from pywebmcp.bridge.page import Page
from pywebmcp.browser import input
from pywebmcp.browser.document import TargetClosed
from pywebmcp.browser.input import Point
from pywebmcp.core.errors import PageError
from pywebmcp.core.keys import Chord, parse_chord
from pywebmcp.core.outcome import Image, Refusal
from pywebmcp.core.reasons import Reason

T = TypeVar("T")

_PICTURE_TIMEOUT = 5.0
_INPUT_TIMEOUT = 15.0
_EDITING_KEYS = ("Space", "Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End")


class Picture(NamedTuple):
    image: Image
    scale: float
    """The image's pixels for each of the page's."""


class RemoteControl:
    """Input reaches the page in the order of the calls. Points are in the page's pixels."""

    def __init__(self, page: Page) -> None:
        self.used_at: float | None = None
        """When the person last clicked or typed, by `time.monotonic`."""
        self._page = page
        self._turn = asyncio.Lock()
        self._learning = asyncio.Lock()
        self._failures = 0
        self._typed = False

    async def picture(self) -> Picture:
        async def take() -> Picture:
            return Picture(await input.screenshot(self._page.tab), await input.pixel_ratio(self._page.tab))

        return await self._answer(take(), _PICTURE_TIMEOUT)

    async def move(self, x: float, y: float) -> None:
        await self._give(lambda: input.move(self._page.tab, Point(x, y)))

    async def scroll(self, x: float, y: float, right: float, down: float) -> None:
        await self._give(lambda: input.wheel(self._page.tab, Point(x, y), right, down))

    async def click(self, x: float, y: float, button: str, count: int, held: Sequence[str]) -> list[str]:
        """`count` is 2 for the second click of a double click. Gives the choices of a list that it opened."""

        async def click() -> None:
            await input.move(self._page.tab, Point(x, y))
            await input.click(self._page.tab, Point(x, y), button, count, held, first=count)

        await self._give(click, types=False)
        return await self._open_list()

    async def drag(self, x: float, y: float, to: tuple[float, float]) -> None:
        await self._give(lambda: input.drag(self._page.tab, Point(x, y), Point(*to)), types=False)

    async def press(self, key: str) -> None:
        """A chord that would use the browser's own clipboard is left out."""
        if (chord := parse_chord(key)) and not chord.clipboard:
            types = len(chord.key) == 1 or chord.key in _EDITING_KEYS
            await self._give(lambda: input.press(self._page.tab, chord), types=types)

    async def type(self, text: str) -> None:
        await self._give(lambda: input.insert_text(self._page.tab, text), types=True)

    async def choose(self, index: int) -> None:
        """Take one of the choices that `click` gave."""

        async def choose() -> None:
            if index < len(await self._open_list()):
                for key in ("Home", *["ArrowDown"] * index, "Enter"):
                    await input.press(self._page.tab, Chord(key))

        await self._give(choose, types=False)

    async def idle(self) -> None:
        """Returns once the page has had all earlier input."""
        async with self._turn:
            pass

    async def learn_typed(self) -> None:
        """Have a password that was just typed masked from now on. Its first letters are no secret."""
        async with self._learning:
            if self._typed:
                self._typed = False
                await self._page.learn_secrets()

    async def _give(self, work: Callable[[], Awaitable[None]], *, types: bool | None = None) -> None:
        """`types` is False for input that may send what was typed, and None for input that only looks."""
        failures = self._failures
        async with self._turn:
            if failures != self._failures:
                return  # it was meant to follow input that the page never took
            if types is False:
                await self.learn_typed()
            if types is not None:
                self.used_at, self._typed = time.monotonic(), types
            try:
                if not self._page.dialog:
                    await self._answer(work(), _INPUT_TIMEOUT)
            except PageError:
                self._failures += 1
                if not (self._page.dialog or self._page.closed):  # the input itself may cause either
                    raise
            finally:
                self._typed |= bool(types)  # the field may have been read before the page had this key

    async def _open_list(self) -> list[str]:
        tab = self._page.tab
        found: list[Any] = []
        with suppress(PageError):
            if not (tab.dialog or tab.loading):
                asked = [each.run_script("dropdown") for each in tab.documents.values()]
                found = await self._answer(asyncio.gather(*asked, return_exceptions=True), _INPUT_TIMEOUT)
        return [str(label) for labels in found if isinstance(labels, list) for label in labels]

    async def _answer(self, work: Awaitable[T], seconds: float) -> T:
        tab = self._page.tab
        with suppress(Refusal, TargetClosed):
            return await answer(self._page.context, tab, work, seconds)
        if tab.gone:
            raise PageError("The tab has crashed or closed. Open the page again.", tab.gone)
        cause = "The page is still loading." if tab.loading else "The page does not respond."
        raise PageError(cause, Reason.UNRESPONSIVE)
