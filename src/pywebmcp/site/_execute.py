"""The steps of every call, from a page, a form or server MCP: login, rights, input, idempotency, the log."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._call import (
    BAD_RESULT,
    CRASHED,
    FORBIDDEN,
    OTHER_USER,
    SIGN_IN,
    Caller,
    SiteAnswer,
    ToolError,
    log,
)
from pywebmcp.site._concurrency import Executor, after_commit
from pywebmcp.site._http import SiteRequest
from pywebmcp.site._idempotency import KeyOwner, once, visitor
from pywebmcp.site._site import Site
from pywebmcp.site._tool import Arguments, BadResult, InvalidArguments, SiteTool

USER = "webmcp-user"
"""The header, or form field, that names the user for whom a tab was loaded.

All tabs share one cookie. So the tool list names its user, and tools.js sends that name back with each call.
The name can only get a call refused. It gives no rights.
"""

Input = bytes | str | Json | Arguments
"""JSON text, a form's values, or what a published route was sent at its own address."""


async def identify(executor: Executor, find_user: Callable[[Any], Any] | None, evidence: Any) -> Any:
    """The user, or None. Frameworks stand for "nobody" with a 401 or an anonymous user."""
    try:
        user = await executor.call(find_user, evidence) if find_user else None
    except Exception as error:
        if executor.translate(error) is not SIGN_IN:
            raise
        return None
    nobody = not user and type(user) is not int  # an empty session is nobody, but 0 may be an id
    return None if nobody or not getattr(user, "is_authenticated", True) else user


def user_digest(site: Site, user: Any) -> str:
    return sha256(to_json(str(site.user_id(user))).encode()).hexdigest()


async def _check_rights(executor: Executor, tool: SiteTool, caller: Caller) -> SiteAnswer | None:
    """The refusal, if this caller may not use the tool."""
    if caller.user is None and not tool.public:
        return SIGN_IN
    if tool.allow and not await executor.call(tool.allow, caller):
        return SIGN_IN if caller.user is None else FORBIDDEN
    return None


async def offered(request: SiteRequest, caller: Caller, path: str | None = None) -> list[SiteTool]:
    """The tools to show on the page at `path`, or with no page. Showing is a courtesy: `run` checks again."""
    tools, paths = [], [] if path is None else [path]
    # Django's `i18n_patterns` put a language code before the app's own patterns.
    if path and path.startswith(code := f"/{getattr(request.native, 'LANGUAGE_CODE', '')}/"):
        paths.append(path[len(code) - 1 :])
    for tool in request.site.tools.values():
        try:
            here = any(map(tool.is_on, paths)) if paths else not tool.needs_script
            if here and not await _check_rights(request.executor, tool, caller):
                # A serializer is read here: in the request's thread, and where its error costs only its tool.
                tool.input_schema  # noqa: B018
                tools.append(tool)
        except Exception as error:
            answer_for_error(request.executor, error, tool.name)
    return tools


def answer_for_error(executor: Executor, error: Exception, where: str) -> SiteAnswer:
    if isinstance(error, ToolError):
        return SiteAnswer("refused" if error.refused else "failed", "tool_error", 409, str(error))
    if isinstance(error, InvalidArguments):
        problems = "; ".join(f"{name}: {problem}" for name, problem in error.fields.items())
        return SiteAnswer("refused", "invalid_input", 422, f"Invalid input: {problems}", error.fields)
    if (answer := executor.translate(error) or CRASHED) is CRASHED:
        log.error("Unexpected error in %s", where, exc_info=error)
    return answer


async def run(
    request: SiteRequest,
    tool: SiteTool,
    caller: Caller,
    input: Input,
    owner: KeyOwner | None = None,
    page_user: str = "",
) -> SiteAnswer:
    """Check, run and log one call. Cancelling the request does not stop a write.

    `caller.user` is filled in from the request, unless a token has already named a server agent.
    `owner` has a write's key if nobody is signed in. `page_user` is a form's `USER` field.
    """
    site, executor, started = request.site, request.executor, time.perf_counter()

    async def checked() -> SiteAnswer:
        if caller.via != "server_agent":
            caller.user = await identify(executor, site.authenticate, caller.request)
            expected = request.header(USER) or page_user
            if expected and caller.user is not None and user_digest(site, caller.user) != expected:
                return OTHER_USER
        if refusal := await _check_rights(executor, tool, caller):
            return refusal
        arguments = input if isinstance(input, Arguments) else tool.read(input)
        if arguments is not input and (diverted := tool.divert(caller, arguments)):
            return diverted
        work = partial(_execute, executor, tool, caller, arguments.values)
        if tool.hints.read_only:
            return await work()
        user = None if caller.user is None else KeyOwner(f"user:{site.user_id(caller.user)}")
        holder = user or owner or visitor(request)
        return await once(site.store, executor, holder, tool.name, arguments.key, arguments.identity, work)

    async def logged(answer: SiteAnswer) -> SiteAnswer:
        record(site, tool, caller, answer, time.perf_counter() - started)
        return answer

    async def answered() -> SiteAnswer:
        try:
            answer = await checked()
        except Exception as error:
            answer = answer_for_error(executor, error, tool.name)
        if not log.isEnabledFor(logging.INFO):
            return answer
        return await (
            logged(answer) if tool.hints.read_only or answer.repeat else after_commit(answer, logged)
        )

    return await (answered() if tool.hints.read_only else executor.protect(answered()))


async def _execute(executor: Executor, tool: SiteTool, caller: Caller, values: Json) -> SiteAnswer:
    if tool.caller_names:
        values = values | dict.fromkeys(tool.caller_names, caller)
    if tool.refresh:
        caller.refresh(*tool.refresh)
    try:
        return SiteAnswer(
            "ok", "completed", 200, await executor.call_tool(tool, caller, values), {}, caller.effects
        )
    except BadResult:
        log.exception("The result of %s does not match its return type", tool.name)
        return BAD_RESULT
    except Exception as error:
        return answer_for_error(executor, error, tool.name)


def record(site: Site, tool: SiteTool | None, caller: Caller, answer: SiteAnswer, seconds: float = 0) -> None:
    try:
        user = None if caller.user is None else str(site.user_id(caller.user))
    except Exception:  # a log record must not cost the caller its answer
        user = "?"
    fields = {
        "tool": tool.name if tool else None,
        "via": caller.via,
        "user": user,
        "status": answer.status,
        "reason": answer.reason,
        "repeat": answer.repeat,
        "ms": round(seconds * 1000, 1),
    }
    log.info(
        "tool=%(tool)s via=%(via)s user=%(user)r status=%(status)s reason=%(reason)s",
        fields,
        extra={"webmcp": fields},
    )
