"""Real input for a tab, its history and its picture."""

from __future__ import annotations

from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import KEYS
from pywebmcp.core.outcome import Image
from pywebmcp.core.tools import Json

_SHIFT = 8
_KEY_BY_KEY = 200


async def move(tab: Tab, x: float, y: float) -> None:
    await tab.send("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": x, "y": y})


async def click(tab: Tab, x: float, y: float) -> None:
    at = {"x": x, "y": y, "button": "left", "clickCount": 1}
    for kind in ("mousePressed", "mouseReleased"):
        await tab.send("Input.dispatchMouseEvent", at | {"type": kind})


async def press(tab: Tab, key: str) -> None:
    name = key.removeprefix("Shift+")
    text = {"Enter": "\r", "Space": " "}.get(name, "" if name in KEYS else name)
    code = KEYS.get(name) or (ord(name.upper()) if name.isascii() and name.isalnum() else 0)
    event: Json = {
        "key": " " if name == "Space" else name,
        "code": name if name in KEYS else "",
        "windowsVirtualKeyCode": code,
        "modifiers": _SHIFT if name != key else 0,
    }
    down = {"type": "keyDown", "text": text} if text else {"type": "rawKeyDown"}
    await tab.send("Input.dispatchKeyEvent", event | down)
    await tab.send("Input.dispatchKeyEvent", event | {"type": "keyUp"})


async def write(tab: Tab, text: str) -> None:
    """Replace the selection. What is long, or has tabs or line breaks, arrives in one piece."""
    if len(text) > _KEY_BY_KEY or not text.isprintable():
        await tab.send("Input.insertText", {"text": text})
        return
    for key in text or ["Delete"]:
        await press(tab, "Space" if key == " " else key)


async def previous_entry(tab: Tab) -> tuple[int, str] | None:
    """The id and URL of the history entry before the current one."""
    history = await tab.send("Page.getNavigationHistory")
    entry = history["entries"][history["currentIndex"] - 1]
    return (entry["id"], entry["url"]) if history["currentIndex"] > 0 else None


async def go_to_entry(tab: Tab, id: int) -> None:
    await tab.send("Page.navigateToHistoryEntry", {"entryId": id})


async def screenshot(tab: Tab) -> Image:
    taking = tab.send("Page.captureScreenshot", {"format": "jpeg", "quality": 80})
    return Image("image/jpeg", (await taking)["data"])
