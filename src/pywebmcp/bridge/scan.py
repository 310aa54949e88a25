"""All that can be learnt about a page's tools without calling one."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from pywebmcp.bridge.page import Page
from pywebmcp.bridge.page_facts import gather_facts, summarize
from pywebmcp.browser.document import Document, TargetClosed
from pywebmcp.core.diagnosis import faults
from pywebmcp.core.errors import PageError
from pywebmcp.core.form_model import Form, Survey
from pywebmcp.core.outcome import Diagnosis
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Tool

_SCAN_TIMEOUT = 15.0
_FRAME_SCAN_TIMEOUT = 3.0


@dataclass(frozen=True, slots=True)
class Control:
    name: str
    label: str
    """Where it is, for one that has no name."""
    type: str
    autocomplete: str
    required: bool
    described: bool


@dataclass(frozen=True, slots=True)
class ToolForm:
    """A form that is meant to be a tool, whether or not it became one."""

    label: str
    name: str | None
    description: str | None
    auto: bool
    fields: list[Control]


@dataclass(frozen=True, slots=True)
class Made:
    """How a tool was registered."""

    name: str
    scripts: list[str]
    exposed_to: list[str]
    hinted: bool


@dataclass(frozen=True, slots=True)
class PageLink:
    url: str
    text: str
    kind: Literal["action", "control", "title", "row", "navigation", "content"]
    """A `title` is all of a heading or of a row's header. A `row` is any other link in a table or a form."""


@dataclass(frozen=True, slots=True)
class Frame:
    origin: str
    top: bool
    loaded_at: float
    first_at: float
    """Milliseconds to the first registration. 0 if there was none, or the page said to wait."""
    events: list[str]
    plain_forms: int
    forms: list[ToolForm]
    links: list[PageLink]
    failures: list[str]
    removals: list[tuple[str, int]]
    made: list[Made]


@dataclass(frozen=True, slots=True)
class Offer:
    tool: Tool
    own_name: str
    """`tool.name` is qualified where a frame's name is taken."""
    frame: str
    oversized: bool
    made: Made


@dataclass(frozen=True, slots=True)
class Audit:
    url: str
    offers: list[Offer]
    frames: list[Frame]
    faults: list[Diagnosis]
    candidates: list[Form]
    """The forms that could be tools."""


_FRAME = TypeAdapter(Frame)


async def _read(document: Document) -> Frame | None:
    with suppress(TargetClosed, TimeoutError, ValidationError, TypeError):
        async with asyncio.timeout(_SCAN_TIMEOUT if document.top else _FRAME_SCAN_TIMEOUT):
            seen = await document.run_with_listeners("audit") | await document.ask("history")
        return _FRAME.validate_python(seen | {"origin": document.origin, "top": document.top})
    return None


async def audit_page(page: Page) -> Audit:
    """If the page has ordinary forms, its HTML is fetched once more."""
    tab, registry = page.tab, page.discovery.registry
    await page.discovery.catch_up()
    entries, documents = list(registry.entries.values()), [] if page.dialog else list(tab.documents.values())
    read = zip(documents, await asyncio.gather(*map(_read, documents)), strict=True)
    frames = {document: frame for document, frame in read if frame}
    if not (top := next((frame for frame in frames.values() if frame.top), None)):
        raise PageError(f"{page.url} could not be read: it hung, moved on or shows a dialog. Try again.")
    made = {(document, each.name): each for document, frame in frames.items() for each in frame.made}
    offers = []
    for entry in entries:
        name, document = entry.registration.tool.name, entry.document
        how = made.get((document, name)) or Made(name, [], [], hinted=True)
        offers.append(Offer(entry.tool, name, document.frame, entry.registration.oversized, how))
    facts = await gather_facts(tab, registry.hidden)
    found = list(faults(facts, datetime.now(UTC), empty=not entries)) if facts else []
    candidates = []
    if top.plain_forms:
        survey = await survey_forms(page)
        candidates = [form for form in survey.forms if form.is_form and not survey.obstacle(form)]
    return Audit(page.tab.url, offers, list(frames.values()), found, candidates)


_FORM_SCAN_TIMEOUT = 30.0


async def survey_forms(page: Page) -> Survey:
    """The forms of the top document. The page's HTML is fetched once more, to see what scripts added."""
    document = page.tab.top
    if page.dialog or not document:
        raise PageError(f"{page.url} is blocked by a dialog, or has gone. Look at it in a browser.")
    try:
        async with asyncio.timeout(_FORM_SCAN_TIMEOUT):
            return TypeAdapter(Survey).validate_python(await document.run_with_listeners("survey"))
    except (TargetClosed, TimeoutError, ValidationError) as error:
        raise PageError(
            f"The forms of {page.url} could not be read: the page moved on, hung or interfered. Try again."
        ) from error


async def require_arrived(page: Page) -> None:
    """Raise `PageError` if a sign-in wall or an error stands in for the page that was asked for."""
    tab, status = page.tab, page.http_status or 200
    summary = await summarize(tab, tab.top)
    walled = summary and summary.is_sign_in(redirected=tab.arrival.redirected)
    if status in (401, 403) or (walled and tab.arrival.redirected):
        raise PageError(
            "The site wants a sign-in. Run `webmcp login URL --profile NAME`, then this with that --profile.",
            Reason.SIGN_IN_REQUIRED,
        )
    if status >= 400:
        raise PageError(f"{page.url} answered with HTTP {status}. Check the URL.")
