"""Surveying a page's forms, without touching them."""

from __future__ import annotations

import asyncio

from pydantic import TypeAdapter, ValidationError

from pywebmcp.bridge.inspection import summarize
from pywebmcp.bridge.page import Page
from pywebmcp.browser.document import DocumentGone
from pywebmcp.core.errors import PageError
from pywebmcp.core.survey import Survey

_TO_ANSWER = 30.0


async def survey_forms(page: Page) -> Survey:
    """The forms of the top document. The page's HTML is fetched once more, to see what scripts added."""
    document = page.tracker.tab.top
    if page.dialog or not document:
        raise PageError(f"{page.url} is blocked by a dialog, or has gone. Look at it in a browser.")
    try:
        async with asyncio.timeout(_TO_ANSWER):
            return TypeAdapter(Survey).validate_python(await document.run_with_listeners("survey"))
    except (DocumentGone, TimeoutError, ValidationError) as error:
        raise PageError(
            f"The forms of {page.url} could not be read: the page moved on, hung or interfered. Try again."
        ) from error


async def require_arrived(page: Page) -> None:
    """Raise `PageError` if a sign-in wall or an error stands in for the page that was asked for."""
    tab, status = page.tracker.tab, page.http_status or 200
    summary = await summarize(tab, tab.top)
    walled = summary and summary.is_sign_in(redirected=tab.arrival.redirected)
    if status in (401, 403) or (walled and tab.arrival.redirected):
        raise PageError(
            "The site wants a sign-in. Run `webmcp login URL --profile NAME`, then this with that --profile.",
            "sign_in_required",
        )
    if status >= 400:
        raise PageError(f"{page.url} answered with HTTP {status}. Check the URL.")
