"""Reading a tab as an outline, and finding the element behind a reference."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Awaitable
from contextlib import suppress
from itertools import count, product
from string import ascii_lowercase
from typing import TypeVar
from weakref import WeakKeyDictionary

from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.discovery import Discovery
from pywebmcp.bridge.elements import REPLY_TIMEOUT, answer, enter_frame, stale
from pywebmcp.browser import input
from pywebmcp.browser.document import Document, Element
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import Ref, invalid
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.outcome import Image, Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.snapshot import (
    MAX_CHANGE,
    MAX_PART,
    Line,
    below,
    landmarks,
    part,
    search,
    verbatim,
    without_landmarks,
    wrapped,
)

T = TypeVar("T")

_FRAME_REPLY_TIMEOUT = 3.0
_MAX_FRAMES = 100
_MAX_SECRETS = 50
_ESCAPE = re.compile(r"\\(?:[nrtf]|u[0-9a-f]{4})")

# Each document gets letters of its own, so a reference cannot come to mean an element of another.
_letters = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))


def _line(
    letters: str, depth: int, number: int, role: str, name: str, details: str, look: str | None
) -> Line:
    text = " ".join(filter(None, (role, f'"{name}"' if role and name else name, details)))
    return Line(
        int(depth),
        f"{letters}{number:d}" if number else "",
        text.replace("\n", " "),
        details.startswith(("password", "secret")),
        role if look is None else "",
        hash(look or ""),
    )


class Snapshots:
    def __init__(self, context: BrowserContext, tab: Tab, discovery: Discovery) -> None:
        self._context = context
        self.discovery = discovery
        self._tab = tab
        self._letters: WeakKeyDictionary[Document, str] = WeakKeyDictionary()
        self._received: WeakKeyDictionary[Document, tuple[int, list[Line]]] = WeakKeyDictionary()
        """Each document's last lines and their version. They are not masked, since a secret may be new."""
        self._repeats_secret = False
        self._seen_landmarks: set[int] = set()

    async def answer(self, work: Awaitable[T], seconds: float = REPLY_TIMEOUT) -> T:
        return await answer(self._context, self._tab, work, seconds)

    def _may_read(self, document: Document) -> bool:
        on_web = document.origin.startswith("http") or document.origin == OPAQUE
        if document.top:
            on_web = self._tab.url.startswith(("http:", "https:", "blob:http", "about:blank"))
        return on_web and self._context.settings.policy.may_open(document.origin)

    def top(self) -> Document:
        if (top := self._tab.top) and self._may_read(top):
            return top
        raise Refusal(
            Reason.ORIGIN_NOT_ALLOWED, "The tab shows no page that may be opened.", "Open another page."
        )

    def find(self, ref: Ref) -> Element:
        for document in self._tab.documents.values():
            if self._letters.get(document) == ref.letters:
                return Element(document, ref.number)
        raise stale()

    def ref_of(self, element: Element) -> str:
        return f"{self._letters.get(element.document)}{element.number}"

    def inside(self, frame: Element) -> Document | None:
        """The document in a frame element, if the outline showed it."""
        documents = self._tab.documents.values()
        return next((each for each in documents if each.owner == frame and self._may_read(each)), None)

    async def lines(self) -> list[Line]:
        return (await self._masked())[0]

    async def _masked(self) -> tuple[list[Line], bool]:
        """The outline, and whether the page repeats a password. It is hidden before any search or cut."""
        self._repeats_secret = False
        lines = await self._lines_of(self.top(), 0, count(1))
        return wrapped(lines), self._repeats_secret

    def _without_secrets(self, lines: list[Line], origin: str) -> list[Line]:
        secrets, whole = self._context.secrets, "\n".join(line.text for line in lines)
        self._repeats_secret |= secrets.repeats(whole, origin)
        hidden = secrets.hide(whole, origin)
        if (apart := _ESCAPE.sub("\\g<0>\0", hidden)) != hidden:
            # In a quoted value, the letter of an escape would join the secret after it into one word.
            self._repeats_secret |= secrets.repeats(apart, origin)
            hidden = secrets.hide(apart, origin).replace("\0", "")
        if hidden == whole:
            return lines
        return [line._replace(text=text) for line, text in zip(lines, hidden.split("\n"), strict=True)]

    async def _lines_of(self, document: Document, indent: int, frames: count[int]) -> list[Line]:
        async def read() -> tuple[list[Line], dict[int, int]]:
            version, old = self._received.get(document, (0, []))
            seen = json.loads(await document.fallback("read", version))
            for name, value in seen["secrets"][:_MAX_SECRETS]:
                self._context.secrets.learn(str(value), document.origin, str(name))
            start, end = seen["kept"]
            own = [*old[:start], *(_line(letters, *row) for row in seen["lines"]), *old[len(old) - end :]]
            self._received[document] = seen["version"], own
            where = "page" if document.top else document.origin
            lines = [Line(0, "", f"{where}: {seen['title']}".replace("\n", " ")), *own]
            if indent:
                lines = [Line(indent + line.depth, *line[1:]) for line in lines]
            owners = {int(at) + 1: number for at, number in seen["frames"] if 0 <= at < len(own)}
            return self._without_secrets(lines, document.origin), owners

        letters = self._letters[document] = self._letters.get(document) or next(_letters)
        lines, owners = await self.answer(read(), REPLY_TIMEOUT if document.top else _FRAME_REPLY_TIMEOUT)
        inner = await asyncio.gather(
            *(
                self._frame(Element(document, each), lines[at].depth + 1, frames)
                for at, each in owners.items()
            )
        )
        for at, added in reversed(list(zip(owners, inner, strict=True))):
            lines[at + 1 : at + 1] = added
        return lines

    async def _frame(self, owner: Element, indent: int, frames: count[int]) -> list[Line]:
        if next(frames) > _MAX_FRAMES:
            return [Line(indent, "", f"(left out: past {_MAX_FRAMES} frames)")]
        why = "it does not answer"
        with suppress(Refusal):
            document = await self.answer(enter_frame(self._tab, owner), _FRAME_REPLY_TIMEOUT)
            if document and self._may_read(document):
                return await self._lines_of(document, indent, frames)
            why = "its origin may not be opened" if document else "it has not loaded"
        return [Line(indent, "", f"(left out: {why})")]

    async def read(
        self, query: str, offset: int, screenshot: bool, region: Ref | None, whole: str
    ) -> Outcome:
        """`whole` is all the text of the region, where that is an editor which draws only some."""
        if offset < 0:
            raise invalid("The offset must be 0 or more.")
        lines, repeats_password = await self._masked()
        if screenshot and repeats_password:
            raise Refusal(
                Reason.PASSWORD_SHOWN, "The page shows a password as text.", "Read the outline instead."
            )
        if screenshot:
            return Outcome("ok", Reason.READ, images=(await self._screenshot(),), advice=self.steer())
        if region and whole:
            text = self._context.secrets.hide(whole, self.find(region).document.origin)
            lines = verbatim(text)
        elif region and not (lines := below(lines, region.element)):
            raise stale()
        found = search(lines, query) if query.strip() else lines
        text, more = part(found, offset, MAX_PART)
        if not query.strip():
            self._note_seen(lines[offset:more])
        if more:
            advice = f"Lines {offset} to {more - 1} of {len(found)}: read on with offset {more}, or search."
        elif not text:
            advice = f"There are only {len(found)} lines." if found else "No line has all those words."
        else:
            advice = ""
        return Outcome("ok", Reason.READ, text, advice=f"{advice} {self.steer()}".strip())

    def _note_seen(self, lines: list[Line]) -> None:
        self._seen_landmarks.update(content for _, _, content in landmarks(lines))

    def new_page(self, before: list[Line], after: list[Line]) -> tuple[str, int | None]:
        """The start of an outline, without the header and footer that were seen on the page before."""
        self._seen_landmarks &= {content for _, _, content in landmarks(before)}
        lines = without_landmarks(after, self._seen_landmarks)
        text, more = part(lines, 0, MAX_CHANGE)
        self._note_seen(lines[:more])
        return text, more

    def steer(self) -> str:
        tools = self.discovery.registry.entries
        return "This page has tools: list them, and prefer one that fits to clicking." if tools else ""

    async def _screenshot(self) -> Image:
        documents = list(self._tab.documents.values())
        if any(each.origin != OPAQUE and not self._may_read(each) for each in documents):
            cause = "A frame shows an origin that may not be opened."
            raise Refusal(Reason.ORIGIN_NOT_ALLOWED, cause, "Read the outline instead.")
        read = [each for each in documents if each in self._letters]
        try:
            await self.answer(asyncio.gather(*(each.fallback("veil", True) for each in read)))
            return await self.answer(input.screenshot(self._tab))
        finally:
            for each in read:
                each.tell("fallback", "veil", False)
