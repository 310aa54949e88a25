"""The people, the rooms, and who may see which."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class User:
    username: str
    name: str
    role: Literal["guest", "staff", "manager"]

    @property
    def may_book(self) -> bool:
        return self.role != "guest"


@dataclass(frozen=True)
class Room:
    name: str
    seats: int
    floor: int


USERS = {
    "mina": User("mina", "Mina Kim", "staff"),
    "jun": User("jun", "Jun Park", "manager"),
    "sora": User("sora", "Sora Lee", "guest"),
}

_ROOMS = (
    Room("남산실", seats=2, floor=2),
    Room("설악실", seats=3, floor=2),
    Room("한라실", seats=6, floor=3),
)
_BOARDROOM = Room("백두실", seats=14, floor=9)


def find_rooms(user: User, capacity: int = 1) -> list[Room]:
    rooms = (*_ROOMS, _BOARDROOM) if user.role == "manager" else _ROOMS
    return [room for room in rooms if room.seats >= capacity]
