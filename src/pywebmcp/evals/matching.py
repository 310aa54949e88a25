"""The comparison of actual calls with expected ones.

Objects match as subsets, and arrays by position. Every way of pairing the calls is considered.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeGuard, TypeVar

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.results import parse_json
from pywebmcp.core.secrets import Secrets
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json

BOUNDS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
OPERATORS = ("$pattern", "$contains", *BOUNDS, "$type", "$any")
TYPES = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
A = TypeVar("A")
B = TypeVar("B")
_BAD_CHOICES = ("invalid_input", "too_large", "no_such_tool", "tool_removed")
ANYTHING: Json = {"$any": True}


def type_of(value: object) -> str:
    return TYPES[type(value)]


def brief(value: object, name: str = "") -> str:
    """A value as short text, without secrets. `name` is its path, which may say that it is secret."""
    (shown,) = Secrets().masked({name: value}).values()
    return shorten(to_json(shown), 200)


def is_constraint(value: object) -> TypeGuard[Json]:
    return isinstance(value, dict) and bool(value) and all(key.startswith("$") for key in value)


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """A bounded search for a JavaScript pattern, by JSON Schema's engine. Raises ValueError."""
    import jsonschema_rs

    return jsonschema_rs.validator_for({"pattern": pattern}).is_valid


def _holds(name: str, operand: Any, value: Any) -> bool:
    if name in BOUNDS:
        return type_of(value) == "number" and BOUNDS[name](value, operand)
    if name == "$pattern":
        return isinstance(value, str) and searcher(operand)(value.encode(errors="replace").decode())
    if name == "$contains":
        return isinstance(value, str) and operand in value
    return name == "$any" or (name == "$type" and type_of(value) == operand)


def difference(expected: Any, value: Any, where: str) -> str | None:
    """The first way in which the value is not as expected, or None."""
    if is_constraint(expected):
        same = all(_holds(name, operand, value) for name, operand in expected.items())
    elif isinstance(expected, dict) and isinstance(value, dict):
        for key, part in expected.items():
            if key not in value:
                return f"{where}.{key} is missing, expected {brief(part, key)}"
            if found := difference(part, value[key], f"{where}.{key}"):
                return found
        return None
    elif isinstance(expected, list) and isinstance(value, list) and len(expected) == len(value):
        pairs = enumerate(zip(expected, value, strict=True))
        return next(filter(None, (difference(*pair, f"{where}[{index}]") for index, pair in pairs)), None)
    else:
        same = type_of(expected) == type_of(value) and expected == value
    name = "" if is_constraint(expected) else where
    return None if same else f"{where} is {brief(value, where)}, expected {brief(expected, name)}"


def result_difference(expected: Any, output: Any) -> str | None:
    """`difference` for a result. A page answers in text, so "42" may be the number or the text."""
    readings = [output]
    if isinstance(output, str):
        with suppress(ValueError, RecursionError):
            readings.append(parse_json(output))
    elif output is not None and is_constraint(expected) and expected.keys() <= {"$contains", "$pattern"}:
        readings.append(to_json(output))
    found = [difference(expected, reading, "result") for reading in readings]
    return found[0] if all(found) else None


@dataclass(frozen=True, eq=False)
class ExpectedCall:
    """A call that a case expects. Its arguments and result may hold constraints."""

    name: str
    arguments: Json = field(default_factory=dict)
    result: Any = field(default_factory=lambda: ANYTHING)
    mock_output: Any = field(default_factory=dict)
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Group:
    """Expected calls that come in this order, or in any order."""

    nodes: tuple[ExpectedCall | Group, ...]
    ordered: bool = True

    def leaves(self) -> Iterator[ExpectedCall]:
        for node in self.nodes:
            yield from node.leaves() if isinstance(node, Group) else [node]


@dataclass(frozen=True)
class ActualCall:
    """A call that was made."""

    name: str
    arguments: Any
    outcome: Outcome
    read_only: bool = False
    live: bool = True
    """False with a tools file, where nothing runs and so no result can be judged."""


def mismatch(expected: ExpectedCall, call: ActualCall) -> str | None:
    """How a call differs from an expected one of the same name."""
    if found := difference(expected.arguments, call.arguments, "arguments"):
        return found
    outcome, judged = call.outcome, call.live and expected.result != ANYTHING
    if outcome.reason in _BAD_CHOICES or (judged and outcome.status != "ok"):
        return f"{outcome.status}: {outcome.error}"
    return result_difference(expected.result, outcome.output) if judged else None


def judge(expected: Group, calls: Sequence[ActualCall], *, allow_reads: bool = False) -> str | None:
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
    """The search for a pairing. A group takes a range of call positions that no other group interrupts."""

    def __init__(self, calls: Sequence[ActualCall], allow_reads: bool) -> None:
        self._calls = calls
        self._extra = [allow_reads and call.read_only for call in calls]
        self.fits = cache(self._fits)
        self.ends: Callable[[ExpectedCall | Group, int], set[int]] = cache(self._ends)

    def _fits(self, node: ExpectedCall, at: int) -> bool:
        return node.name == self._calls[at].name and mismatch(node, self._calls[at]) is None

    def past_extras(self, start: int) -> range:
        end = start
        while end < len(self._calls) and self._extra[end]:
            end += 1
        return range(start, end + 1)

    def _ends(self, node: ExpectedCall | Group, start: int) -> set[int]:
        """Every position at which a match that begins at `start` can end."""
        if isinstance(node, ExpectedCall):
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

    def _cover(self, leaves: list[ExpectedCall], stretch: range) -> bool:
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
