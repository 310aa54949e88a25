"""What may run, what a person must approve first, and where the browser may go."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pywebmcp.core.origins import OriginPattern
from pywebmcp.core.text import inert, to_json
from pywebmcp.core.tools import Json, Registration

Action = Literal["allow", "ask", "deny"]

STRICTEST_FIRST: tuple[Action, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True, slots=True)
class Rule:
    action: Action
    origin: OriginPattern
    tool: str = "*"


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    """What a person is asked. An approval covers exactly this, once."""

    origin: str
    tool: str
    input: Json
    kind: Literal["call", "form", "dialog", "action", "write", "upload", "save"] = "call"
    """`write` is what an action caused, and `save` is to keep a recorded tool for later runs."""
    subject: object = field(default=None, repr=False)
    """Stands for the document and registration. Requests are equal only while those last."""

    def __str__(self) -> str:
        return f"{self.question}\n{to_json(self.input, indent=2)}"

    @property
    def question(self) -> str:
        tool = to_json(self.tool)
        question = {
            "call": f"Run {tool} on {self.origin} with this input?",
            "form": f"Submit the form {tool} on {self.origin} with these values?",
            "dialog": f"Say yes to this dialog from {self.origin}?",
            "action": f"Do this on {self.origin}? It may pay, order, transfer or delete something.",
            "write": f"Let {self.origin} send these requests? An action of the agent caused them.",
            "save": f"Keep this tool for {self.origin}, so that agents can call it in later runs?",
            "upload": f"Send these files from your computer to {self.origin}?",
        }[self.kind]
        return inert(question)


def approve_all(request: ApprovalRequest) -> bool:
    """The `confirm` of `--yes`. It is told apart from a person's answer."""
    return True


@dataclass(frozen=True, slots=True)
class Policy:
    rules: tuple[Rule, ...] = ()
    origins: tuple[OriginPattern, ...] | None = None
    """The only origins that may be opened, or None for all."""
    trusted: tuple[OriginPattern, ...] = ()
    """The origins whose `readOnlyHint` we repeat to an MCP client as our own."""
    upload_folders: tuple[Path, ...] = ()
    """The files below these may be uploaded with no approval. Their links are resolved."""

    def rule_for(self, origin: str, tool: str) -> Action | None:
        """The strictest rule that matches, so that the order of rules cannot open a hole."""
        actions = [
            rule.action for rule in self.rules if rule.origin.matches(origin) and fnmatchcase(tool, rule.tool)
        ]
        return min(actions, key=STRICTEST_FIRST.index) if actions else None

    def decide(self, registration: Registration) -> Action:
        tool = registration.tool
        if action := self.rule_for(tool.origin, tool.name):
            return action
        # A form that waits for a person does nothing until that person submits it.
        harmless = registration.hints_kept or tool.hints.read_only or tool.form == "manual"
        return "allow" if harmless and not tool.hints.consequential else "ask"

    def may_probe(self, registration: Registration) -> bool:
        """Whether a check may call the tool, with any input."""
        hints = registration.tool.hints
        harmless = hints.read_only and not hints.consequential and registration.hints_kept
        return harmless and not registration.oversized and self.decide(registration) == "allow"

    def may_open(self, origin: str) -> bool:
        return self.origins is None or any(pattern.matches(origin) for pattern in self.origins)

    def trusts(self, origin: str) -> bool:
        return any(pattern.matches(origin) for pattern in self.trusted)
