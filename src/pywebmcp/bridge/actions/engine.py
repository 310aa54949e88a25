"""The input engine, which actions and adapter steps share. It aims at an element and gives real input.

`js/input/` decides whether an element is ready, and which input an action needs. A page could tamper with
those scripts, so they only name the kind of input. The text and the keys come from here.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import copysign
from typing import Any, NamedTuple

from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.elements import answer, frames_around, stale
from pywebmcp.bridge.uploads import LocalFile, send_files
from pywebmcp.browser import input
from pywebmcp.browser.document import Document, Element
from pywebmcp.browser.input import Point
from pywebmcp.browser.tab import Tab
from pywebmcp.core.keys import Chord, parse_chord, parse_modifiers
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

ENTERS_VALUE = ("type", "insert", "select", "check")

_POINTS = ("click", "double_click", "right_click", "hover", "drag", "check", "upload")
_ONLY_POINTS = ("click", "double_click", "hover", "drag")
_CHOOSER_TIMEOUT = 3.0
_MAX_INPUTS = 8
_OVERSHOOT = 2
"""Pixels past the middle of where to drop. A sortable list makes room only once the pointer has passed it."""
_WHEEL = {
    "up": (0, -1),
    "down": (0, 1),
    "left": (-1, 0),
    "right": (1, 0),
    "top": (0, -1000),
    "bottom": (0, 1000),
}
_WHEEL_PIXELS = 300


class Place(NamedTuple):
    """An element, and perhaps a position in it. Number 0 stands for the document itself."""

    element: Element
    at: Sequence[str] | None = None


@dataclass(slots=True)
class Operation:
    """An action on an element. `options` has more keys for the `Step` of `js/input/ready.js`."""

    name: str
    place: Place
    text: str = ""
    drop: Place | None = None
    via: Sequence[Place] = ()
    """What a drag passes through on its way."""
    files: Sequence[LocalFile] = ()
    options: Json = field(default_factory=dict)

    @property
    def document(self) -> Document:
        return self.place.element.document

    @property
    def chord(self) -> Chord | None:
        return parse_chord(self.text) if self.name == "press" else None

    @property
    def step(self) -> Json:
        text = "" if self.name in ("upload", "drag") else str(self.chord or self.text)
        step = {"action": self.name, "text": text, "at": self.place.at, "framed": not self.document.top}
        return (
            step | {"files": len(self.files), "clipboard": self.chord and self.chord.clipboard} | self.options
        )


class Engine:
    """Does one operation in one tab."""

    def __init__(self, context: BrowserContext, tab: Tab, operation: Operation) -> None:
        self.operation = operation
        self._context, self._tab = context, tab
        self._point = Point(0, 0)
        self._takes_files = False

    async def _ask(self, element: Element, method: str, *args: Any) -> Any:
        return await answer(
            self._context, self._tab, element.document.fallback(method, element.number, *args)
        )

    async def _in_tab(self, document: Document, state: Json) -> Json:
        """Bring a state's point out of its frames."""
        for frame in frames_around(document):
            if "x" in state and "unready" not in state:
                state |= await self._ask(frame, "through", state["x"], state["y"])
        if state.get("stale"):
            raise stale()
        return state

    async def look(self, *, moved: bool = False) -> Json:
        """The element's `Readiness`, of `js/input/ready.js`. It may scroll and move the pointer."""
        operation, document = self.operation, self.operation.document
        if self._tab.documents.get(document.frame) is not document:
            raise stale()
        points = operation.name in _POINTS
        state = await self._ask(operation.place.element, "ready", operation.step, points and not moved)
        state = await self._in_tab(document, state)
        self._takes_files = bool(state.get("takesFiles"))
        if not points or "x" not in state or "unready" in state:
            return state
        if operation.name == "hover":  # the move is the action itself
            self._point = Point(state["x"], state["y"])
            return state
        # Hovering can bring up a cover, and only a hover proves that the browser finds the same element.
        if not moved:
            self._point = Point(state["x"], state["y"])
            await answer(self._context, self._tab, input.move(self._tab, self._point))
            return await self.look(moved=True)
        arrived = state["hovered"] and self._point == (state["x"], state["y"])
        return state if arrived else {"unready": "the pointer does not reach it"}

    async def perform(self, id: str) -> Json:
        """Give the input, as work of the call with that id. Gives the `Result` of `js/input/perform.js`."""
        operation = self.operation
        if operation.name == "upload":
            return await self._upload(id)
        if operation.name in _ONLY_POINTS:
            await self._use_pointer()
            return {}
        (document, number), step = operation.place.element, operation.step
        copied = self._context.clipboard if step["clipboard"] == "paste" else None
        request: Json = await document.fallback("perform", id, number, step | {"copied": copied})
        for _ in range(_MAX_INPUTS):
            if "input" not in request:
                break
            await self._give(request, operation.text if copied is None else copied)
            request = await document.fallback("perform", id)
        if step["clipboard"] and request.get("copied"):
            self._context.clipboard = str(request["copied"])
        return request

    async def read_back(self) -> str:
        """Says how the element differs from the value that it was given, or nothing."""
        operation = self.operation
        if operation.name not in ENTERS_VALUE or operation.document not in self._tab.documents.values():
            return ""
        problem = await self._ask(operation.place.element, "readBack", operation.step)
        return self._context.secrets.hide(str(problem), operation.document.origin)

    async def _give(self, request: Json, text: str) -> None:
        tab, operation = self._tab, self.operation
        match request["input"]:
            case "keys":
                await input.type_keys(tab, text)
            case "insert":
                await input.insert_text(tab, text)
            case "press" if (chord := operation.chord) and not chord.clipboard:
                await input.press(tab, chord)
            case "select_all":
                await input.press(tab, Chord("a", ("Meta" if request.get("mac") else "Control",)))
            case "delete":
                await input.press(tab, Chord("Backspace"))
            case "collapse":
                await input.press(tab, Chord("ArrowRight"))
            case "pointer" if operation.name in _POINTS:
                await self._use_pointer()
            case "wheel" if operation.name == "scroll":
                [at], (right, down) = await self._points(request), _WHEEL[text]
                await input.move(tab, at)
                await input.wheel(tab, at, right * _WHEEL_PIXELS, down * _WHEEL_PIXELS)
            case "sweep" if operation.name == "select_text":
                start, end = await self._points(request)
                await input.click(tab, start)
                await input.click(tab, end, held=["Shift"])

    async def _points(self, request: Json) -> list[Point]:
        return [_point(await self._in_tab(self.operation.document, each)) for each in request["points"]]

    async def _use_pointer(self) -> None:
        tab, operation = self._tab, self.operation
        if operation.drop:
            await self._drag(operation.drop)
        elif operation.name == "hover":
            await input.move(tab, self._point)
        else:
            button = "right" if operation.name == "right_click" else "left"
            held = parse_modifiers(operation.text) if operation.name == "click" else None
            await input.click(
                tab, self._point, button, 2 if operation.name == "double_click" else 1, held or ()
            )

    async def _drag(self, drop: Place) -> None:
        """The page may shift during the drag, so the place is taken first unless it needs a scroll."""

        async def look(place: Place, *, scrolls: bool) -> Json:
            state = await self._ask(place.element, "dropPoint", place.at, scrolls)
            return await self._in_tab(place.element.document, state)

        def past(end: Point) -> Point:
            ways = [to - start for to, start in zip(end, self._point, strict=True)]
            extra = [
                copysign(_OVERSHOOT, way) if abs(way) > _OVERSHOOT and not drop.at else 0 for way in ways
            ]
            return Point(end.x + extra[0], end.y + extra[1])

        async def after_scrolling() -> Point:
            return past(_point(await look(drop, scrolls=True)))

        via = [_point(await look(place, scrolls=False)) for place in self.operation.via]
        state = await look(drop, scrolls=False)
        if "unready" not in state:
            await input.drag(self._tab, self._point, past(_point(state)), via)
        elif drop.at:
            raise _unready(state)
        else:
            await input.drag(self._tab, self._point, after_scrolling, via)

    async def _upload(self, id: str) -> Json:
        (document, number), chooser = self.operation.place.element, self._tab.file_chooser
        if number and not self._takes_files:
            await self._use_pointer()
            try:
                await asyncio.wait_for(chooser.opened.wait(), _CHOOSER_TIMEOUT)
            except TimeoutError:
                return {"failed": "it was clicked, but opened no file chooser"}
        if not self._takes_files:
            if not chooser.field or chooser.field.document is not document:
                return {"failed": "its file chooser is of a kind that only a person can answer"}
            await document.pass_node(chooser.field.number, "onChooser")
        await send_files(document, id, "", self.operation.files)
        chooser.field = None
        chooser.opened.clear()
        return {"failed": await document.fallback("chooseFiles", id, number if self._takes_files else 0)}


def _unready(state: Json) -> Refusal:
    cause = f"The pointer cannot go there: {state['unready']}."
    return Refusal(Reason.NOT_READY, cause, "Read the page, or scroll it first.")


def _point(state: Json) -> Point:
    if "unready" in state:
        raise _unready(state)
    return Point(state["x"], state["y"])
