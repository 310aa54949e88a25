"""Requests and responses with no framework in them, and the check against cross-site requests."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol
from urllib.parse import urlsplit

from pywebmcp.core.text import to_json
from pywebmcp.site._call import SiteAnswer
from pywebmcp.site._concurrency import Executor
from pywebmcp.site._site import Site
from pywebmcp.site._tool import SiteTool

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
JSON = "application/json"


class HeaderLookup(Protocol):
    def get(self, name: str, default: str, /) -> str:
        """`name` is in lower case."""


class EnvironHeaders:
    """The headers in a WSGI environ. The frameworks' own classes would slow a small tool down."""

    def __init__(self, environ: dict[str, Any]) -> None:
        self._environ = environ

    def get(self, name: str, default: str, /) -> str:
        value: str = self._environ.get(_environ_key(name), default)
        return value


@cache
def _environ_key(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"


_OWN_ACCEPT = re.compile(r"application/json;u=(\w*);v=([\w-]*)", re.ASCII)


class _CrossOriginHeaders:
    """Across origins, tools.js sends two of our headers as parameters of `Accept`. `_cors` says why."""

    def __init__(self, sent: HeaderLookup) -> None:
        found = _OWN_ACCEPT.fullmatch(sent.get("accept", ""))
        self._own = {"accept": JSON, "webmcp-user": found[1], "webmcp-visitor": found[2]} if found else {}
        self._sent = sent

    def get(self, name: str, default: str, /) -> str:
        return self._own.get(name) or self._sent.get(name, default)


@dataclass(slots=True)
class SiteRequest:
    """A request under a site's prefix, with the site and the executor that answer it."""

    site: Site
    executor: Executor
    native: Any
    method: str
    path: str
    """What follows the site's prefix and its slash."""
    query: str
    headers: HeaderLookup
    body: bytes | None
    """None if it is past the limit."""
    root: str
    """The path under which the whole app is served, with no trailing slash."""
    allowed_origin: str = field(default="", init=False)
    """The origin of the page that sent it, if that is one of the site's `allowed_origins`."""

    def __post_init__(self) -> None:
        if self.site.allowed_origins and (origin := self.header("origin")) in self.site.allowed_origins:
            self.allowed_origin, self.headers = origin, _CrossOriginHeaders(self.headers)

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    @property
    def tool(self) -> SiteTool | None:
        return self.site.tool_at(self.path)

    @property
    def media_type(self) -> str:
        sent = self.headers.get("content-type", "")
        return sent if sent == JSON else sent.partition(";")[0].strip().lower()

    @property
    def is_cross_site(self) -> bool:
        """By the browser's own word. With none, only a type that no other site can send unasked passes."""
        if self.allowed_origin:
            return False
        if fetch_site := self.headers.get("sec-fetch-site", ""):
            return fetch_site not in ("same-origin", "none")
        if source := self.header("origin") or self.header("referer"):
            try:
                return urlsplit(source).netloc != self.header("host")
            except ValueError:
                return True
        return self.method == "POST" and self.media_type != JSON


@dataclass(slots=True)
class SiteResponse:
    status: int
    body: bytes = b""
    content_type: str = "text/plain"
    headers: dict[str, str] = field(default_factory=PRIVATE.copy)
    stream: AsyncIterator[bytes] | None = None
    """Sent in place of `body`, as it comes."""


def method_not_allowed(allowed: str) -> SiteResponse:
    return SiteResponse(405, headers=PRIVATE | {"Allow": allowed})


def answer_as_json(answer: SiteAnswer) -> SiteResponse:
    """The result itself, or an MCP-style error. What the page should do next goes in a header."""
    if answer.status != "ok":
        text = answer.text if answer.status == "waiting" else to_json(answer.as_error())
        return SiteResponse(answer.http_status, text.encode(), JSON)
    effects = {"WebMCP-Page": json.dumps(answer.effects)} if answer.effects else {}
    # No cache keeps the reply to a POST unasked, and each header costs a small tool 2% of its speed.
    return SiteResponse(200, answer.text.encode(), JSON, effects)
