"""The one road of a call, from a page, a form or server MCP: rights, input, once only, the log."""

from __future__ import annotations

import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from pywebmcp.core.tools import Json
from pywebmcp.site import answers
from pywebmcp.site.answers import Answer
from pywebmcp.site.caller import Caller, ToolError
from pywebmcp.site.hosts import Host
from pywebmcp.site.idempotency import Owner, once
from pywebmcp.site.results import BadResult
from pywebmcp.site.tools import Arguments, InvalidArguments, SiteTool

if TYPE_CHECKING:
    from pywebmcp.site.site import Site

log = logging.getLogger("pywebmcp.site")

Input = bytes | str | Json | Arguments
"""JSON text, a form's values, or what a published route was sent at its own address."""


async def identify(host: Host, find_user: Callable[[Any], Any] | None, evidence: Any) -> Any:
    """The user, or None. Frameworks stand for "nobody" with an object that is not authenticated."""
    user = await host.call(find_user, evidence) if find_user else None
    nobody = not user and type(user) is not int  # an empty session is nobody, but 0 may be an id
    return None if nobody or not getattr(user, "is_authenticated", True) else user


async def rights(host: Host, tool: SiteTool, caller: Caller) -> Answer | None:
    """The refusal, if this caller may not use the tool."""
    if caller.user is None and not tool.public:
        return answers.SIGN_IN
    if tool.allow and not await host.call(tool.allow, caller):
        return answers.SIGN_IN if caller.user is None else answers.FORBIDDEN
    return None


async def offered(site: Site, host: Host, caller: Caller, path: str | None = None) -> list[SiteTool]:
    """The tools to show on the page at `path`, or with no page. Showing is a courtesy: `run` checks again."""
    tools = []
    for tool in site.tools.values():
        try:
            here = not tool.needs_script if path is None else tool.is_on(path)
            if here and not await rights(host, tool, caller):
                tools.append(tool)
        except Exception as error:
            explain(host, error, tool.name)
    return tools


def explain(host: Host, error: Exception, where: str) -> Answer:
    if isinstance(error, ToolError):
        return Answer("refused" if error.refused else "failed", "tool_error", 409, str(error))
    if isinstance(error, InvalidArguments):
        return answers.invalid(error.fields)
    if (answer := host.translate(error) or answers.CRASHED) is answers.CRASHED:
        log.error("Unexpected error in %s", where, exc_info=error)
    return answer


def run(
    site: Site, host: Host, tool: SiteTool, caller: Caller, input: Input, visitor: Owner | None = None
) -> Coroutine[Any, Any, Answer]:
    """`caller.user` is filled in from the request, unless a token has already named a server agent.

    `visitor` owns a write's key if nobody is signed in.
    """
    work = _logged(site, host, tool, caller, input, visitor)
    return work if tool.hints.read_only else host.protect(work)


async def _logged(
    site: Site, host: Host, tool: SiteTool, caller: Caller, input: Input, visitor: Owner | None
) -> Answer:
    started = time.perf_counter()
    try:
        if caller.via != "server_agent":
            caller.user = await identify(host, site.authenticate, caller.request)
        if refusal := await rights(host, tool, caller):
            answer = refusal
        elif isinstance(input, Arguments):
            answer = await _admitted(site, host, tool, caller, input, visitor)
        else:
            read = tool.read(input)
            answer = tool.divert(caller, read) or await _admitted(site, host, tool, caller, read, visitor)
    except Exception as error:
        answer = explain(host, error, tool.name)
    if log.isEnabledFor(logging.INFO):
        record(site, tool, caller, answer, time.perf_counter() - started)
    return answer


def _admitted(
    site: Site, host: Host, tool: SiteTool, caller: Caller, arguments: Arguments, visitor: Owner | None
) -> Awaitable[Answer]:
    if tool.hints.read_only:
        return _execute(host, tool, caller, arguments.values)
    owner = visitor if visitor and caller.user is None else Owner(f"user:{site.user_id(caller.user)}")
    work = partial(_execute, host, tool, caller, arguments.values)
    return once(site.store, host, owner, tool.name, arguments, work)


async def _execute(host: Host, tool: SiteTool, caller: Caller, values: Json) -> Answer:
    if tool.caller_names:
        values = values | dict.fromkeys(tool.caller_names, caller)
    if tool.refresh:
        caller.refresh(*tool.refresh)
    try:
        return Answer("ok", "completed", 200, await host.call_tool(tool, caller, values), {}, caller.effects)
    except BadResult:
        log.exception("The result of %s does not match its return type", tool.name)
        return answers.BAD_RESULT
    except Exception as error:
        return explain(host, error, tool.name)


def record(site: Site, tool: SiteTool | None, caller: Caller, answer: Answer, seconds: float = 0) -> None:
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
