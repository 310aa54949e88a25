"""What a tool's function sees: who is calling, and how to say no."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from pywebmcp.core.tools import Json

Via = Literal["person", "page_agent", "server_agent"]


class ToolError(Exception):
    """Raise it with a message for the caller. The text of any other exception is never shown.

    `refused=True` promises that nothing was changed, so the call's idempotency key may be used again.
    """

    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused


@dataclass(slots=True)
class Caller:
    """Given to a parameter with this annotation, and to `allow`."""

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
