"""Recognising a browser that ended because it could not reach the display."""

from __future__ import annotations

import os
import re

_NO_DISPLAY = re.compile(r"Missing X server|Failed to connect to Wayland display|cannot open display")


def display_advice(stderr: str) -> str | None:
    """What to do about it, or None if the browser's last words are about something else."""
    if not _NO_DISPLAY.search(stderr):
        return None
    given = ", ".join(
        f"{name} is {os.environ.get(name) or 'not set'}"
        for name in ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY")
    )
    return (
        f"The browser could not reach the display ({given}). Give these variables the values that they have "
        "on your desktop, or use --headless. If an MCP client drops them, run `webmcp setup CLIENT --write`."
    )
