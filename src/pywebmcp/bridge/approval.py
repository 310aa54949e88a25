"""Putting a person in charge: the rules first, then whoever can be asked."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable

from pywebmcp.bridge.call_log import CallLog
from pywebmcp.bridge.deadline import Deadline
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.policy import ApprovalRequest, Policy, approve_all
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

Confirm = Callable[[ApprovalRequest], Awaitable[bool | None] | bool | None]
"""Asks a person. Only True approves; None says that nobody could answer."""

_ASKED = {
    "call": "Running {tool}",
    "form": "Submitting {tool}",
    "dialog": "Saying yes to the dialog of {tool}",
    "action": "An action that may pay, order, transfer or delete",
    "write": "What this action writes",
    "save": "Keeping a tool",
    "upload": "Uploading a file",
}
_HOW_TO_ALLOW_UPLOAD = (
    "Only the person can allow it: with --yes on the command line, confirm= in Python, or the file's folder "
    "under upload_folders in their configuration file."
)


async def answer_of(confirm: Confirm | None, request: ApprovalRequest) -> bool | None:
    answer = confirm(request) if confirm else None
    return await answer if inspect.isawaitable(answer) else answer


def approval_void() -> Refusal:
    cause = "The page or the tool changed after the person was asked, so the approval is void."
    return Refusal(
        Reason.APPROVAL_VOID, cause, "Nothing was sent. Look at the tool again, then call it anew."
    )


class Approvals:
    def __init__(
        self, policy: Policy, confirm: Confirm | None, log: CallLog | None, how_to_allow: str
    ) -> None:
        self._policy = policy
        self._confirm = confirm
        self._log = log
        self.how_to_allow = how_to_allow

    def denied(self, origin: str, tool: str) -> Refusal:
        cause = f"The person's rules deny {tool!r} on {origin}."
        return Refusal(
            Reason.DENIED, cause, "Nothing was sent. Tell the person; do not look for a way around it."
        )

    def outside(self, deadline: Deadline, confirm: Confirm | None) -> Confirm:
        """The way to ask a person, with the deadline stopped until they answer."""

        async def ask(request: ApprovalRequest) -> bool | None:
            with deadline.paused():
                return await self._ask(request, confirm)

        return approve_all if (confirm or self._confirm) is approve_all else ask

    async def _ask(self, request: ApprovalRequest, confirm: Confirm | None) -> bool | None:
        return await answer_of(confirm or self._confirm, request)

    async def require(
        self, request: ApprovalRequest, confirm: Confirm | None, *, beside_denied: str | None = None
    ) -> None:
        """Return once the request is approved, and refuse otherwise.

        `beside_denied` names a denied tool that the request may be a way around. `--yes` cannot approve that.
        """
        rule = self._policy.rule_for(request.origin, request.tool)
        if rule == "allow" and request.kind in ("upload", "save"):  # a rule is about the site, not our files
            rule = None
        by_rule, by_yes = rule in ("allow", "deny"), (confirm or self._confirm) is approve_all
        if beside_denied and by_yes and not by_rule:
            raise self.denied(request.origin, beside_denied)
        answer = rule == "allow" if by_rule else await self._ask(request, confirm)
        if self._log:
            by = "rule" if by_rule else "yes" if by_yes else "nobody" if answer is None else "prompt"
            fields: Json = {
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
            what = _ASKED[request.kind].format(tool=repr(request.tool))
            cause = f"{what} on {request.origin} needs a person's approval, and nobody could be asked."
            advice = _HOW_TO_ALLOW_UPLOAD if request.kind == "upload" else self.how_to_allow
            raise Refusal(Reason.APPROVAL_NEEDED, cause, advice)
        raise Refusal(
            Reason.DECLINED, "The person did not approve it.", "Do not try again unless they ask you to."
        )
