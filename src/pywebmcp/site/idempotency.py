"""One effect for one key."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from pywebmcp.site.answers import Answer
from pywebmcp.site.hosts import Host
from pywebmcp.site.tools import Arguments


class Store:
    pass


class SqliteStore(Store):
    pass


async def once(
    store: Store,
    host: Host,
    owner: str,
    tool: str,
    arguments: Arguments,
    work: Callable[[], Awaitable[Answer]],
) -> Answer:
    return await work()
