"""The one scripted agent that drives every contender.

It reads each new page once, whole, because it cannot know what to search for. It uses a control only after a
reply has shown it, and sends its actions together until it needs a reply. It reads again only for a control
that no reply has shown, and at the end if the last reply does not show the proof.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.stage import Stage
from benchmarks.tasks.scripts import Script, Step
from benchmarks.workload import WrongAnswer

_PATIENCE = 20


class Node(NamedTuple):
    """One line of a snapshot."""

    ref: str
    role: str
    name: str


class Exchange(NamedTuple):
    call: str
    reply: str
    seconds: float


Actions = Sequence[tuple[Step, Node | None]]


class Agent(ABC):
    """A subclass translates for one contender. `cookies` is a storage state that is signed in."""

    name: str
    roles: dict[str, str] = {}  # noqa: RUF012
    """The contender's own word for a step's role."""

    def __init__(self, stage: Stage, cookies: Path) -> None:
        self.stage, self.cookies = stage, cookies
        self.exchanges: list[Exchange] = []

    @abstractmethod
    def start(self, stack: ExitStack) -> None: ...

    @abstractmethod
    def definitions(self) -> str:
        """What a model must be shown before it can use this contender."""

    @abstractmethod
    def open(self, url: str) -> str: ...

    @abstractmethod
    def act(self, actions: Actions) -> str:
        """Do the actions in as few calls as possible, and return the last reply."""

    @abstractmethod
    def read(self, wanted: Step | None) -> str:
        """The whole page, or the leanest read that shows the wanted control."""

    @abstractmethod
    def confirm(self, proof: str) -> bool:
        """The leanest read that tells whether the page has these words."""

    @abstractmethod
    def nodes(self, reply: str) -> list[Node]: ...

    def leave(self) -> None:
        """So that its page does no work during another contender's turn."""
        self.open("about:blank")

    def practise(self, script: Script, url: str, values: dict[str, str]) -> None:
        """The first attempt, which is not measured. It fills the browser's cache."""
        self.do(script, url, values)

    def do(self, script: Script, url: str, values: dict[str, str]) -> None:
        seen, actions = [self.open(url)], []
        is_read = False
        for step in (each.given(values) for each in script.steps):
            if step.role and not self._find(step, seen) and actions:
                seen.append(self.act(actions))
                actions = []
            if step.role and not self._find(step, seen):
                seen.append(self._read_for(step, whole=not is_read))
            actions.append((step, self._find(step, seen) if step.role else None))
            is_read = True
            if step.loads:
                seen, actions, is_read = [self.act(actions)], [], False
        proof = script.proof.format_map(values)
        if proof not in self.act(actions) and not self.confirm(proof):
            raise WrongAnswer(f"the page does not show {proof!r}")

    def _read_for(self, step: Step, whole: bool) -> str:
        """A page may draw late. Reading again costs only time, as a model would have come later anyway."""
        deadline = time.monotonic() + _PATIENCE
        reply, counted = self.read(None if whole else step), len(self.exchanges)
        while not self._find(step, [reply]):
            if time.monotonic() > deadline:
                raise WrongAnswer(f"no reply shows the {step.role} {step.name!r}")
            reply = self.read(None if whole else step)
            del self.exchanges[counted:]
        return reply

    def _find(self, step: Step, replies: list[str]) -> Node | None:
        role = self.roles.get(step.role, step.role)
        for reply in reversed(replies):
            nodes = _below(self.nodes(reply), step.after) if step.after else self.nodes(reply)
            named = [each for each in nodes if each.role == role and each.name.startswith(step.name)]
            labelled = [each for each in _below(nodes, step.name)[:3] if each.role == role]
            if found := named or labelled:
                return found[0]
        return None


def _below(nodes: list[Node], name: str) -> list[Node]:
    return next((nodes[at + 1 :] for at, each in enumerate(nodes) if each.name == name), [])
