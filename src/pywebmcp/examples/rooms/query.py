"""What the page shows. All of it is in the address, so links, tools, Back and a reload agree."""

from __future__ import annotations

from contextlib import suppress
from datetime import date, timedelta
from typing import Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import BaseModel, Field

from pywebmcp.examples.rooms.bookings import Bookings
from pywebmcp.site import Caller


class Query(BaseModel):
    capacity: int = Field(default=1, ge=1)
    day: date | Literal["tomorrow"] | None = None
    room: str | None = None
    hour: int | None = None
    step: Literal["book", "booked", "cancel", "cancelled"] = "book"
    """What the page asks or says about that room and hour."""

    @classmethod
    def of(cls, caller: Caller) -> Query:
        """That of the page that made the call. An agent on server MCP has no page."""
        with suppress(ValueError):
            address = urlsplit(caller.request.headers.get("referer", ""))
            return cls.model_validate(dict(parse_qsl(address.query)))
        return cls()

    def shown_day(self, bookings: Bookings) -> date:
        if self.day == "tomorrow":
            return bookings.bookable_days()[0] + timedelta(1)
        return self.day or bookings.next_open_day()

    def url(self, **changes: object) -> str:
        """The address of this search, with these changes."""
        kept = self.model_dump(include={"capacity", "day"}, exclude_defaults=True)
        return f"/?{urlencode(kept | changes)}".removesuffix("?")
