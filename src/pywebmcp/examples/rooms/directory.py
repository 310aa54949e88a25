"""The people, the rooms, and who may see which."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class User:
    name: str
    manager: bool = False


@dataclass(frozen=True)
class Room:
    name: str
    seats: int
    floor: int
    managers_only: bool = False


USERS = {"mina": User("Mina Kim"), "jun": User("Jun Park", manager=True)}

ROOMS = (
    Room("남산실", seats=2, floor=2),
    Room("설악실", seats=3, floor=2),
    Room("한라실", seats=6, floor=3),
    Room("백두실", seats=14, floor=9, managers_only=True),
)


def find_rooms(user: User, capacity: int) -> list[Room]:
    return [room for room in ROOMS if room.seats >= capacity and (user.manager or not room.managers_only)]
