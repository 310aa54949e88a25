"""How the requests of the site SDK's `tools.js` look from outside."""

from __future__ import annotations

import json
import re

TOOL_LIST_PATTERN = r"*/tools\?page=%2F*"
"""The URL of a tool list, as a DevTools wildcard pattern."""

_TOOL_LIST = re.compile(r"(https?://[^?#]+/)tools\?page=%2F")


def site_prefix(url: str) -> str | None:
    """`https://a.example/webmcp/` for the URL of that site's tool list, and None for any other URL."""
    return match[1] if (match := _TOOL_LIST.match(url)) else None


def read_only_calls(prefix: str, tool_list: bytes) -> set[str]:
    """The URLs that call the tools which a server's list declares read-only."""
    try:
        hints = {tool["name"]: tool.get("annotations", {}) for tool in json.loads(tool_list)["tools"]}
        return {
            f"{prefix}call/{name}"
            for name, own in hints.items()
            if own.get("readOnlyHint") is True and not own.get("consequentialHint")
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return set()
