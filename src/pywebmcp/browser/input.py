"""Real input for a tab, its history and its picture."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from pywebmcp.browser.tab import Tab
from pywebmcp.core.keys import MODIFIERS, NAMED_KEYS, Chord
from pywebmcp.core.outcome import Image
from pywebmcp.core.tools import Json

_DRAG_MOVES = 6
_DRAG_START = 8
"""Pixels. A page takes a shorter move for a click."""
_DRAG_REST = 0.1
"""Seconds at the end of a drag. A sortable list ignores the pointer just after it has moved an item."""
_MODIFIER_CODES = {"Shift": 16, "Control": 17, "Alt": 18, "Meta": 91}
_PUNCTUATION = {
    ";": ("Semicolon", 186),
    "=": ("Equal", 187),
    ",": ("Comma", 188),
    "-": ("Minus", 189),
    ".": ("Period", 190),
    "/": ("Slash", 191),
    "`": ("Backquote", 192),
    "[": ("BracketLeft", 219),
    "\\": ("Backslash", 220),
    "]": ("BracketRight", 221),
    "'": ("Quote", 222),
}
# On macOS these chords come from the menu bar, which our keys do not reach.
_COMMANDS = {"a": "selectAll", "z": "undo", "Z": "redo"}


class Point(NamedTuple):
    x: float
    y: float


def _bits(modifiers: Sequence[str]) -> int:
    return sum(MODIFIERS[name] for name in modifiers)


async def _mouse(tab: Tab, kind: str, at: Point, **more: object) -> None:
    await tab.send("Input.dispatchMouseEvent", {"type": kind, "x": at.x, "y": at.y, **more})


async def move(tab: Tab, to: Point) -> None:
    await _mouse(tab, "mouseMoved", to)


async def click(
    tab: Tab, at: Point, button: str = "left", times: int = 1, held: Sequence[str] = (), *, first: int = 1
) -> None:
    """With `first`, the clicks before that one have been given already."""
    for count in range(first, times + 1):
        for kind in ("mousePressed", "mouseReleased"):
            await _mouse(tab, kind, at, button=button, clickCount=count, modifiers=_bits(held))


async def wheel(tab: Tab, at: Point, right: float, down: float) -> None:
    await _mouse(tab, "mouseWheel", at, deltaX=right, deltaY=down)


async def drag(
    tab: Tab, start: Point, end: Point | Callable[[], Awaitable[Point]], via: Sequence[Point] = ()
) -> None:
    """Press, move and release. A function as `end` is asked once the drag has begun, and may scroll.

    The system would take an HTML drag over and follow the person's mouse, so we carry its data ourselves.
    """
    at, entered, tab.drag_data = start, False, None

    async def drag_event(kind: str) -> None:
        await tab.send("Input.dispatchDragEvent", {"type": kind, "x": at.x, "y": at.y, "data": tab.drag_data})

    async def go(to: Point) -> None:
        nonlocal at, entered
        at = to
        if tab.drag_data is None:
            await _mouse(tab, "mouseMoved", to, button="left", buttons=1)
        else:
            await drag_event("dragOver" if entered else "dragEnter")
            entered = True

    await tab.send("Input.setInterceptDrags", {"enabled": True})
    try:
        await _mouse(tab, "mousePressed", start, button="left", buttons=1, clickCount=1)
        for point in via:
            await go(point)
        if not isinstance(end, Point):
            for part in (1, 2):
                await go(Point(start.x, abs(start.y - _DRAG_START * part)))
            end = await end()
        origin = at
        for step in range(1, _DRAG_MOVES + 1):
            await go(Point(*(a + (b - a) * step / _DRAG_MOVES for a, b in zip(origin, end, strict=True))))
        await asyncio.sleep(_DRAG_REST)
        await go(end)
        if tab.drag_data is not None:
            for kind in ("dragOver", "drop") if entered else ("dragEnter", "dragOver", "drop"):
                await drag_event(kind)
            tab.drag_data = None
    finally:
        if tab.drag_data is not None:
            cancel = {"type": "dragCancel", "x": at.x, "y": at.y, "data": tab.drag_data}
            tab.session.post("Input.dispatchDragEvent", cancel)
        release = {"type": "mouseReleased", "x": at.x, "y": at.y, "button": "left", "clickCount": 1}
        tab.session.post("Input.dispatchMouseEvent", release)
        tab.session.post("Input.setInterceptDrags", {"enabled": False})
    await move(tab, at)


def _key_event(key: str) -> Json:
    """The key of a US keyboard. Another character has no code."""
    if key in _MODIFIER_CODES:
        code, number = f"{key}Left", _MODIFIER_CODES[key]
    elif key in NAMED_KEYS:
        code, number = key, NAMED_KEYS[key]
    elif key.isascii() and key.isalnum():
        code, number = f"{'Digit' if key.isdigit() else 'Key'}{key.upper()}", ord(key.upper())
    else:
        code, number = _PUNCTUATION.get(key, ("", 0))
    return {"key": " " if key == "Space" else key, "code": code, "windowsVirtualKeyCode": number}


async def _key(tab: Tab, kind: str, key: str, held: Sequence[str] = (), **more: object) -> None:
    await tab.send(
        "Input.dispatchKeyEvent", _key_event(key) | {"type": kind, "modifiers": _bits(held)} | more
    )


async def press(tab: Tab, chord: Chord) -> None:
    assert not chord.clipboard, "The browser would use the person's clipboard."
    key, held = chord
    if len(key) == 1 and key.isascii() and (chord.is_command or "Shift" in held):
        key = key.upper() if "Shift" in held else key.lower()
    text = {"Enter": "\r", "Space": " "}.get(key, "" if key in NAMED_KEYS else key)
    for count, name in enumerate(held, 1):
        await _key(tab, "rawKeyDown", name, held[:count])
    if text and set(held) <= {"Shift"}:
        await _key(tab, "keyDown", key, held, text=text)
    else:
        commands = [_COMMANDS[key]] if chord.is_command and key in _COMMANDS else []
        await _key(tab, "rawKeyDown", key, held, commands=commands)
    await _key(tab, "keyUp", key, held)
    for count in reversed(range(len(held))):
        await _key(tab, "keyUp", held[count], held[:count])


async def type_keys(tab: Tab, text: str) -> None:
    for key in text:
        await press(tab, Chord("Space" if key == " " else key))


async def insert_text(tab: Tab, text: str) -> None:
    """In one piece, as from an input method. Many pages look at a field only when a key comes up."""
    await tab.send("Input.insertText", {"text": text})
    await tab.send("Input.dispatchKeyEvent", {"type": "keyUp", "key": "Unidentified"})


async def previous_entry(tab: Tab) -> tuple[int, str] | None:
    """The id and URL of the history entry before the current one."""
    history = await tab.send("Page.getNavigationHistory")
    entry = history["entries"][history["currentIndex"] - 1]
    return (entry["id"], entry["url"]) if history["currentIndex"] > 0 else None


async def go_to_entry(tab: Tab, id: int) -> None:
    await tab.send("Page.navigateToHistoryEntry", {"entryId": id})


async def pixel_ratio(tab: Tab) -> float:
    """A screenshot's pixels for each of the page's."""
    sizes = await tab.send("Page.getLayoutMetrics")
    return float(sizes["visualViewport"]["clientWidth"] / (sizes["cssVisualViewport"]["clientWidth"] or 1))


async def screenshot(tab: Tab) -> Image:
    taking = tab.send("Page.captureScreenshot", {"format": "jpeg", "quality": 80})
    return Image("image/jpeg", (await taking)["data"])
