"""A dependency of a whole FastAPI app may commit after the response. Until it has, no write is `ok`."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from pywebmcp.site import answers
from pywebmcp.site.answers import Answer
from pywebmcp.site.hosts import Host, Keep
from pywebmcp.site.http import answer_as_json
from pywebmcp.site.running import log

_held: ContextVar[list[tuple[Answer, Keep]] | None] = ContextVar("held", default=None)


async def settle(answer: Answer, keep: Keep) -> Answer:
    if answer.status != "ok" or (held := _held.get()) is None:
        return await keep(answer)
    held.append((answer, keep))
    return answer


def hold_answers(app: Any, route: Any, host: Host) -> None:
    """Send the responses of the site's route, and store its answers, after its dependencies have ended."""
    from pywebmcp.site.dependencies import may_yield

    inner = route.app

    async def run(scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []
        held: list[tuple[Answer, Keep]] = []
        _held.set(held)

        async def collect(message: Message) -> None:
            messages.append(message)

        try:
            await inner(scope, receive, collect)
        except Exception:
            failures = [await keep(answers.CRASHED) for _, keep in held]
            if not (failures and scope["path_params"]["path"].startswith("call/")):
                raise
            log.exception("A dependency of the app failed after a tool had run")
            messages.clear()
            told = answer_as_json(failures[0])
            await Response(told.body, told.status, told.headers, told.content_type)(scope, receive, collect)
        else:
            for answer, keep in held:
                await keep(answer)
        return messages

    async def holding(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST" and may_yield(app, route.dependant):
            for message in await host.protect(run(scope, receive)):
                await send(message)
        else:
            await inner(scope, receive, send)

    route.app = holding
