"""One read tool on each framework, beside the route that a developer would write for it.

Both have the same login, validation and JSON. The hand-written route is matched first.
"""

import time
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from pywebmcp.site import Site

SESSIONS = {"secret": "mina"}
Seats = Annotated[int, Field(ge=1)]


class Room(BaseModel):
    name: str
    seats: int


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    capacity: Seats


ROOMS = [Room(name=f"Room {seats}", seats=seats) for seats in range(1, 11)]
RESULT = TypeAdapter(list[Room])
JSON = "application/json"


def search(capacity: Seats) -> list[Room]:
    """Find rooms that seat at least this many people."""
    return [room for room in ROOMS if room.seats >= capacity]


async def search_async(capacity: Seats) -> list[Room]:
    """Find rooms that seat at least this many people."""
    return search(capacity)


def by_hand(cookies: Any, body: bytes) -> tuple[bytes, int]:
    if not SESSIONS.get(cookies.get("session")):
        return b"{}", 401
    try:
        query = Search.model_validate_json(body)
    except ValidationError as error:
        return error.json().encode(), 422
    return RESULT.dump_json(search(query.capacity)), 200


def make_site(is_async: bool, cookies: str = "cookies") -> Site:
    def user(request: Any) -> str | None:
        return SESSIONS.get(getattr(request, cookies).get("session"))

    async def user_async(request: Any) -> str | None:
        return user(request)

    site = Site(user_async if is_async else user)
    site.tool(name="search", read_only=True)(search_async if is_async else search)
    return site


def _mounted(app: Any, is_async: bool) -> Any:
    from starlette.responses import Response

    from pywebmcp.site.starlette import mount

    mount(app, make_site(is_async))
    app.router.routes.append(app.router.routes.pop(0))
    app.router.add_route("/cpu", lambda request: Response(str(time.process_time())), methods=["POST"])
    return app


def starlette(is_async: bool) -> Any:
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.responses import Response
    from starlette.routing import Route

    async def route(request: Any) -> Response:
        given = request.cookies, await request.body()
        answer = by_hand(*given) if is_async else await run_in_threadpool(by_hand, *given)
        return Response(*answer, media_type=JSON)

    return _mounted(Starlette(routes=[Route("/hand", route, methods=["POST"])]), is_async)


def fastapi(is_async: bool) -> Any:
    from fastapi import FastAPI, HTTPException, Request
    from fastapi_webmcp import FastAPIWebMCP, webmcp_tool

    def route(query: Search, request: Request) -> list[Room]:
        if not SESSIONS.get(request.cookies.get("session", "")):
            raise HTTPException(401)
        return search(query.capacity)

    async def route_async(query: Search, request: Request) -> list[Room]:
        return route(query, request)

    app, chosen = FastAPI(openapi_url=None), route_async if is_async else route
    # fastapi-webmcp only marks a route, which its page script then calls: one route stands for both.
    app.post("/hand", operation_id="search")(webmcp_tool(description="Find rooms.", read_only=True)(chosen))
    _mounted(app, is_async)
    FastAPIWebMCP(app).mount(page="/agent")
    return app


def flask(is_async: bool) -> Any:
    from flask import Flask, Response, request

    from pywebmcp.site.flask import mount

    app = Flask(__name__)
    app.post("/hand", endpoint="hand")(
        lambda: Response(*by_hand(request.cookies, request.get_data()), content_type=JSON)
    )
    app.post("/cpu", endpoint="cpu")(lambda: str(time.process_time()))
    mount(app, make_site(is_async))
    return app


urlpatterns: list[Any] = []


def _django(is_async: bool) -> None:
    from django.conf import settings
    from django.http import HttpResponse
    from django.urls import path
    from django.views.decorators.csrf import csrf_exempt

    from pywebmcp.site.django import urls

    def view(request: Any) -> HttpResponse:
        body, status = by_hand(request.COOKIES, request.body)
        return HttpResponse(body, JSON, status)

    async def view_async(request: Any) -> HttpResponse:
        return view(request)

    middleware = ["django.middleware.common.CommonMiddleware", "django.middleware.csrf.CsrfViewMiddleware"]
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"], MIDDLEWARE=middleware)
    urlpatterns.append(path("hand", csrf_exempt(view_async if is_async else view)))
    urlpatterns.extend(urls(make_site(is_async, "COOKIES")))
    urlpatterns.append(path("cpu", csrf_exempt(lambda request: HttpResponse(str(time.process_time())))))


def django_wsgi(is_async: bool) -> Any:
    from django.core.wsgi import get_wsgi_application

    _django(is_async)
    return get_wsgi_application()


def django_asgi(is_async: bool) -> Any:
    from django.core.asgi import get_asgi_application

    _django(is_async)
    return get_asgi_application()
