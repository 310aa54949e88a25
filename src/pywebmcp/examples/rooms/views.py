"""The pages' HTML. A real site would use its template engine."""

from __future__ import annotations

import html
from datetime import date
from pathlib import Path
from string import Template

from starlette.responses import HTMLResponse

from pywebmcp.agent.models import model_is_configured
from pywebmcp.examples.rooms.bookings import CLOSES, OPENS, Bookings, Slot
from pywebmcp.examples.rooms.directory import Room, User, find_rooms
from pywebmcp.examples.rooms.query import Query
from pywebmcp.site import Site
from pywebmcp.site.markup import Html

_PAGES = Path(__file__).parent / "pages"
_CHAT = Html('<script type="module" src="/webmcp/chat/panel.js"></script><webmcp-chat></webmcp-chat>')
_QUESTIONS = {
    "book": ("book_room", "Confirm your booking", "Book"),
    "cancel": ("cancel_booking", "Cancel this booking?", "Cancel booking"),
}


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


def _slot(slot: Slot, query: Query, user: User, bookings: Bookings) -> Html:
    if owner := bookings.owner(slot):
        template = '<b title="Yours">$hour:00</b>' if owner == user else '<s title="Taken">$hour:00</s>'
    elif bookings.has_started(slot.day, slot.hour):
        template = '<s title="Past">$hour:00</s>'
    elif user.may_book:
        template = '<a href="$url" aria-label="Book $room at $hour:00">$hour:00</a>'
    else:
        template = "<span>$hour:00</span>"
    return _fill(template, url=query.url(**vars(slot)), **vars(slot))


def _room(room: Room, query: Query, day: date, user: User, bookings: Bookings) -> Html:
    slots = [Slot(room.name, day, hour) for hour in range(OPENS, CLOSES)]
    return _fill(
        '<li><h2 lang="ko">$name</h2> Seats $seats · Floor $floor <div class="slots">$slots</div></li>',
        slots=Html("".join(_slot(slot, query, user, bookings) for slot in slots)),
        **vars(room),
    )


def _step(query: Query, day: date, user: User, site: Site, bookings: Bookings) -> Html:
    """The form for the slot that the address names, or the news of it, if that is still true."""
    if not (query.room and user.may_book):
        return Html()
    values = {"room": query.room, "day": day, "hour": query.hour}
    if query.step in _QUESTIONS:
        tool, heading, button = _QUESTIONS[query.step]
        form = site.form(tool, values, submit=button)
        return _file("confirm.html", heading=heading, form=form, back=query.url())
    is_own = bookings.owner(Slot(query.room, day, query.hour or 0)) == user
    if is_own != (query.step == "booked"):
        return Html()
    news = '<p class="done" role="status">$step: <b lang="ko">$room</b> at $hour:00 on <time>$day</time>.</p>'
    return _fill(news, step=query.step.capitalize(), **values)


def _own_booking(slot: Slot, query: Query, bookings: Bookings) -> Html:
    row = '<span><b lang="ko">$room</b> $day, $hour:00 to $end:00</span>'
    if not bookings.has_started(slot.day, slot.hour):
        row += ' <a href="$url" aria-label="Cancel $room at $hour:00 on $day">Cancel</a>'
    return _fill(
        f"<li>{row}</li>", end=slot.hour + 1, url=query.url(**vars(slot), step="cancel"), **vars(slot)
    )


def _own_bookings(query: Query, user: User, bookings: Bookings) -> Html:
    rows = "".join(_own_booking(slot, query, bookings) for slot in bookings.of(user))
    none = "<p>None yet.</p>" if user.may_book else "<p>A guest cannot book. Ask a member of staff.</p>"
    return Html("<h2>Your bookings</h2>" + (f'<ul class="own">{rows}</ul>' if rows else none))


def sign_in(problem: str = "", status: int = 200) -> HTMLResponse:
    return _page("Sign in", None, _file("login.html", problem=problem), status)


def bad_link(user: User, problem: str) -> HTMLResponse:
    content = _fill('<p role="alert">$problem</p><p><a href="/">Search again</a></p>', problem=problem)
    return _page("This link is not valid", user, content, 422)


def rooms(user: User, site: Site, bookings: Bookings, query: Query) -> HTMLResponse:
    found, day = find_rooms(user, query.capacity), query.shown_day(bookings)
    first, last = bookings.bookable_days()
    if day > last:
        return bad_link(user, f"Choose a day from {first} (today) to {last}.")
    count = "1 room" if len(found) == 1 else f"{len(found) or 'No'} rooms"
    advice = " Pick a time to book it." if found and user.may_book else ""
    if bookings.has_started(day, CLOSES - 1):
        advice = " That day is over. Choose a later one."
    step = _step(query, day, user, site, bookings)
    content = _file(
        "rooms.html",
        step=step,
        guard="webmcp-guard" if step else "",
        capacity=query.capacity,
        day=day,
        first=first,
        last=last,
        summary=f"{count} for {query.capacity} or more, on {day:%A} {day.day} {day:%B}.{advice}",
        rooms=Html("".join(_room(room, query, day, user, bookings) for room in found)),
        bookings=_own_bookings(query, user, bookings),
    )
    return _page("Find a room", user, content)
