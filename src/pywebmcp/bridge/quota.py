"""The limits of a server with several callers: how many have a browser, and how many tabs each may open."""

from __future__ import annotations

from dataclasses import dataclass, field

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason


@dataclass(slots=True)
class Quota:
    browsers: int
    tabs: int
    idle_timeout: float
    in_use: set[object] = field(default_factory=set)

    def acquire(self, browser: object) -> None:
        if browser not in self.in_use and len(self.in_use) >= self.browsers:
            raise Refusal(
                Reason.TOO_MANY_CALLERS,
                f"This server is at its limit of callers with a browser ({self.browsers}).",
                f"Nothing ran. Try again later: a place frees when a caller is idle for "
                f"{self.idle_timeout:g} s. Whoever runs the server can raise --max-callers.",
            )
        self.in_use.add(browser)

    def release(self, browser: object) -> None:
        self.in_use.discard(browser)

    def require_room(self, open_tabs: int) -> None:
        if open_tabs >= self.tabs:
            raise Refusal(
                Reason.TOO_MANY_TABS,
                f"This caller is at its limit of open tabs ({self.tabs}).",
                "Close one with manage_tabs, or give open_page the id of a tab to reuse.",
            )
