"""Each rule is stated once, and serves a person, an agent in the page and an agent on server MCP."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from pywebmcp.examples.rooms.bookings import CLOSES, OPENS, Bookings, Slot
from pywebmcp.examples.rooms.directory import Room, User, find_rooms
from pywebmcp.examples.rooms.query import Query
from pywebmcp.site import Caller, Site, ToolError

RoomName = Annotated[str, Field(description="Its name, as a search gives it", examples=["한라실"])]
Hour = Annotated[int, Field(ge=OPENS, lt=CLOSES, description=f"Its start, from {OPENS} to {CLOSES - 1}")]


@dataclass
class Found:
    rooms: list[Room]


@dataclass
class FreeSlots:
    room: str
    day: date
    hours: list[int]


def _check(bookings: Bookings, user: User, room: str, day: date) -> None:
    if room not in (names := [each.name for each in find_rooms(user)]):
        raise ToolError(f"There is no such room. Choose one of: {', '.join(names)}.", refused=True)
    first, last = bookings.bookable_days()
    if not first <= day <= last:
        raise ToolError(f"Choose a day from {first} (today) to {last}.", refused=True)


def add_tools(site: Site, bookings: Bookings) -> None:
    @site.tool(read_only=True, pages="/", refresh="rooms")
    def search_rooms(
        capacity: Annotated[int, Field(ge=1, description="How many people will attend")], caller: Caller
    ) -> Found:
        """Find the meeting rooms that seat at least this many people. Books nothing."""
        caller.push_url(Query.of(caller).url(capacity=capacity))
        return Found(find_rooms(caller.user, capacity))

    @site.tool(read_only=True, pages="/", refresh="rooms")
    def free_slots(room: RoomName, caller: Caller, day: date | None = None) -> FreeSlots:
        """List the hours at which a room's free one-hour slots start. Books nothing.

        Args:
            day: If left out, the day that the page shows
        """
        query = Query.of(caller)
        day = day or query.shown_day(bookings)
        _check(bookings, caller.user, room, day)
        caller.push_url(query.url(day=day))
        return FreeSlots(room, day, bookings.free_hours(room, day))

    @site.tool(
        title="Book a room",
        consequential=True,
        allow=lambda caller: caller.user.may_book,
        refresh=["rooms", "bookings"],
    )
    def book_room(room: RoomName, day: date, hour: Hour, caller: Caller) -> Slot:
        """Book a room for one hour, in this user's name."""
        _check(bookings, caller.user, room, day)
        slot = Slot(room, day, hour)
        if bookings.has_started(day, hour):
            problem = f"It is already past {hour}:00 on {day}."
        elif not bookings.take(slot, caller.user):
            problem = f"{room} is already booked at {hour}:00 on {day}."
        else:
            caller.push_url(Query.of(caller).url(**vars(slot), step="booked"))
            return slot
        free = ", ".join(f"{each}:00" for each in bookings.free_hours(room, day)) or "none"
        raise ToolError(f"{problem} Free that day: {free}.", refused=True)

    @site.tool(
        title="Cancel a booking",
        consequential=True,
        allow=lambda caller: caller.user.may_book,
        refresh=["rooms", "bookings"],
    )
    def cancel_booking(room: RoomName, day: date, hour: Hour, caller: Caller) -> Slot:
        """Give up one of this user's bookings that has not started."""
        slot = Slot(room, day, hour)
        if bookings.has_started(day, hour):
            raise ToolError(f"It is already past {hour}:00 on {day}, so it is too late.", refused=True)
        if not bookings.release(slot, caller.user):
            own = "; ".join(
                f"{each.room} at {each.hour}:00 on {each.day}" for each in bookings.of(caller.user)
            )
            raise ToolError(f"You have no such booking. Yours are: {own or 'none'}.", refused=True)
        caller.push_url(Query.of(caller).url(**vars(slot), step="cancelled"))
        return slot
