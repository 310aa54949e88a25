"""Taking a tab to another URL, even if its page does not respond.

The next page of a site needs the main thread of the last one. Once it waits for that thread, no
DevTools command reaches the tab any more. So a stuck script is stopped before the navigation begins.
"""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from pywebmcp.bridge.context import BrowserContext
from pywebmcp.browser.navigations import Load
from pywebmcp.browser.tab import Tab
from pywebmcp.core.errors import PageError
from pywebmcp.core.load_errors import PROXY_SIGN_IN, network_error, no_answer, proxy_sign_in
from pywebmcp.core.origins import BLANK, origin_of

STOPPED = "The last page in the tab did not respond, so its script was stopped."

_BUSY_TIMEOUT = 3.0
"""A page that holds its main thread for longer is stuck."""
_STOP_TIMEOUT = 2.0
_POLL_INTERVAL = 0.25


class Stuck(Exception):
    """The page does not let the tab go, and its script could not be stopped."""


async def goto(context: BrowserContext, tab: Tab, url: str) -> None:
    """Raises `PageError` with the cause if the page does not come."""
    load = await _navigate(context, tab, url)
    navigation = load.navigation
    if tab.navigations.of(tab.id) is navigation and not tab.dialog:
        tab.stop_loading()
        if not navigation.committed:
            raise no_answer(url, context.load_timeout, sent=load.sent)
    if navigation.blocked:
        raise context.forbidden(origin_of(navigation.url))
    if navigation.http_status == PROXY_SIGN_IN:
        raise proxy_sign_in(url, load.address)
    if navigation.error:
        raise network_error(url, navigation.error)
    if tab.gone:
        raise PageError(f"{url} could not be opened: the tab crashed. Open it again.")
    if not (navigation.committed or tab.dialog):
        raise PageError(f"{url} gave no page to show: it may be a download. Check the URL.")


async def _navigate(context: BrowserContext, tab: Tab, url: str) -> Load:
    """Returns when the page has loaded, a dialog holds it up, or the time is over."""
    if tab.dialog:
        tab.answer_dialog(accept=False)
    elif not await _responds(tab):
        if await _unload(context, tab):
            context.add_notice(STOPPED)
        elif not tab.attached:  # the person's tab cannot be replaced, and may yet get to another site
            raise Stuck
    load = _start(tab, url)
    deadline, stopped = time.monotonic() + context.load_timeout, False
    while not await _ended(context, tab, load, _POLL_INTERVAL):
        if load.held_for > _BUSY_TIMEOUT + _STOP_TIMEOUT:
            raise Stuck
        if time.monotonic() >= deadline and not load.held_for:
            break
        if load.held_for > _BUSY_TIMEOUT and not stopped:  # as by a handler of `beforeunload` or `pagehide`
            tab.terminate_script()
            stopped = True
    if stopped and load.navigation.committed:
        context.add_notice(STOPPED)
    return load


def _start(tab: Tab, url: str) -> Load:
    return tab.navigations.progress(tab.navigate(url))


async def _ended(context: BrowserContext, tab: Tab, load: Load, seconds: float) -> bool:
    return await context.condition.until(
        lambda: tab.navigations.of(tab.id) is not load.navigation or tab.dialog, seconds
    )


async def _responds(tab: Tab) -> bool:
    if tab.gone or (tab.url == BLANK and not (tab.opener or tab.loading)):
        return True
    answered, deadline = tab.ping(), time.monotonic() + _BUSY_TIMEOUT
    while not (answered.is_set() or tab.dialog) and time.monotonic() < deadline:
        if (earlier := tab.navigations.of(tab.id)) and not earlier.committed:
            tab.stop_loading()  # it holds the answer back, and ours is about to take its place
        await _within(answered, _POLL_INTERVAL)
    return answered.is_set() or bool(tab.dialog)


async def _unload(context: BrowserContext, tab: Tab) -> bool:
    """Go to a blank page with scripts off, so that no timer or handler can start the loop again."""
    tab.allow_scripts(allowed=False)
    tab.terminate_script()
    try:
        left = await _within(tab.ping(), _STOP_TIMEOUT) and await _ended(
            context, tab, _start(tab, BLANK), _BUSY_TIMEOUT
        )
    finally:
        allowed = tab.allow_scripts(allowed=True)
    return left and await _within(allowed, _STOP_TIMEOUT)


async def _within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
