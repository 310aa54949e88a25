"""The Markdown report."""

from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchmarks.tasks.contenders import AgentBrowser, Clicking, PlaywrightMcp, SavedTool

CALL_ALONE = "pywebmcp, the saved tool's call alone"
_PEERS = (PlaywrightMcp.name, AgentBrowser.name)
_HEAD = (
    "| Contender | Calls | Bytes of calls | Bytes of replies | Bytes with definitions | ms |\n|---"
    + "|--:" * 5
)


class Cost(NamedTuple):
    calls: float
    sent: float
    received: float
    with_definitions: float
    """Each task counts the definitions once, as if it were a conversation of its own."""
    ms: float

    @property
    def exchanged(self) -> float:
        return self.sent + self.received


Results = dict[str, dict[str, list[Cost] | str]]
"""By task and contender: the cost in each round, or why it failed."""

_RATIOS = [
    ("By clicking: time", Clicking.name, "ms", 0.5),
    ("By clicking: bytes, with the definitions or the skill", Clicking.name, "with_definitions", 0.5),
    ("By clicking: bytes of calls and replies", Clicking.name, "exchanged", None),
    ("As a saved tool: time", SavedTool.name, "ms", 0.33),
    ("As a saved tool: bytes of calls and replies", SavedTool.name, "exchanged", 0.1),
    ("The saved tool's call alone: time", CALL_ALONE, "ms", None),
    ("The saved tool's call alone: bytes", CALL_ALONE, "exchanged", None),
]


def report(results: Results, definitions: dict[str, int]) -> Iterator[str]:
    complete = []
    for task, by_contender in results.items():
        costs = {
            name: each if isinstance(each, str) else Cost(*map(median, zip(*each, strict=True)))
            for name, each in by_contender.items()
        }
        yield from _table(task, costs)
        if all(isinstance(each, Cost) for each in costs.values()):
            complete.append(costs)
    yield "### Definitions\n\n| Contender | Bytes |\n|---|--:|"
    yield from (f"| {name} | {size:,} |" for name, size in definitions.items())
    yield ""
    if not complete:
        return
    totals = {
        name: Cost(*map(sum, zip(*(each[name] for each in complete), strict=True))) for name in complete[0]
    }
    yield from _table(f"Total of the {len(complete)} tasks, of {len(results)}, that all could do", totals)
    yield "| Work | Best peer | Ratio | Target |\n|---|---|--:|---|"
    for title, ours, field, target in _RATIOS:
        best, peer = min((getattr(totals[name], field), name) for name in _PEERS)
        ratio = getattr(totals[ours], field) / best
        verdict = f"{target}: {'met' if ratio <= target else 'missed'}" if target else ""
        yield f"| {title} | {peer} | {ratio:.2f} | {verdict} |"


def _table(title: str, costs: dict[str, Cost | str]) -> Iterator[str]:
    yield f"### {title}\n\n{_HEAD}|"
    for name, cost in costs.items():
        cells = [f"failed: {cost}", *[""] * 4] if isinstance(cost, str) else [f"{each:,.0f}" for each in cost]
        yield f"| {name} | {' | '.join(cells)} |"
    yield ""
