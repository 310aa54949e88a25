"""The tools of one tab: which document has them, what they are called, what the agent has seen."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import count
from typing import Generic, TypeVar

from pywebmcp.core.origins import OPAQUE, site_of
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import InputCheck
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Changes, Registration, Tool

D = TypeVar("D", bound=Hashable)

_REMEMBERED_NAMES = 50_000


@dataclass
class Entry(Generic[D]):
    """A registration under the name that agents use for it."""

    tool: Tool
    registration: Registration
    document: D

    @cached_property
    def check(self) -> InputCheck:
        return InputCheck(self.tool)


@dataclass
class _Offers:
    origin: str
    top: bool
    registrations: dict[str, Registration] = field(default_factory=dict)


class Registry(Generic[D]):
    """Documents come and go; `D` is whatever stands for one."""

    def __init__(self, *, debugging: bool = False) -> None:
        self._debugging = debugging
        self._documents: dict[D, _Offers] = {}
        self._entries: dict[str, Entry[D]] = {}
        self._outdated = False
        self._unreported = False
        self._reported: dict[str, Tool] = {}
        self._reported_origin: str | None = None
        self._last_origins: dict[str, str] = {}

    def add(self, document: D, origin: str, *, top: bool) -> None:
        self._documents[document] = _Offers(origin, top)
        self._unreported = True

    def remove(self, document: D) -> None:
        if self._documents.pop(document, None):
            self._outdated = self._unreported = True

    def update(self, document: D, registrations: Iterable[Registration]) -> None:
        """Replace a document's tools. A list that arrives after its document has gone is dropped."""
        if offers := self._documents.get(document):
            offers.registrations = {
                each.tool.name: each for each in sorted(registrations, key=lambda each: each.tool.name)
            }
            self._outdated = self._unreported = True

    @property
    def origin(self) -> str:
        return next((offers.origin for offers in self._documents.values() if offers.top), OPAQUE)

    @property
    def entries(self) -> dict[str, Entry[D]]:
        if self._outdated:
            self._entries, self._outdated = self._name_tools(), False
        return self._entries

    @property
    def hidden(self) -> int:
        """How many debugging tools are left out."""
        return sum(len(offers.registrations) for offers in self._documents.values()) - len(self.entries)

    def _name_tools(self) -> dict[str, Entry[D]]:
        """The top page has its own names. A frame's tool keeps its name for as long as it can."""
        before = {(each.document, each.registration.tool.name): each for each in self._entries.values()}
        offered = [
            (document, offers.top, registration, before.get((document, name)))
            for document, offers in self._documents.items()
            for name, registration in offers.registrations.items()
            if self._debugging or not registration.tool.hints.debugging
        ]
        offered.sort(key=lambda each: (not each[1], each[3] is None))
        entries: dict[str, Entry[D]] = {}
        for document, top, registration, old in offered:
            tool = registration.tool
            name = old.tool.name if old and not top else tool.name
            if name in entries:
                qualified = f"{tool.name}@{site_of(tool.origin)}"
                numbered = (qualified if number == 1 else f"{qualified}~{number}" for number in count(1))
                name = next(each for each in numbered if each not in entries)
            if old and old.tool.name == name and old.registration == registration:
                entries[name] = old
            else:
                listed = tool if name == tool.name else replace(tool, name=name)
                entries[name] = Entry(listed, registration, document)
        return entries

    def report(self) -> Changes | None:
        """Note that the agent now knows the list, and return what it did not know before."""
        if not self._unreported:
            return None
        before, now = self._reported, {name: entry.tool for name, entry in self.entries.items()}
        self._reported, self._reported_origin, self._unreported = now, self.origin, False
        if len(self._last_origins) > _REMEMBERED_NAMES:
            self._last_origins.clear()
        self._last_origins.update((name, tool.origin) for name, tool in now.items())
        changes = Changes(
            added=tuple(tool for name, tool in now.items() if name not in before),
            changed=tuple(tool for name, tool in now.items() if before.get(name, tool) != tool),
            removed=tuple(name for name in before if name not in now),
        )
        return changes or None

    def resolve(self, name: str, origin: str | None = None) -> Entry[D]:
        """The tool that the agent means: the one of that name at the origin where it last saw it."""
        entry = self.entries.get(name)
        if entry is None:
            raise self._missing(name)
        meant = origin or self._last_origins.get(name)
        if meant is None and self._reported_origin not in (None, self.origin):
            meant = self._reported_origin
        if meant not in (None, entry.tool.origin):
            raise Refusal(
                Reason.ORIGIN_CHANGED,
                f"{name!r} was meant for {meant}, but the tool of that name now belongs to "
                f"{entry.tool.origin}.",
                "Nothing ran. Call again only if you mean to send this input to the new origin.",
            )
        return entry

    def _missing(self, name: str) -> Refusal:
        names = list(self.entries)
        likely = get_close_matches(name[:200], names[:2000], 5) if len(names) > 20 else []
        shown = ", ".join(list(dict.fromkeys(likely + names))[:20])
        rest = f" and {len(names) - 20} more" if len(names) > 20 else ""
        now = f"The page has: {shown}{rest}." if names else "The page has no tools."
        if name in self._last_origins:
            advice = "The page has changed, perhaps by a sign-out or a navigation. Use a current tool."
            return Refusal(Reason.TOOL_REMOVED, f"The tool {name!r} was removed. {now}", advice)
        cause = f"There is no tool {shorten(name, 200)!r}. {now}"
        return Refusal(Reason.NO_SUCH_TOOL, cause, "Use a listed name, or open the page that has the tool.")
