"""Taking a tab to another URL, even if its page does not respond.

The next page of a site needs the main thread of the last one. Once it waits for that thread, no
DevTools command reaches the tab any more. So a stuck script is stopped before the navigation begins.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from pywebmcp.bridge.tracker import Tracker
from pywebmcp.browser.navigations import Load
from pywebmcp.browser.renderer import allow_scripts, ping, terminate_script
from pywebmcp.core.origins import BLANK

STOPPED = "The last page in the tab did not respond, so its script was stopped."

_BUSY = 3.0
"""A page that holds its main thread for longer is stuck."""
_TO_STOP = 2.0
_BETWEEN_LOOKS = 0.25


class Stuck(Exception):
    """The page does not let the tab go, and its script could not be stopped."""


async def navigate(tracker: Tracker, url: str, notify: Callable[[str], None]) -> Load:
    """Returns when the page has loaded, a dialog holds it up, or the time is over."""
    tab = tracker.tab
    if tab.dialog:
        tab.answer_dialog(accept=False)
    elif not await _responds(tracker):
        if await _unload(tracker):
            notify(STOPPED)
        elif not tab.borrowed:  # the person's tab cannot be replaced, and may yet get to another site
            raise Stuck
    load = _start(tracker, url)
    deadline, stopped = time.monotonic() + tracker.load_timeout, False
    while not await _ended(tracker, load, _BETWEEN_LOOKS):
        if load.held_for > _BUSY + _TO_STOP:
            raise Stuck
        if time.monotonic() >= deadline and not load.held_for:
            break
        if load.held_for > _BUSY and not stopped:  # as by a handler of `beforeunload` or `pagehide`
            terminate_script(tab)
            stopped = True
    if stopped and load.navigation.committed:
        notify(STOPPED)
    return load


def _start(tracker: Tracker, url: str) -> Load:
    return tracker.tab.navigations.progress(tracker.tab.navigate(url))


async def _ended(tracker: Tracker, load: Load, seconds: float) -> bool:
    tab = tracker.tab
    return await tracker.condition.until(
        lambda: tab.navigations.of(tab.id) is not load.navigation or tab.dialog, seconds
    )


async def _responds(tracker: Tracker) -> bool:
    tab = tracker.tab
    if tab.gone or (tab.url == BLANK and not (tab.opener or tracker.loading)):
        return True
    answered, deadline = ping(tab), time.monotonic() + _BUSY
    while not (answered.is_set() or tab.dialog) and time.monotonic() < deadline:
        if (earlier := tab.navigations.of(tab.id)) and not earlier.committed:
            tab.stop_loading()  # it holds the answer back, and ours is about to take its place
        await _within(answered, _BETWEEN_LOOKS)
    return answered.is_set() or bool(tab.dialog)


async def _unload(tracker: Tracker) -> bool:
    """Go to a blank page with scripts off, so that no timer or handler can start the loop again."""
    tab = tracker.tab
    allow_scripts(tab, allowed=False)
    terminate_script(tab)
    try:
        left = await _within(ping(tab), _TO_STOP) and await _ended(tracker, _start(tracker, BLANK), _BUSY)
    finally:
        allowed = allow_scripts(tab, allowed=True)
    return left and await _within(allowed, _TO_STOP)


async def _within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
