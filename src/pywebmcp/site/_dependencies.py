"""FastAPI's dependencies: `Depends` in tools and `authenticate`, and a commit after the response."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, params
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import FastAPIError, RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException as StarletteHTTPException
from starlette.requests import Request
from starlette.routing import Match
from starlette.types import Message, Receive, Scope, Send

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Json
from pywebmcp.site._asgi import exchange, lifespan_state, pass_cookies_on, to_starlette
from pywebmcp.site._call import CRASHED, Caller, SiteAnswer, ToolError, log
from pywebmcp.site._concurrency import Executor, Keep, uncommitted
from pywebmcp.site._http import answer_as_json
from pywebmcp.site._supplied import parts
from pywebmcp.site._tool import SiteTool

_WORK, _PAUSE, _USER = "pywebmcp.work", "pywebmcp.pause", "pywebmcp.user"

Work = Callable[[Json], Awaitable[str]]


def _tree(dependant: Dependant) -> Iterator[Dependant]:
    yield dependant
    for each in dependant.dependencies:
        yield from _tree(each)


def _inputs(dependant: Dependant) -> list[Any]:
    return [
        field
        for each in _tree(dependant)
        for field in (*each.path_params, *each.query_params, *each.body_params)
    ]


def refuse_caller(dependant: Dependant, where: str) -> None:
    """Raise if a dependency takes a `Caller`, which FastAPI would read from the request."""
    kinds = [field.field_info for field in _inputs(dependant)] + [each.call for each in _tree(dependant)]
    if any(isinstance(each, type) and issubclass(each, Caller) for each in parts(*kinds)):
        raise ConfigError(
            f"{where} would read a Caller from the request, so a client could choose who it is. "
            "Only a function with @site.tool can take a Caller. Use a dependency that reads the login."
        )


def may_yield(app: FastAPI, dependant: Dependant) -> bool:
    """Whether a dependency may have code that runs after the response, such as a commit."""
    for each in _tree(dependant):
        call: Any = each.call
        if call in app.dependency_overrides:
            return True
        while isinstance(call, partial):
            call = call.func
        for function in call, inspect.unwrap(call), inspect.unwrap(type(call).__call__):
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                return True
    return False


class _Unreachable(APIRoute):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return Match.NONE, {}


def _login_parameters(authenticate: Any) -> list[inspect.Parameter]:
    """FastAPI resolves parameters in order. So those of a tool wait until `pause` returns."""
    login = authenticate if isinstance(authenticate, params.Depends) else Depends(authenticate)

    async def note(request: Request, user: Any = login) -> None:
        request.scope[_USER] = user

    async def pause(request: Request) -> None:
        if _USER not in request.scope:  # FastAPI skips a dependency whose header or cookie is missing
            raise HTTPException(401)
        await request.scope[_PAUSE](request.scope[_USER])

    kind = inspect.Parameter.KEYWORD_ONLY
    return [
        inspect.Parameter(f"webmcp_{each.__name__}", kind, default=Depends(each)) for each in (note, pause)
    ]


class Dependencies:
    """The dependencies of a tool, of `authenticate`, or of both.

    FastAPI resolves them for a route that no request can reach.
    """

    def __init__(self, app: FastAPI, prefix: str, tool: SiteTool | None, authenticate: Any = None) -> None:
        wanted = tool.dependencies if tool else []

        async def endpoint(**values: Any) -> None:
            await values["webmcp_scope"][_WORK]({each.name: values[each.name] for each in wanted})

        async def scope(request: Request) -> Scope:
            return request.scope

        # In a dependency of its own, since FastAPI fills only one `Request` parameter of a function.
        own = inspect.Parameter("webmcp_scope", inspect.Parameter.KEYWORD_ONLY, default=Depends(scope))
        login = _login_parameters(authenticate) if authenticate else []
        endpoint.__signature__ = inspect.Signature([own, *login, *wanted])  # type: ignore[attr-defined]
        where = f"A dependency of the tool {tool.name!r}" if tool else "The site's authenticate"
        advice = (
            "Make it a parameter of the tool, or use publish() on a route."
            if tool
            else "Read a header or a cookie, and give a parameter for the request the type Request."
        )
        try:
            self._route = _Unreachable(
                f"{prefix}/call/{tool.name}" if tool else f"{prefix}/tools",
                endpoint,
                methods=["POST"],
                include_in_schema=False,
                dependency_overrides_provider=app,
            )
        except (AssertionError, FastAPIError) as error:
            raise ConfigError(f"{where} is not one that FastAPI accepts. {error}") from error
        refuse_caller(self._route.dependant, where)
        for field in _inputs(self._route.dependant):
            if field.field_info.is_required():
                raise ConfigError(
                    f"{where} needs {field.name!r} from the path, query or body, but a dependency gets no "
                    f"arguments. {advice}"
                )
        app.router.routes.append(self._route)  # where FastAPI looks for dependencies that last a lifespan
        self._state = lifespan_state(app)

    async def around(
        self, caller: Caller, work: Work, pause: Callable[[Any], Awaitable[None]] | None = None
    ) -> str:
        """Run `work` with the dependencies' values. Its error reaches them, and theirs is raised here."""
        results = []

        async def keep(values: Json) -> None:
            results.append(await work(values))

        try:
            async with AsyncExitStack() as stack:
                # A middleware of FastAPI adds this stack, but has not yet when ours calls `authenticate`.
                scope = {"fastapi_middleware_astack": stack} | self._scope(caller)
                reply = await exchange(self._route.app, scope | {_WORK: keep, _PAUSE: pause}, b"")
        except RequestValidationError as error:
            names = ", ".join(" ".join(map(str, each["loc"])) for each in error.errors())
            raise ToolError(f"The request lacks a valid {names}.", refused=not results) from error
        if reply.error:
            raise reply.error
        pass_cookies_on(reply, caller)
        return results[0]

    def _scope(self, caller: Caller) -> Json:
        """The caller's request, with no query and no body: only the tool's own arguments are input."""
        caller.request.scope.setdefault("state", {})  # so that the copy shares it
        scope: Json = caller.request.scope | {"query_string": b"", "path_params": {}}
        scope.pop("starlette.exception_handlers", None)  # or they would turn an error into a response
        dropped: tuple[bytes, ...] = (b"content-", b"transfer-encoding")
        if caller.via == "server_agent" and "cookie" in caller.request.headers:
            # An agent is its token. Middleware may have found another user in the cookie.
            dropped += (b"cookie",)
            scope = {key: value for key, value in scope.items() if key not in ("user", "auth")}
            scope |= {"session": {}, "state": self._state.copy()}
        return scope | {"headers": [each for each in scope["headers"] if not each[0].startswith(dropped)]}


class Login:
    """The dependencies of `authenticate` in one request.

    They stay open while the rights are checked, and the tool shares them. So the user's row belongs to the
    tool's database session, as it would in a route.
    """

    def __init__(self, dependencies: Dependencies) -> None:
        self._dependencies, loop = dependencies, asyncio.get_running_loop()
        self._user: asyncio.Future[Any] = loop.create_future()
        self._work: asyncio.Future[Work | None] = loop.create_future()
        self._task: asyncio.Task[str] | None = None

    async def user(self, request: Request) -> Any:
        async def pause(user: Any) -> None:
            self._user.set_result(user)
            if await self._work is None:
                raise HTTPException(400, "The tool did not run.")

        async def work(values: Json) -> str:
            given = self._work.result()
            assert given
            return await given(values)

        if not self._task:
            caller = Caller(None, request, "page_agent")
            self._task = asyncio.create_task(self._dependencies.around(caller, work, pause))
        await asyncio.wait([self._task, self._user], return_when=asyncio.FIRST_COMPLETED)
        return self._user.result() if self._user.done() else self._task.result()

    @property
    def is_open(self) -> bool:
        return self._user.done() and not self._work.done()

    async def finish(self, work: Work | None) -> str:
        """Run `work` with the tool's dependencies, and end them all. Their error is raised here."""
        assert self._task
        self._work.set_result(work)
        return await self._task

    async def close(self, work: Work | None) -> None:
        """End the dependencies if no tool has."""
        if self._task and not self._work.done():
            try:
                with suppress(StarletteHTTPException):
                    await self.finish(work)
            except Exception:
                if self._user.done():  # or `user` has raised it already
                    log.exception("A dependency of authenticate failed after its yield")


def hold_answers(app: Any, route: Any, executor: Executor, toolless: Container[str]) -> None:
    """Send the responses of the site's route, and store its answers, after its dependencies have ended.

    A dependency of the whole app may commit after the response. Until it has, no write is `ok`.
    The paths in `toolless` run no tool, and may stream.
    """
    inner = route.app

    async def run_route(scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []
        held: list[tuple[SiteAnswer, Keep]] = []
        uncommitted.set(held)

        async def collect(message: Message) -> None:
            messages.append(message)

        try:
            await inner(scope, receive, collect)
        except Exception:
            failures = [await keep(CRASHED) for _, keep in held]
            if not (failures and scope["path_params"]["path"].startswith("call/")):
                raise
            log.exception("A dependency of the app failed after a tool had run")
            messages.clear()
            await to_starlette(answer_as_json(failures[0]))(scope, receive, collect)
        else:
            for answer, keep in held:
                await keep(answer)
        return messages

    async def holding(scope: Scope, receive: Receive, send: Send) -> None:
        may_write = scope["method"] == "POST" and scope["path_params"]["path"] not in toolless
        if may_write and may_yield(app, route.dependant):
            for message in await executor.protect(run_route(scope, receive)):
                await send(message)
        else:
            await inner(scope, receive, send)

    route.app = holding
