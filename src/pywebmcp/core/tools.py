"""What a page offers: tools, their hints, and changes to the list."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Hints:
    """What the page claims about a tool. A claim may add caution; it proves nothing."""

    read_only: bool = False
    consequential: bool = False
    untrusted: bool = False
    debugging: bool = False

    def as_json(self) -> dict[str, bool]:
        return {
            "readOnlyHint": self.read_only,
            "consequentialHint": self.consequential,
            "untrustedContentHint": self.untrusted,
            "debugging": self.debugging,
        }


@dataclass(frozen=True, slots=True)
class Tool:
    """One tool of a page. The browser vouches for `origin`; the page wrote all the rest."""

    name: str
    description: str
    origin: str
    input_schema: Json = field(default_factory=lambda: {"type": "object", "properties": {}})
    hints: Hints = Hints()
    title: str = ""
    output_schema: Json | None = None
    form: Literal["auto", "manual"] | None = None
    """For a `<form toolname>`: whether it submits by itself or waits for a person."""

    def as_json(self) -> Json:
        optional = {"title": self.title, "outputSchema": self.output_schema, "form": self.form}
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": self.input_schema,
            "annotations": self.hints.as_json(),
            "origin": self.origin,
        } | {key: value for key, value in optional.items() if value}


@dataclass(frozen=True, slots=True)
class Registration:
    """A tool under the page's own name, with what a call needs to know beyond the listing."""

    tool: Tool
    version: int = 0
    """Changes when anything that the listing shows changes."""
    serial: int = 0
    """Changes whenever the page registers the name anew, even with the same listing."""
    hints_kept: bool = True
    """False where the runtime drops `consequentialHint`, so that its absence says nothing."""
    passwords: frozenset[str] = frozenset()
    oversized: bool = False
    files: tuple[str, ...] = ()
    """The parameters that take the paths of files."""


@dataclass(frozen=True, slots=True)
class Changes:
    """How a tab's tools differ from those last reported."""

    added: tuple[Tool, ...] = ()
    changed: tuple[Tool, ...] = ()
    removed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    def as_json(self) -> Json:
        return {
            "added": [tool.as_json() for tool in self.added],
            "changed": [tool.as_json() for tool in self.changed],
            "removed": list(self.removed),
        }
