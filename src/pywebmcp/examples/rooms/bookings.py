"""Who has which room, and when."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from datetime import date, timedelta

from pywebmcp.examples.rooms.directory import User

OPENS, CLOSES = 9, 18
DAYS_AHEAD = 90


@dataclass(frozen=True)
class Slot:
    room: str
    day: date
    hour: int


def bookable_days() -> tuple[date, date]:
    """The first and the last."""
    today = date.today()
    return today, today + timedelta(DAYS_AHEAD)


class Bookings:
    """In memory, for one process. With a database, a unique index on the slot does the lock's job."""

    def __init__(self) -> None:
        self._owners: dict[Slot, User] = {}
        self._lock = threading.Lock()

    def take(self, slot: Slot, user: User) -> bool:
        with self._lock:
            if slot in self._owners:
                return False
            self._owners[slot] = user
            return True

    def owner(self, slot: Slot) -> User | None:
        return self._owners.get(slot)

    def free_hours(self, room: str, day: date) -> list[int]:
        return [hour for hour in range(OPENS, CLOSES) if not self.owner(Slot(room, day, hour))]

    def of(self, user: User) -> list[Slot]:
        with self._lock:
            slots = [slot for slot, owner in self._owners.items() if owner == user]
        return sorted(slots, key=lambda slot: (slot.day, slot.hour))
