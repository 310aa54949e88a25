"""The pages' HTML. A real site would use its template engine."""

from __future__ import annotations

import html
from datetime import date
from pathlib import Path
from string import Template
from urllib.parse import urlencode

from starlette.responses import HTMLResponse

from pywebmcp.agent.models import model_is_configured
from pywebmcp.examples.rooms.bookings import CLOSES, OPENS, Bookings, Slot, bookable_days
from pywebmcp.examples.rooms.directory import Room, User, find_rooms
from pywebmcp.site.markup import Html

_PAGES = Path(__file__).parent / "pages"
_CHAT = Html('<script type="module" src="/webmcp/chat/panel.js"></script><webmcp-chat></webmcp-chat>')


def _fill(template: str, **values: object) -> Html:
    safe = {name: each if isinstance(each, Html) else html.escape(str(each)) for name, each in values.items()}
    return Html(Template(template).substitute(safe))


def _file(name: str, **values: object) -> Html:
    return _fill((_PAGES / name).read_text(encoding="utf-8"), **values)


def layout(user: User | None, title: str, content: Html) -> Html:
    sign_out = '<form action="/logout" method="post">$name <button class="quiet">Sign out</button></form>'
    account = _fill(sign_out, name=user.name) if user else ""
    chat = _CHAT if user and model_is_configured() else ""
    return _file("layout.html", title=title, account=account, content=content, chat=chat)


def _page(title: str, user: User | None, content: Html, status: int = 200) -> HTMLResponse:
    headed = _fill("<h1>$title</h1>$content", title=title, content=content)
    return HTMLResponse(layout(user, title, headed), status, headers={"Cache-Control": "no-store"})


def _slot(slot: Slot, capacity: int, user: User, owner: User | None) -> Html:
    if owner:
        template = '<b title="Yours">$hour:00</b>' if owner == user else '<s title="Taken">$hour:00</s>'
    elif user.may_book:
        template = '<a href="/?$query" aria-label="Book $room at $hour:00">$hour:00</a>'
    else:
        template = "<span>$hour:00</span>"
    return _fill(template, query=urlencode(vars(slot) | {"capacity": capacity}), **vars(slot))


def _room(room: Room, capacity: int, day: date, user: User, bookings: Bookings) -> Html:
    slots = [Slot(room.name, day, hour) for hour in range(OPENS, CLOSES)]
    return _fill(
        '<li><h2 lang="ko">$name</h2> Seats $seats · Floor $floor <div class="slots">$slots</div></li>',
        slots=Html("".join(_slot(slot, capacity, user, bookings.owner(slot)) for slot in slots)),
        **vars(room),
    )


def _own_bookings(user: User, bookings: Bookings) -> Html:
    row = '<li><b lang="ko">$room</b> $day, $hour:00 to $end:00</li>'
    rows = "".join(_fill(row, end=slot.hour + 1, **vars(slot)) for slot in bookings.of(user))
    none = "<p>None yet.</p>" if user.may_book else "<p>A guest cannot book. Ask a member of staff.</p>"
    return Html("<h2>Your bookings</h2>" + (f"<ul>{rows}</ul>" if rows else none))


def sign_in(problem: str = "", status: int = 200) -> HTMLResponse:
    return _page("Sign in", None, _file("login.html", problem=problem), status)


def bad_link(user: User, problem: str) -> HTMLResponse:
    content = _fill('<p role="alert">$problem</p><p><a href="/">Search again</a></p>', problem=problem)
    return _page("This link is not valid", user, content, 422)


def rooms(user: User, bookings: Bookings, capacity: int, day: date, form: Html | None) -> HTMLResponse:
    found, (first, last) = find_rooms(user, capacity), bookable_days()
    count = "1 room" if len(found) == 1 else f"{len(found) or 'No'} rooms"
    advice = " Pick a time to book it." if found and user.may_book else ""
    content = _file(
        "rooms.html",
        confirm=_file("confirm.html", form=form, capacity=capacity, day=day) if form else "",
        capacity=capacity,
        day=day,
        first=first,
        last=last,
        summary=f"{count} for {capacity} or more.{advice}",
        rooms=Html("".join(_room(room, capacity, day, user, bookings) for room in found)),
        bookings=_own_bookings(user, bookings),
    )
    return _page("Find a room", user, content)
