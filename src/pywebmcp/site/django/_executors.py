"""How a tool runs on Django: on the event loop, in the request's thread, or in a transaction."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from django.db import connections, transaction

from pywebmcp.site._call import Caller, SiteAnswer
from pywebmcp.site._concurrency import Executor, ThreadExecutor, uncancelled
from pywebmcp.site._routes.tool import RouteTool
from pywebmcp.site._tool import SiteTool
from pywebmcp.site.django._errors import answer_for

R = TypeVar("R")


class _Django(Executor):
    def translate(self, error: Exception) -> SiteAnswer | None:
        return answer_for(error)


class OnLoop(_Django):
    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)


class InThread(_Django, ThreadExecutor):
    def wait(self, work: Awaitable[R]) -> R:
        return async_to_sync(uncancelled)(work)  # under ASGI, a disconnect cancels the request


class Atomic(InThread):
    """`ATOMIC_REQUESTS` wraps the tool alone: an error rolls back, and success is committed first."""

    def __init__(self, aliases: list[str]) -> None:
        self._aliases = aliases

    async def call_tool(self, tool: SiteTool, caller: Caller, values: dict[str, Any]) -> str:
        if isinstance(tool, RouteTool):  # its view has its own transaction
            return await super().call_tool(tool, caller, values)
        with ExitStack() as stack:
            for alias in self._aliases:
                stack.enter_context(transaction.atomic(alias))
            earlier = {alias: _cause_of_rollback(alias) for alias in self._aliases}
            text = await super().call_tool(tool, caller, values)
            for alias in self._aliases:
                # The tool caught a database error, after which Django rolls back without a word.
                if (
                    transaction.get_rollback(alias)
                    and (cause := _cause_of_rollback(alias)) is not earlier[alias]
                ):
                    raise transaction.TransactionManagementError(
                        "The tool caught a database error, so its writes were rolled back. "
                        "Put the query that may fail in `with transaction.atomic():`."
                    ) from cause
            return text


def _cause_of_rollback(alias: str) -> Exception | None:
    return getattr(connections[alias], "rollback_exc", None)
