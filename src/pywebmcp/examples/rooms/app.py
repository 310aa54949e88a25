"""The site around the tools: its login and its one page."""

from __future__ import annotations

import secrets
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlencode

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pywebmcp.agent.chat import add_chat
from pywebmcp.agent.models import model_is_configured
from pywebmcp.examples.rooms import views
from pywebmcp.examples.rooms.bookings import Bookings
from pywebmcp.examples.rooms.directory import USERS, User
from pywebmcp.examples.rooms.query import Query
from pywebmcp.examples.rooms.tools import add_tools
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.starlette import mount

_COOKIE = "rooms_session"


def create_app(
    tokens: Mapping[str, str] | None = None, now: Callable[[], datetime] = datetime.now
) -> Starlette:
    """A new site, with nobody signed in. `tokens` maps bearer tokens to usernames, for server MCP.

    `now` gives the time at the rooms, with no time zone.
    """
    app = Starlette(
        routes=[
            Route("/", _home),
            Route("/login", _login),
            Route("/logout", _logout, methods=["POST"]),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ]
    )
    # The bookings end with the process, so their idempotency keys must too. A real site needs no `store`.
    folder = tempfile.mkdtemp(prefix="rooms-")
    weakref.finalize(app, shutil.rmtree, folder, ignore_errors=True)
    agents = {_digest(token): USERS[username] for token, username in (tokens or {}).items()}
    site = Site(
        authenticate=_current_user,
        verify_token=(lambda token: agents.get(_digest(token))) if agents else None,
        store=SqliteStore(Path(folder) / "keys.sqlite3"),
        layout=lambda request, title, content: views.layout(_current_user(request), title, content),
    )
    app.state.site, app.state.sessions, app.state.bookings = site, {}, Bookings(now)
    add_tools(site, app.state.bookings)
    if model_is_configured():
        add_chat(site, instructions="This site books meeting rooms.")
    mount(app, site)
    return app


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()


def _current_user(request: Request) -> User | None:
    user: User | None = request.app.state.sessions.get(request.cookies.get(_COOKIE))
    return user


async def _home(request: Request) -> Response:
    if not (user := _current_user(request)):
        return views.sign_in()
    try:
        query = Query.model_validate(dict(request.query_params))
    except ValidationError as error:
        return views.bad_link(user, "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors()))
    return views.rooms(user, request.app.state.site, request.app.state.bookings, query)


async def _login(request: Request) -> Response:
    # A GET with no password lets one link sign a demo user in. A real site must not copy this.
    user = USERS.get(request.query_params.get("user", ""))
    if user is None:
        return views.sign_in("There is no such user. Choose one from the list.", 401)
    token = secrets.token_urlsafe()
    request.app.state.sessions[token] = user
    search = urlencode({name: value for name, value in request.query_params.items() if name != "user"})
    response = RedirectResponse(f"/?{search}" if search else "/", 303)
    response.set_cookie(_COOKIE, token, httponly=True, samesite="lax")
    return response


async def _logout(request: Request) -> Response:
    request.app.state.sessions.pop(request.cookies.get(_COOKIE), None)
    response = RedirectResponse("/", 303)
    response.delete_cookie(_COOKIE)
    return response
