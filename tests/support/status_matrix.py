"""Each way of sending, with each answer, on a quiet and a polling page. See docs/contributing.md."""

import asyncio
import re
from contextlib import closing
from itertools import cycle, product
from typing import NamedTuple

from support.notes_site import TITLE, NotesSite
from support.site import Site

import pywebmcp

WAYS = ["plain", "fetch", "xhr", "htmx", "react", "click"]
PAGES = ["quiet", "polling"]
# Each answer of the server, and the status that is true after it.
ANSWERS = {
    "success": "ok",
    "redirect": "ok",
    "slow": "ok",
    "invalid_422": "failed",
    "invalid_200": "failed",
    "expired_303": "failed",
    "expired_401": "failed",
    "error_500": "failed",
    "dropped": "unknown",
    "hang": "unknown",
}

TIMEOUT, HANG_TIMEOUT = 30, 3
GRACE = 4
AT_ONCE = 3


class Cell(NamedTuple):
    way: str
    answer: str
    page: str


CELLS = [Cell(*each) for each in product(WAYS, ANSWERS, PAGES)]


def sample(page):
    """Each answer once, with the ways in turn. The other kind of page pairs them differently."""
    start = 3 * PAGES.index(page) + 1
    ways = cycle(WAYS[start:] + WAYS[:start])
    return [Cell(next(ways), answer, page) for answer in ANSWERS]


class Result(NamedTuple):
    cell: Cell
    native: bool
    status: str
    reason: str
    received: list
    saved: list

    @property
    def succeeded(self):
        """The server saved the note, and said so."""
        return bool(self.saved) and ANSWERS[self.cell.answer] == "ok"

    @property
    def fault(self):
        """What is false about the outcome, or None."""
        answer = self.cell.answer
        # Chromium itself sends a request again if a connection that it reused is dropped.
        if (self.received[:1] if answer == "dropped" else self.received) != [TITLE]:
            return f"the server received {self.received}"
        if self.status != ANSWERS[answer]:
            return f"it should be {ANSWERS[answer]}"
        if answer.startswith("expired") != (self.reason == "sign_in_required"):
            return "the reason is wrong"
        return None

    def __str__(self):
        name = ", ".join([*self.cell, "native" if self.native else "polyfilled"])
        return f"{name}: {self.status} ({self.reason}) with {len(self.saved)} saved; {self.fault or 'true'}"


async def send(page, way, timeout):
    """The status and the reason. A call that outlives its timeout comes back as `waiting`."""
    try:
        if way == "click":
            button = re.search(r'\[(\w+)\] button "Save"', (await page.read()).output)[1]
            outcome = await page.act("click", button, wait=timeout + GRACE)
        else:
            outcome = await page.call("add_note", {"title": TITLE}, wait=timeout + GRACE)
    except pywebmcp.CallError as error:
        outcome = error.outcome
    return outcome.status, outcome.reason


async def run(cells, *, native=True):
    """Run each cell in a browser context and on a server of its own."""
    turns = asyncio.Semaphore(AT_ONCE)

    async def run_cell(browser, timeout, cell):
        async with turns:
            with closing(Site()) as site:
                notes = NotesSite(site, cell.way, cell.answer, polling=cell.page == "polling")
                context = await browser.new_context()
                page = await context.open(notes.url)
                await asyncio.to_thread(notes.await_polling)
                status, reason = await send(page, cell.way, timeout)
                result = Result(cell, native, status, reason, [*notes.received], [*notes.saved])
                await context.close()
                return result

    # An action has no timeout of its own, so the cells that must time out get another browser.
    results = []
    for timeout, hangs in [(TIMEOUT, False), (HANG_TIMEOUT, True)]:
        async with pywebmcp.aio.launch(
            native=native, timeout=timeout, confirm=lambda request: True
        ) as browser:
            chosen = [cell for cell in cells if (cell.answer == "hang") == hangs]
            results += await asyncio.gather(*(run_cell(browser, timeout, cell) for cell in chosen))
    return results
