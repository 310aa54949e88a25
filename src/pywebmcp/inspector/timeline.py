"""The latest calls, as text with passwords masked."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.secrets import Secrets
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Json

KEPT_CALLS = 200
MAX_TEXT = 10_000


@dataclass(eq=False)
class Record:
    shown: Json
    revision: int = 0
    began: float = field(default_factory=time.monotonic)


def as_text(value: object) -> str:
    """JSON is written here, since a script would round its long numbers."""
    return inert(value) if isinstance(value, str) else to_json(value, indent=2)


def beginning(value: object, characters: int) -> object:
    """Enough of a value for its text to pass that length. Strings stay whole, so no password is split."""
    room = iter(range(characters // 4 + 1))  # an indented line has at least four characters

    def keep(node: object) -> object:
        if isinstance(node, dict):
            return {name: keep(child) for (name, child), _ in zip(node.items(), room, strict=False)}
        if isinstance(node, list):
            return [keep(child) for child, _ in zip(node, room, strict=False)]
        return node

    return keep(value)


class Timeline:
    def __init__(self, on_change: Callable[[], None], secrets: Secrets | None = None) -> None:
        self.secrets = secrets or Secrets()
        self.revision = 0
        self._records: deque[Record] = deque(maxlen=KEPT_CALLS)
        self._ids = count(1)
        self._on_change = on_change

    def since(self, revision: int) -> list[Json]:
        return [record.shown for record in self._records if record.revision > revision]

    def add(self, tab: str, origin: str, tool: str, *, ours: bool) -> Record:
        """The record stays out of sight until `show_input`."""
        shown = {"tab": tab, "origin": origin, "tool": inert(shorten(tool, 200)), "ours": ours}
        record = Record(shown | {"id": next(self._ids), "at": time.time() * 1000, "status": "running"})
        self._records.append(record)
        return record

    def show_input(self, record: Record, input: object) -> None:
        self.secrets.learn_input(input, record.shown["origin"])
        self.update(record, input=self._text(record, input))

    def show_outcome(self, record: Record, outcome: Outcome) -> None:
        result = outcome.error or (outcome.form if outcome.output is None else outcome.output)
        self.update(
            record,
            status="running" if outcome.reason == Reason.RUNNING else outcome.status,
            reason=outcome.reason,
            result="" if result is None else self._text(record, beginning(result, MAX_TEXT)),
            ms=None if outcome.status == "waiting" else round((time.monotonic() - record.began) * 1000),
        )

    def _text(self, record: Record, value: object) -> str:
        return shorten(as_text(self.secrets.masked(value, record.shown["origin"])), MAX_TEXT)

    def update(self, record: Record, **fields: object) -> None:
        self.revision = record.revision = self.revision + 1
        record.shown |= fields
        self._on_change()
