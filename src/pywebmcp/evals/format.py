"""What an eval file says, and what a run of it gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.tools import Json

ANYTHING: Json = {"$any": True}


@dataclass(frozen=True, eq=False)
class Expected:
    name: str
    arguments: Json = field(default_factory=dict)
    result: Any = field(default_factory=lambda: ANYTHING)
    mock_output: Any = field(default_factory=dict)
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Group:
    nodes: tuple[Expected | Group, ...]
    ordered: bool = True

    def leaves(self) -> Iterator[Expected]:
        for node in self.nodes:
            yield from node.leaves() if isinstance(node, Group) else [node]


@dataclass(frozen=True)
class Case:
    name: str
    messages: list[Json]
    expected: Group


@dataclass(frozen=True)
class Made:
    """A call that was made."""

    name: str
    arguments: Any
    outcome: Outcome
    read_only: bool = False
    live: bool = True
    """False with a tools file, where nothing runs and so no result can be judged."""


@dataclass(frozen=True)
class Run:
    verdict: Literal["pass", "fail", "error", "skip"]
    why: str = ""
    calls: tuple[Made, ...] = ()


@dataclass(frozen=True)
class Result:
    case: Case
    runs: list[Run]
    seconds: float
    pass_rate: float = 1.0

    @property
    def passes(self) -> int:
        return sum(run.verdict == "pass" for run in self.runs)

    @property
    def verdict(self) -> str:
        """A run that could not be judged is an error whatever the rate, since it measured nothing."""
        verdicts = {run.verdict for run in self.runs}
        if unjudged := verdicts & {"error", "skip"}:
            return min(unjudged)
        return "pass" if self.passes / len(self.runs) >= self.pass_rate else "fail"
