"""Whether a run's calls are the expected ones. Every way of pairing them is considered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from pywebmcp.evals.format import ANYTHING, Expected, Group, Made
from pywebmcp.evals.values import brief, difference, result_difference

A = TypeVar("A")
B = TypeVar("B")

_BAD_CHOICES = ("invalid_input", "too_large", "no_such_tool", "tool_removed")


def mismatch(expected: Expected, call: Made) -> str | None:
    """How a call differs from an expected one of the same name."""
    if found := difference(expected.arguments, call.arguments, "arguments"):
        return found
    outcome, judged = call.outcome, call.live and expected.result != ANYTHING
    if outcome.reason in _BAD_CHOICES or (judged and outcome.status != "ok"):
        return f"{outcome.status}: {outcome.error}"
    return result_difference(expected.result, outcome.output) if judged else None


def judge(expected: Group, calls: Sequence[Made], *, allow_reads: bool = False) -> str | None:
    """Why the calls are not the expected ones, or None if they are."""
    matcher = _Matcher(calls, allow_reads)
    if any(len(calls) in matcher.past_extras(end) for end in matcher.ends(expected, 0)):
        return None
    return matcher.explain(expected)


def _pair_up(left: Iterable[A], right: Sequence[B], fits: Callable[[A, B], bool]) -> dict[B, A]:
    """A largest pairing, by augmenting paths. Those early in `left` are the last to go without."""
    pairs: dict[B, A] = {}

    def place(one: A, tried: set[B]) -> bool:
        for other in sorted(right, key=pairs.__contains__):
            if other not in tried and fits(one, other):
                tried.add(other)
                if other not in pairs or place(pairs[other], tried):
                    pairs[other] = one
                    return True
        return False

    for one in left:
        place(one, set())
    return pairs


class _Matcher:
    """Calls go by their position. A group takes a stretch of them that no other group interrupts."""

    def __init__(self, calls: Sequence[Made], allow_reads: bool) -> None:
        self._calls = calls
        self._extra = [allow_reads and call.read_only for call in calls]
        self.fits = cache(self._fits)
        self.ends: Callable[[Expected | Group, int], set[int]] = cache(self._ends)

    def _fits(self, node: Expected, at: int) -> bool:
        return node.name == self._calls[at].name and mismatch(node, self._calls[at]) is None

    def past_extras(self, start: int) -> range:
        end = start
        while end < len(self._calls) and self._extra[end]:
            end += 1
        return range(start, end + 1)

    def _ends(self, node: Expected | Group, start: int) -> set[int]:
        """Every position at which a match that begins at `start` can end."""
        if isinstance(node, Expected):
            found = {
                at + 1 for at in self.past_extras(start) if at < len(self._calls) and self.fits(node, at)
            }
            return found | {start} if node.optional else found
        if node.ordered:
            reached = {start}
            for child in node.nodes:
                reached = {end for at in reached for end in self.ends(child, at)}
            return reached
        if any(isinstance(child, Group) for child in node.nodes):
            return self._in_any_order(node, start)
        leaves = list(node.leaves())
        return {end for end in range(start, len(self._calls) + 1) if self._cover(leaves, range(start, end))}

    def _cover(self, leaves: list[Expected], stretch: range) -> bool:
        # If each side's musts can be paired off alone, one pairing serves both (Mendelsohn and Dulmage).
        required = [leaf for leaf in leaves if not leaf.optional]
        counted = [at for at in stretch if not self._extra[at]]
        return (
            len(required) <= len(stretch)
            and len(counted) <= len(leaves)
            and len(_pair_up(required, stretch, self.fits)) == len(required)
            and len(_pair_up(counted, leaves, lambda at, leaf: self.fits(leaf, at))) == len(counted)
        )

    def _in_any_order(self, group: Group, start: int) -> set[int]:
        states = {(frozenset(group.nodes), start)}
        for _ in group.nodes:
            states = {
                (left - {node}, end) for left, at in states for node in left for end in self.ends(node, at)
            }
        return {at for _, at in states}

    def explain(self, expected: Group) -> str:
        leaves = sorted(expected.leaves(), key=lambda leaf: leaf.optional)
        positions = sorted(range(len(self._calls)), key=self._extra.__getitem__)
        pairs = _pair_up(leaves, positions, self.fits)
        spare = [at for at in positions if at not in pairs]
        for leaf in leaves:
            if leaf not in pairs.values():
                near = [at for at in spare if self._calls[at].name == leaf.name]
                if near and not (leaf.optional and self._extra[near[0]]):
                    return f"{leaf.name}: {mismatch(leaf, self._calls[near[0]])}"
                if not leaf.optional:
                    return f"{leaf.name} was expected, and the calls were: {self._names()}"
        if extra := next((self._calls[at] for at in spare if not self._extra[at]), None):
            return f"{extra.name} {brief(extra.arguments)} was not expected"
        return f"The calls came in the wrong order: {self._names()}"

    def _names(self) -> str:
        return ", ".join(call.name for call in self._calls) or "none"
