"""A call to a site's tool: who makes it, and how it ends."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from pywebmcp.core.results import REASON_KEY, STATUS_KEY
from pywebmcp.core.tools import Json

Via = Literal["person", "page_agent", "server_agent"]


class ToolError(Exception):
    """An error whose message the caller may see. The text of any other exception is never shown.

    `refused=True` promises that nothing was changed, so the call's idempotency key may be used again.
    """

    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused


@dataclass(slots=True)
class Caller:
    """Who is calling. A parameter with this annotation gets it, and so does `allow`."""

    user: Any
    """Whatever `authenticate` or the token verifier returned. None only for a public tool."""
    request: Any
    """The framework's own request."""
    via: Via
    """For logs. A browser can claim to be either a person or a page agent, so base no right on it."""
    effects: Json = field(default_factory=dict, repr=False)

    def refresh(self, *regions: str) -> None:
        """After the call, bring the page's `data-webmcp-region` elements of these names up to date."""
        self.effects["refresh"] = [*self.effects.get("refresh", ()), *regions]

    def push_url(self, url: str) -> None:
        """After the call, change the page's address without loading it. Regions are refreshed from there."""
        self.effects["push"] = _web_link(url)

    def navigate(self, url: str) -> None:
        """After the call, take the tab to this URL."""
        self.effects["navigate"] = _web_link(url)


def _web_link(url: str) -> str:
    if urlsplit(url).scheme not in ("", "http", "https") or not url.isprintable():
        raise ValueError(f"{url!r} is not a path or an http(s) URL")
    return url


log = logging.getLogger("pywebmcp.site")


@dataclass(slots=True)
class SiteAnswer:
    """How a call to a site's tool ended."""

    status: Literal["ok", "failed", "refused", "waiting", "unknown"]
    reason: str
    http_status: int
    text: str
    """As JSON, the result if `ok` and the request to send if `waiting`. Otherwise a message to show."""
    fields: dict[str, str] = field(default_factory=dict)
    """What is wrong with each argument."""
    effects: Json = field(default_factory=dict)
    repeat: bool = False
    """Whether an earlier call had this idempotency key, so that nothing ran this time."""

    def as_error(self) -> Json:
        """An MCP-style result, because a browser drops the message of anything that a tool throws."""
        return {
            "content": [{"type": "text", "text": self.text}],
            "isError": True,
            "_meta": {STATUS_KEY: self.status, REASON_KEY: self.reason},
        }


def refused(reason: str, http_status: int, text: str) -> SiteAnswer:
    return SiteAnswer("refused", reason, http_status, text)


SIGN_IN = refused("sign_in_required", 401, "This tool needs a sign-in, and nobody is signed in.")
FORBIDDEN = refused("forbidden", 403, "This user is not allowed to use this tool.")
CROSS_SITE = refused("cross_site", 403, "Requests from other sites are refused.")
NO_SUCH_TOOL = refused("no_such_tool", 404, "This site has no such tool.")
CRASHED = SiteAnswer(
    "failed", "server_error", 500, "The site had an internal error. Its log has the details."
)
BAD_RESULT = SiteAnswer(
    "failed", "bad_result", 500, "The tool ran, but its result does not match its declared output schema."
)
OTHER_USER = refused(
    "other_user",
    409,
    "This page was loaded for one user, and another is signed in now, so nothing ran. "
    "To act as the user who is signed in now, reload the page.",
)


def too_large(limit: int) -> SiteAnswer:
    return refused("too_large", 413, f"The request is past this site's limit of {limit:,} bytes. Send less.")


def from_http_error(status: int, text: str) -> SiteAnswer:
    """The answer for a framework's own exception, such as `HTTPException` or `PermissionDenied`."""
    text = str(text)  # it may be a lazy translation
    if status == 401:
        return SIGN_IN
    if status == 403:
        return refused("forbidden", 403, text or FORBIDDEN.text)
    return (
        SiteAnswer("failed", "tool_error", status, text or f"HTTP {status}")
        if 400 <= status < 500
        else CRASHED
    )
