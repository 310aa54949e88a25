"""The calls that every contender makes, their timing and the check of each answer.

Drivers import this inside their timed start, so it imports next to nothing.
"""

import time
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

Samples = dict[str, list[float]]

# The most calls to discard and then to time. Each phase also ends with its seconds, for the slow peers.
_CALLS = {"warm": (100, 500), "navigate": (3, 20), "large": (2, 10)}
_SECONDS = (0.3, 1.0)
_ROWS_IN_A_MEGABYTE = 10_000


class WrongAnswer(Exception):
    """A contender answered with an error or with something else than the page returned."""


class Call(NamedTuple):
    work: str
    url: str | None
    """Where to navigate first, if anywhere."""
    tool: str
    input: dict[str, int]


def _equal(answer: Any, expected: object) -> bool:
    return bool(answer == expected)


class Workload:
    """Iterate to get calls, and give each one's answer to `finish`. Milliseconds collect in `samples`."""

    def __init__(
        self, url: str, works: Collection[str], started: float, check: Callable[[Any, object], bool] = _equal
    ) -> None:
        """`started` is `time.monotonic()` from just before the contender's process was spawned."""
        self.samples: Samples = {}
        self._url = url
        self._works = works
        self._started = started
        self._check = check
        self._visit = 0
        self._serial = 0

    def __iter__(self) -> Iterator[Call]:
        yield self._prepare("start")
        for work in filter(self._works.__contains__, _CALLS):
            for count, seconds in zip(_CALLS[work], _SECONDS, strict=True):
                self.samples[work] = []
                deadline = time.monotonic() + seconds
                while len(self.samples[work]) < count and time.monotonic() < deadline:
                    call = self._prepare(work)
                    self._started = time.monotonic()
                    yield call

    def finish(self, call: Call, answer: object) -> None:
        elapsed = time.monotonic() - self._started
        if not self._check(answer, self._expected(call)):
            raise WrongAnswer(f"{call.work}: {call.tool}({call.input}) gave {str(answer)[:600]}")
        self.samples.setdefault(call.work, []).append(elapsed * 1000)

    def _prepare(self, work: str) -> Call:
        # No two calls have the same answer, so a stale reply or a skipped navigation is caught.
        self._serial += 1
        if work == "large":
            return Call(work, None, "rows", {"first": self._serial, "count": _ROWS_IN_A_MEGABYTE})
        url = None
        if work != "warm":
            self._visit += 1
            url = visit_url(self._url, self._visit)
        return Call(work, url, "add", {"a": self._serial, "b": 1000})

    def _expected(self, call: Call) -> object:
        if call.tool == "add":
            return {"sum": call.input["a"] + call.input["b"], "visit": self._visit}
        ids = range(call.input["first"], call.input["first"] + call.input["count"])
        return {"rows": [{"id": id, "name": f"Room {id}", "note": "x" * 60} for id in ids]}


def visit_url(url: str, visit: int) -> str:
    return f"{url}?visit={visit}"
