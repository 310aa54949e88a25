"""Each rule is stated once, and serves a person, an agent in the page and an agent on server MCP."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import Annotated
from urllib.parse import urlencode

from pydantic import Field

from pywebmcp.examples.rooms.bookings import CLOSES, OPENS, Bookings, Slot, bookable_days
from pywebmcp.examples.rooms.directory import Room, User, find_rooms
from pywebmcp.site import Caller, Site, ToolError

RoomName = Annotated[str, Field(description="Its name, as a search gives it", examples=["한라실"])]


@dataclass
class Found:
    rooms: list[Room]


@dataclass
class FreeSlots:
    room: str
    day: date
    hours: list[int]


def _check(user: User, room: str, day: date) -> None:
    if room not in (names := [each.name for each in find_rooms(user)]):
        raise ToolError(f"There is no such room. Choose one of: {', '.join(names)}.", refused=True)
    first, last = bookable_days()
    if not first <= day <= last:
        raise ToolError(f"Choose a day from {first} (today) to {last}.", refused=True)


def add_tools(site: Site, bookings: Bookings) -> None:
    @site.tool(read_only=True, pages="/", refresh="rooms")
    def search_rooms(
        capacity: Annotated[int, Field(ge=1, description="How many people will attend")], caller: Caller
    ) -> Found:
        """Find the meeting rooms that seat at least this many people. Books nothing."""
        caller.push_url(f"/?{urlencode({'capacity': capacity})}")
        return Found(find_rooms(caller.user, capacity))

    @site.tool(read_only=True, pages="/", refresh="rooms")
    def free_slots(room: RoomName, caller: Caller, day: date | None = None) -> FreeSlots:
        """List the hours at which a room's free one-hour slots start. Books nothing.

        Args:
            day: Today if left out
        """
        day = day or date.today()
        _check(caller.user, room, day)
        caller.push_url(f"/?{urlencode({'day': day})}")
        return FreeSlots(room, day, bookings.free_hours(room, day))

    @site.tool(
        title="Book a room",
        consequential=True,
        allow=lambda caller: caller.user.may_book,
        refresh=["rooms", "bookings"],
    )
    def book_room(
        room: RoomName,
        day: date,
        hour: Annotated[
            int, Field(ge=OPENS, lt=CLOSES, description=f"Its start, from {OPENS} to {CLOSES - 1}")
        ],
        caller: Caller,
    ) -> Slot:
        """Book a room for one hour, in this user's name."""
        _check(caller.user, room, day)
        slot = Slot(room, day, hour)
        if not bookings.take(slot, caller.user):
            free = ", ".join(f"{each}:00" for each in bookings.free_hours(room, day)) or "none"
            raise ToolError(
                f"{room} is already booked at {hour}:00 on {day}. Free that day: {free}.", refused=True
            )
        caller.push_url(f"/?{urlencode({'day': day})}")
        return slot
