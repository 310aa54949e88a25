"""Putting a person in charge: the rules first, then whoever can be asked."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable

from pywebmcp.bridge.deadline import Deadline
from pywebmcp.bridge.log import CallLog
from pywebmcp.bridge.settings import Settings
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.policy import ApprovalRequest

Confirm = Callable[[ApprovalRequest], Awaitable[bool | None] | bool | None]
"""Asks a person. Only True approves; None says that nobody could answer."""

HOW_TO_ALLOW = (
    "Only the person can allow it: with --yes on the command line, confirm= in Python, or a [[rule]] "
    'with action = "allow" for this origin and tool in {config}.'
)


def approval_void() -> Refusal:
    cause = "The page or the tool changed after the person was asked, so the approval is void."
    return Refusal("approval_void", cause, "Nothing ran. Look at the tool again, then call it anew.")


class Approvals:
    def __init__(self, settings: Settings, confirm: Confirm | None, log: CallLog | None) -> None:
        self._policy = settings.policy
        self._confirm = confirm
        self._log = log
        self.how_to_allow = HOW_TO_ALLOW.format(config=settings.config)

    def denied(self, origin: str, tool: str) -> Refusal:
        cause = f"The person's rules deny {tool!r} on {origin}."
        return Refusal("denied", cause, "Nothing ran. Tell the person; do not look for a way around it.")

    def outside(self, deadline: Deadline, confirm: Confirm | None) -> Confirm:
        """The way to ask a person, with the deadline stopped until they answer."""

        async def ask(request: ApprovalRequest) -> bool | None:
            with deadline.paused():
                return await self._ask(request, confirm)

        return ask

    async def _ask(self, request: ApprovalRequest, confirm: Confirm | None) -> bool | None:
        confirm = confirm or self._confirm
        answer = confirm(request) if confirm else None
        return await answer if inspect.isawaitable(answer) else answer

    async def require(self, request: ApprovalRequest, confirm: Confirm | None) -> None:
        """Return once the request is approved, and refuse otherwise."""
        rule = self._policy.rule_for(request.origin, request.tool)
        answer = rule == "allow" if rule in ("allow", "deny") else await self._ask(request, confirm)
        if self._log:
            by = "rule" if rule in ("allow", "deny") else "nobody" if answer is None else "prompt"
            fields = {
                "kind": request.kind,
                "origin": request.origin,
                "tool": request.tool,
                "input": request.input,
            }
            self._log.write("approval", **fields, approved=answer is True, by=by)
        if answer is True:
            return
        if rule == "deny":
            raise self.denied(request.origin, request.tool)
        if answer is None:
            what = {"call": "Running", "form": "Submitting", "dialog": "Saying yes to the dialog of"}[
                request.kind
            ]
            cause = (
                f"{what} {request.tool!r} on {request.origin} needs a person's approval, "
                "and nobody could be asked."
            )
            raise Refusal("approval_needed", cause, self.how_to_allow)
        raise Refusal(
            "declined", "The person did not approve it.", "Do not try again unless they ask you to."
        )
