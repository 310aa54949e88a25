"""The server. It checks login, rights and input itself, whether a person or an agent is asking."""

from __future__ import annotations

import html
import secrets
from pathlib import Path
from string import Template

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pywebmcp.examples.rooms.directory import USERS, User, find_rooms

_HERE = Path(__file__).parent
_COOKIE = "rooms_session"


def create_app() -> Starlette:
    """A new site, with nobody signed in."""
    app = Starlette(
        routes=[
            Route("/", _home),
            Route("/login", _login),
            Route("/logout", _logout, methods=["POST"]),
            Route("/api/rooms", _rooms),
            Mount("/static", StaticFiles(directory=_HERE / "static")),
        ]
    )
    app.state.sessions = {}
    return app


def _current_user(request: Request) -> User | None:
    user: User | None = request.app.state.sessions.get(request.cookies.get(_COOKIE))
    return user


def _page(name: str, status: int = 200, **values: str) -> Response:
    template = Template((_HERE / "pages" / name).read_text(encoding="utf-8"))
    body = template.substitute({key: html.escape(value) for key, value in values.items()})
    return HTMLResponse(body, status, headers={"Cache-Control": "no-store"})


async def _home(request: Request) -> Response:
    user = _current_user(request)
    return _page("rooms.html", user=user.name) if user else _page("login.html", problem="")


async def _login(request: Request) -> Response:
    # A GET with no password lets one link sign a demo user in. A real site must not copy this.
    user = USERS.get(request.query_params.get("user", ""))
    if user is None:
        return _page("login.html", 401, problem="There is no such user. Choose one from the list.")
    token = secrets.token_urlsafe()
    request.app.state.sessions[token] = user
    response = RedirectResponse("/", 303)
    response.set_cookie(_COOKIE, token, httponly=True, samesite="lax")
    return response


async def _logout(request: Request) -> Response:
    request.app.state.sessions.pop(request.cookies.get(_COOKIE), None)
    response = RedirectResponse("/", 303)
    response.delete_cookie(_COOKIE)
    return response


async def _rooms(request: Request) -> Response:
    user = _current_user(request)
    if user is None:
        return JSONResponse({"error": "You are signed out. Sign in, then search again."}, 401)
    try:
        capacity = int(request.query_params.get("capacity", ""))
    except ValueError:
        capacity = 0
    if capacity < 1:
        return JSONResponse({"error": "capacity must be a whole number, 1 or more."}, 422)
    rooms = find_rooms(user, capacity)
    return JSONResponse({"rooms": [{"name": r.name, "seats": r.seats, "floor": r.floor} for r in rooms]})
