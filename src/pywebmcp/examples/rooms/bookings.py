"""Who has which room, and when."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from pywebmcp.examples.rooms.directory import User

OPENS, CLOSES = 9, 18
DAYS_AHEAD = 90


@dataclass(frozen=True)
class Slot:
    room: str
    day: date
    hour: int


class Bookings:
    """In memory, for one process. With a database, a unique index on the slot does the lock's job."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        self._now = now
        self._owners: dict[Slot, User] = {}
        self._lock = threading.Lock()

    def bookable_days(self) -> tuple[date, date]:
        """The first, which is today, and the last."""
        today = self._now().date()
        return today, today + timedelta(DAYS_AHEAD)

    def next_open_day(self) -> date:
        """Today, until its last hour has started."""
        today = self._now().date()
        return today + timedelta(1) if self.has_started(today, CLOSES - 1) else today

    def has_started(self, day: date, hour: int) -> bool:
        return datetime.combine(day, time(hour)) <= self._now()

    def take(self, slot: Slot, user: User) -> bool:
        with self._lock:
            if slot in self._owners:
                return False
            self._owners[slot] = user
            return True

    def release(self, slot: Slot, user: User) -> bool:
        with self._lock:
            if self._owners.get(slot) != user:
                return False
            del self._owners[slot]
            return True

    def owner(self, slot: Slot) -> User | None:
        return self._owners.get(slot)

    def free_hours(self, room: str, day: date) -> list[int]:
        ahead = (hour for hour in range(OPENS, CLOSES) if not self.has_started(day, hour))
        return [hour for hour in ahead if not self.owner(Slot(room, day, hour))]

    def of(self, user: User) -> list[Slot]:
        with self._lock:
            slots = [slot for slot, owner in self._owners.items() if owner == user]
        return sorted(slots, key=lambda slot: (slot.day, slot.hour))
