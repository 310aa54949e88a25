"""A rate limit that holds across workers, kept in the site's store."""

from __future__ import annotations

import secrets
import time
from bisect import bisect_left

from pywebmcp.site._stores import Store


def claim(store: Store, owner: str, limit: int, seconds: int) -> int:
    """Take one of `limit` places in the current period. Returns 0, or the seconds until the next period.

    A store can only add atomically, so places are taken in order and the first free one is searched for.
    """
    period, past = divmod(int(time.time()), seconds)
    prefix, mine = f"chat-1:{owner}:{seconds}:{period}:", secrets.token_hex(8)
    first = bisect_left(range(limit), True, key=lambda place: store.get(f"{prefix}{place}") is None)
    taken = any(store.add(f"{prefix}{place}", mine) == mine for place in range(first, limit))
    return 0 if taken else seconds - past
