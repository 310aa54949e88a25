"""Elicitation: asking the person through the client, in old and new protocol revisions."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from pywebmcp.bridge.approval import Confirm
from pywebmcp.core.model_output import Reply
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason

Work = Callable[[Confirm | None], Coroutine[Any, Any, Reply]]

_FIRST_MODERN = "2026-07-28"
_ANSWER_TIMEOUT = 600
_KEY = "approval"
_TOO_SOON = 0.5
"""Nobody reads a question and answers it within this many seconds."""

# A field that must be set, because some clients accept an empty form without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve this once"}},
    "required": ["approve"],
}


def is_modern(ctx: ServerRequestContext[Any]) -> bool:
    return ctx.protocol_version >= _FIRST_MODERN


def _declined_unseen(ctx: ServerRequestContext[Any], asked_at: float) -> bool:
    """Under the approval policy `never`, Codex declines each question without showing it."""
    turn = dict(ctx.meta or {}).get("x-codex-turn-metadata")
    return isinstance(turn, dict) and (
        turn.get("turn_trigger") == "exec" or time.monotonic() - asked_at < _TOO_SOON
    )


def _approves(ctx: ServerRequestContext[Any], result: object, asked_at: float) -> bool | None:
    """None says that no person answered."""
    if not isinstance(result, types.ElicitResult) or result.action == "cancel":
        return None
    if result.action == "decline" and _declined_unseen(ctx, asked_at):
        return None
    return result.action == "accept" and (result.content or {}).get("approve") is True


async def _ask_now(ctx: ServerRequestContext[Any], request: ApprovalRequest) -> bool | None:
    asked_at = time.monotonic()
    try:
        async with asyncio.timeout(_ANSWER_TIMEOUT):
            return _approves(
                ctx, await ctx.session.elicit_form(str(request), _FORM, ctx.request_id), asked_at
            )
    except (MCPError, ValueError, TimeoutError):
        return None


class _PendingRequest:
    """Work that outlives a request: a modern client answers a question by sending the request again."""

    def __init__(self, work: Work, params: types.CallToolRequestParams) -> None:
        self.request = params.name, params.arguments
        self.answer: asyncio.Future[bool | None] | None = None
        self.asked_at = 0.0
        self.steps: asyncio.Queue[ApprovalRequest | None] = asyncio.Queue()
        self.task = asyncio.create_task(work(self._confirm))
        self.task.add_done_callback(lambda task: self.steps.put_nowait(None))

    def _confirm(self, request: ApprovalRequest) -> Awaitable[bool | None]:
        self.answer = asyncio.get_running_loop().create_future()
        self.asked_at = time.monotonic()
        self.steps.put_nowait(request)
        return self.answer


class Elicitation:
    def __init__(self) -> None:
        self._open: dict[str, _PendingRequest] = {}

    async def run(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams, work: Work
    ) -> Reply | types.InputRequiredResult:
        """Do the work, with a way to ask the person if this client has one."""
        if params.request_state is not None:
            pending = self._open.get(params.request_state)
            if pending is None or pending.request != (params.name, params.arguments):
                self._answer(params.request_state, None)
                advice = "That approval is spent, expired or for other arguments. This request ran nothing."
                return Reply({"status": "refused", "reason": Reason.APPROVAL_VOID, "next": advice})
            result = (params.input_responses or {}).get(_KEY)
            self._answer(params.request_state, _approves(ctx, result, pending.asked_at))
            return await self._next(pending)
        capabilities = ctx.session.client_capabilities
        elicitation = capabilities and capabilities.elicitation
        if not elicitation or (elicitation.url and not elicitation.form):
            return await work(None)
        return await (
            self._next(_PendingRequest(work, params)) if is_modern(ctx) else work(partial(_ask_now, ctx))
        )

    def _answer(self, token: str, answer: bool | None) -> None:
        if (pending := self._open.pop(token, None)) and pending.answer and not pending.answer.done():
            pending.answer.set_result(answer)

    async def _next(self, pending: _PendingRequest) -> Reply | types.InputRequiredResult:
        try:
            request = await pending.steps.get()
        except asyncio.CancelledError:
            pending.task.cancel()
            raise
        if request is None:
            return pending.task.result()
        self._open[token := secrets.token_urlsafe()] = pending
        asyncio.get_running_loop().call_later(_ANSWER_TIMEOUT, self._answer, token, None)
        question = types.ElicitRequestFormParams(message=str(request), requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=question)}, request_state=token
        )
