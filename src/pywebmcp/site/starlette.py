"""The site SDK on Starlette and FastAPI."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Awaitable, Callable
from functools import cache, partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
from starlette import requests, responses
from starlette.applications import Starlette
from starlette.exceptions import HTTPException

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import to_json
from pywebmcp.site._asgi import COOKIES, to_starlette
from pywebmcp.site._call import Caller, SiteAnswer, from_http_error
from pywebmcp.site._concurrency import Executor, ThreadExecutor, awaited, run_blocking
from pywebmcp.site._http import SiteRequest, SiteResponse
from pywebmcp.site._oauth import METADATA, well_known_path
from pywebmcp.site._root_path import follow_root_path
from pywebmcp.site._router import respond
from pywebmcp.site._routes.tool import RouteError, RouteTool
from pywebmcp.site._site import Site, refuse_dependencies
from pywebmcp.site._supplied import is_dependency
from pywebmcp.site._tool import SiteTool
from pywebmcp.site._versions import require_supported

if TYPE_CHECKING:
    from pywebmcp.site._dependencies import Dependencies, Login

__all__ = ["mount"]

require_supported("Starlette")

R = TypeVar("R")

_LOGIN = "pywebmcp.login"


class _Starlette(Executor):
    def translate(self, error: Exception) -> SiteAnswer | None:
        if isinstance(error, RouteError):
            return error.answer
        if not isinstance(error, HTTPException):
            return None
        detail: object = error.detail
        return from_http_error(error.status_code, detail if isinstance(detail, str) else to_json(detail))


def _is_async(function: Callable[..., Any]) -> bool:
    if type(function) is FunctionType and function.__code__.co_flags & inspect.CO_COROUTINE:
        return True  # the usual case, without unwrapping
    return inspect.iscoroutinefunction(function)


class _Headers:
    """The headers of an ASGI scope. Starlette's own class is slow for a header that is missing."""

    def __init__(self, raw: list[tuple[bytes, bytes]]) -> None:
        self._raw = dict(reversed(raw))

    def get(self, name: str, default: str, /) -> str:
        value = self._raw.get(name.encode())
        return default if value is None else value.decode("latin-1")


class LoopExecutor(_Starlette):
    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if _is_async(function):
            return await function(*args, **kwargs)
        result = await anyio.to_thread.run_sync(partial(function, *args, **kwargs))
        return await result if hasattr(result, "__await__") else result

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)


async def _nothing(supplied: dict[str, Any]) -> str:
    return ""


class AppExecutor(LoopExecutor):
    """The executor that knows the dependencies of the tools, and of `authenticate`, on one app."""

    def __init__(self, app: Starlette, site: Site) -> None:
        self._app, self._site = app, site
        self._dependencies: dict[SiteTool, Dependencies] = {}
        self._with_login: dict[SiteTool | None, Dependencies] = {}
        if is_dependency(site.authenticate):
            if not self._is_fastapi():
                raise ConfigError("Only FastAPI can supply what authenticate takes. Take the request alone.")
            self._with_login[None] = self._resolver(None, site.authenticate)
        site.prepare_tools(self._prepare)

    def _is_fastapi(self) -> bool:
        fastapi = sys.modules.get("fastapi")
        return fastapi is not None and isinstance(self._app, fastapi.FastAPI)

    def _resolver(self, tool: SiteTool | None, authenticate: Any = None) -> Dependencies:
        from pywebmcp.site._dependencies import Dependencies

        return Dependencies(self._app, self._site.prefix, tool, authenticate)  # type: ignore[arg-type]

    def _prepare(self, tool: SiteTool) -> None:
        if not (tool.dependencies and self._is_fastapi()):
            return refuse_dependencies(tool)
        self._dependencies[tool] = self._resolver(tool)
        if self._with_login:
            self._with_login[tool] = self._resolver(tool, self._site.authenticate)
        return None

    @property
    def login_has_dependencies(self) -> bool:
        return bool(self._with_login)

    async def answer(self, request: SiteRequest, responding: Awaitable[SiteResponse]) -> SiteResponse:
        """Await the response, and then end the dependencies of `authenticate`."""
        if not self._with_login:
            return await responding
        from pywebmcp.site._dependencies import Login

        with_tool = self._with_login.get(request.tool) if request.tool else None
        login = request.native.scope[_LOGIN] = Login(with_tool or self._with_login[None])
        try:
            return await responding
        finally:
            await self.protect(login.close(None if with_tool else _nothing))

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self._with_login and function is self._site.authenticate:
            return await args[0].scope[_LOGIN].user(args[0])
        return await super().call(function, *args, **kwargs)

    async def call_tool(self, tool: SiteTool, caller: Caller, values: dict[str, Any]) -> str:
        login: Login | None = caller.request.scope.get(_LOGIN) if self._with_login else None
        if login and login.is_open and isinstance(tool, RouteTool):
            await login.finish(_nothing)  # the route opens its own, and two could use up a connection pool
        if not (tool.dependencies or (login and login.is_open)):
            return await super().call_tool(tool, caller, values)

        async def work(supplied: dict[str, Any]) -> str:
            result = await self.call(tool.function, **values, **supplied)
            # Writing an ORM row may load it from the database, which blocks.
            return await anyio.to_thread.run_sync(tool.write, result)

        if login and login.is_open:
            return await login.finish(work)
        return await self._dependencies[tool].around(caller, work)


def executor_for(app: Starlette, site: Site) -> AppExecutor:
    """The one that `mount` and `publish` share."""
    known: dict[Site, AppExecutor] = vars(app).setdefault("_webmcp_executors", {})
    if site not in known:
        known[site] = AppExecutor(app, site)
    return known[site]


class _InThread(_Starlette, ThreadExecutor):
    def wait(self, work: Awaitable[R]) -> R:
        return anyio.from_thread.run(awaited, work)


async def _body(request: requests.Request, limit: int) -> bytes | None:
    if hasattr(request, "_body"):  # a dependency of the app has read it
        return request._body if len(request._body) <= limit else None
    chunks, size = [], 0
    while (message := await request.receive())["type"] == "http.request":
        chunks.append(chunk := message.get("body", b""))
        if (size := size + len(chunk)) > limit:
            return None
        if not message.get("more_body"):
            # Where Starlette keeps it, so that the app's own functions can still read the body.
            request._body = b"".join(chunks)
            return request._body
    raise requests.ClientDisconnect


async def read_request(site: Site, executor: Executor, native: requests.Request, path: str) -> SiteRequest:
    """Read the whole request. Raises `ClientDisconnect`."""
    scope, body = native.scope, await _body(native, site.max_body)
    query, root = scope["query_string"].decode("latin-1"), scope.get("root_path", "").rstrip("/")
    return SiteRequest(
        site, executor, native, scope["method"], path, query, _Headers(scope["headers"]), body, root
    )


@cache
def _all_blocking(site: Site, tool: SiteTool) -> bool:
    """A thread must not wait on a coroutine that may itself need a thread: a full pool would deadlock."""
    return not (tool.dependencies or any(map(inspect.iscoroutinefunction, (site.authenticate, tool.allow))))


def mount(app: Starlette, site: Site) -> None:
    """Serve the site's tools from the app, ahead of any catch-all route."""
    on_loop, in_thread = executor_for(app, site), _InThread()

    async def endpoint(native: requests.Request) -> responses.Response:
        path = native.scope["path_params"].get("path", METADATA)
        try:
            request = await read_request(site, on_loop, native, path)
        except requests.ClientDisconnect:
            return responses.Response(status_code=400)
        tool, cookies = request.tool, native.scope.setdefault(COOKIES, [])
        if on_loop.login_has_dependencies:
            return to_starlette(await on_loop.answer(request, respond(request)), cookies)
        if tool and not tool.is_async and tool.hints.read_only and _all_blocking(site, tool):
            # One thread for the login, the check and the tool, as a hand-written route would use.
            request.executor = in_thread
            return to_starlette(await anyio.to_thread.run_sync(run_blocking, respond(request)), cookies)
        return to_starlette(await respond(request), cookies)

    # `FastAPI(dependencies=...)` guards every route of the app, and only an API route runs them.
    router: Any = app.router
    guarded = bool(getattr(router, "dependencies", None))
    add = router.add_api_route if guarded else router.add_route
    follow_root_path(app, site)
    if site.authorization_servers:
        router.add_route(well_known_path(site), endpoint, include_in_schema=False)
        router.routes.insert(0, router.routes.pop())
    methods = ["GET", "POST", "DELETE", "OPTIONS"]
    add(site.prefix + "/{path:path}", endpoint, methods=methods, include_in_schema=False)
    router.routes.insert(0, router.routes.pop())
    if guarded:
        from pywebmcp.site._dependencies import hold_answers

        hold_answers(app, router.routes[0], on_loop, site.routes)
