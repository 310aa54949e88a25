"""Which requests a check lets the browser send."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from pywebmcp.bridge.instrumentation import SOCKET, Outgoing
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import origin_of

_READING = ("GET", "HEAD", "OPTIONS")
_ALLOWANCE = re.compile(rf"(POST|PUT|PATCH|DELETE|{SOCKET}$)(?:\s+((?:/|\*|https?://)\S*))?", re.IGNORECASE)


def parse_allowances(texts: Iterable[str]) -> list[tuple[str, str]]:
    allowed = []
    for text in texts:
        if not (match := _ALLOWANCE.fullmatch(text.strip())):
            raise ConfigError(
                f"{text!r} cannot be allowed. Give POST, PUT, PATCH or DELETE, and perhaps a path: "
                f"'POST /api/search*'. Or give {SOCKET}, with no path."
            )
        allowed.append((match[1].upper(), match[2] or "*"))
    return allowed


class Traffic:
    """A `Judge`. Once `probing` is set it stays set, because a tool can write long after it has answered."""

    def __init__(self, allowed: list[tuple[str, str]]) -> None:
        self.origin = ""
        self.probing = False
        self.fences: dict[str, Callable[[str], bool]] = {}
        """For a crawled tab's top frame, where it may go."""
        self.strayed: set[str] = set()
        self.blocked: list[Outgoing] = []
        self.allows_sockets = (SOCKET, "*") in allowed
        self._allowed = allowed

    def __call__(self, request: Outgoing) -> bool:
        if request.navigates and (fence := self.fences.get(request.frame)) and not fence(request.url):
            self.strayed.add(request.frame)
            return False
        if not self.probing or request.method in _READING or self._allows(request):
            return True
        self.blocked.append(request)
        return False

    def address(self, request: Outgoing) -> str:
        """The path, after the origin if that is another. A query may hold secrets."""
        if request.method == SOCKET:
            return request.url.partition("?")[0]
        origin = origin_of(request.url)
        return ("" if origin == self.origin else origin) + urlsplit(request.url).path

    def _allows(self, request: Outgoing) -> bool:
        """A pattern is for the checked origin unless it names one."""
        whole = origin_of(request.url) + urlsplit(request.url).path
        return any(
            method == request.method
            and fnmatchcase(whole, pattern if "://" in pattern else f"{self.origin}/{pattern.lstrip('/')}")
            for method, pattern in self._allowed
        )

    async def take(self, after: float = 0) -> list[Outgoing]:
        """What was blocked since the last time. No event says that a page has no more to send."""
        await asyncio.sleep(after)
        blocked, self.blocked = self.blocked, []
        return blocked
