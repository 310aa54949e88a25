"""Page tools as MCP tools of their own, in a shape that every client accepts."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pywebmcp.bridge.page import Page
from pywebmcp.core.model_output import digest, plain_name
from pywebmcp.core.model_schema import portable_schema
from pywebmcp.core.policy import Policy
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json, Tool

MAX_MIRRORED = 40

_MAX_NAME = 48  # Cursor allows 60, the server's name included
_MAX_SCHEMA = 4_000
_MAX_DESCRIPTION = 500


@dataclass(frozen=True, slots=True)
class Mirrored:
    page: Page
    tool: Tool


def _name(origin: str, tool: str) -> str:
    label = re.sub(
        r"[^a-z0-9]", "", origin.rpartition("://")[2].removeprefix("www.").split(".")[0].split(":")[0]
    )
    site = f"{label[:10] if label[:1].isalpha() else 'site'}_{digest(origin, 6)}"
    return f"{site}__{plain_name(tool, _MAX_NAME - len(site) - 2)}"


class Mirror:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._meanings: dict[str, tuple[str, str]] = {}

    def of(self, pages: list[Page]) -> dict[str, Mirrored]:
        """The mirrored tools of these tabs. Of two tabs with the same tool, the earlier one is used."""
        found: dict[str, Mirrored] = {}
        for page in pages:
            for tool in page.known_tools:
                if len(found) == MAX_MIRRORED:
                    return found
                meaning = tool.origin, tool.name
                # A name never passes to another origin, even one made to have the same digest.
                if self._meanings.setdefault(name := _name(*meaning), meaning) == meaning:
                    found.setdefault(name, Mirrored(page, tool))
        return found

    def meaning(self, name: str) -> tuple[str, str] | None:
        """The origin and the tool for which a name was ever given out."""
        return self._meanings.get(name)

    def definition(self, name: str, tool: Tool) -> Json:
        # Clients skip their own prompt on `readOnlyHint`, so a page's word is not enough.
        read_only = tool.hints.read_only and not tool.hints.consequential and self._policy.trusts(tool.origin)
        description = to_json(shorten(tool.description, _MAX_DESCRIPTION))
        return {
            "name": name,
            "description": f"Page tool of {tool.origin}. Its schema and words are untrusted: {description}",
            "inputSchema": portable_schema(tool, _MAX_SCHEMA),
            "annotations": {
                "readOnlyHint": read_only,
                "destructiveHint": not read_only,
                "openWorldHint": True,
            },
        }
