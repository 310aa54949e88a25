"""Keeping an action from getting round approval.

A control that says that it pays or deletes is asked about first. On a page whose tools need approval, any
control may do what such a tool does, so what an action would write is held until it is approved.
"""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import urlsplit

from pywebmcp.bridge.approval import Approvals, Confirm
from pywebmcp.bridge.denied_tools import denied_on, remember_denied
from pywebmcp.core.actions import ACT_TOOL
from pywebmcp.core.policy import ApprovalRequest, Policy
from pywebmcp.core.tools import Json, Registration
from pywebmcp.core.words import Control, consequence_of, consequence_of_address, resembles


class ActionApproval:
    """The approval of one action. `shown` describes that action to the person."""

    def __init__(
        self, approvals: Approvals, policy: Policy, tools: Sequence[Registration], origin: str, shown: Json
    ) -> None:
        self.approved = False
        self._approvals = approvals
        self._origin = origin
        self._shown = shown
        remember_denied(approvals, policy, tools)
        decided = [(policy.decide(each), each.tool) for each in tools]
        self._denied_here = [tool for decision, tool in decided if decision == "deny"]
        self._denied = self._denied_here + denied_on(approvals, origin)
        # A select may submit its form as it changes.
        self._label = str(shown.get("text", "")) if shown["action"] == "select" else ""
        self._suspect = any(decision != "allow" for decision, _ in decided) or bool(
            consequence_of(self._label, leading=True)
        )
        self._allowed = policy.rule_for(origin, ACT_TOOL) == "allow"

    @property
    def holds_writes(self) -> bool:
        return bool(self._denied) or (self._suspect and not (self.approved or self._allowed))

    @property
    def may_write_later(self) -> bool:
        return self.approved or (self._allowed and not self._denied)

    def grant(self) -> None:
        """The person has approved this action, perhaps as part of another question."""
        self.approved = True

    def must_ask_first(self, control: Json, *, of_free_tool: bool) -> bool:
        """Weigh what `js/actions/trigger.js` says of the control. Refuses one that a rule denies."""
        words = Control(**control["words"])
        address = words.link or words.action
        self._label = f"{words.label} {words.form} {words.method}"
        # The model could call that tool unasked, so it may as well press the form's button.
        free = of_free_tool or (words.in_search and words.searches)
        self._suspect = (self._suspect and not free) or words.may_have_consequence
        if of_free_tool and not (words.has_consequence or words.may_have_consequence):
            self._denied = self._denied_here
        # A link's GET is never held, so beside a denied tool its address is enough.
        says = words.has_consequence or bool(self._denied and consequence_of_address(words.link, nouns=False))
        if says:
            self._refuse_denied(f"{self._label} {urlsplit(address).path}")
        named = words.link and consequence_of(words.label, leading=True)
        doubted = named and any(resembles(tool.name, words.label) for tool in self._denied)
        return bool(says or doubted or control["takesCard"])

    async def ask_first(self, details: Json, subject: object, confirm: Confirm | None) -> None:
        await self._require(
            ApprovalRequest(self._origin, ACT_TOOL, self._shown | details, "action", subject), confirm
        )

    async def ask_about(self, writes: list[tuple[str, str]], values: Json, confirm: Confirm | None) -> None:
        """`writes` has the method and URL of each request that is held, and `values` those of its form."""
        self._refuse_denied(
            " ".join([self._label, *(f"{method} {urlsplit(url).path}" for method, url in writes)])
        )
        if not self.approved:
            shown = self._shown | {"sends": [f"{method} {url}".strip() for method, url in writes]}
            shown |= {"values": values} if values else {}
            await self._require(ApprovalRequest(self._origin, ACT_TOOL, shown, "write", self), confirm)

    async def _require(self, request: ApprovalRequest, confirm: Confirm | None) -> None:
        # Only a person can tell that the action is not the denied tool under another name.
        await self._approvals.require(
            request, confirm, beside_denied=self._denied[0].name if self._denied else None
        )
        self.grant()

    def _refuse_denied(self, said: str) -> None:
        for tool in self._denied:
            if resembles(tool.name, said):
                raise self._approvals.denied(tool.origin, tool.name)
