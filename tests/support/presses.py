"""A double click and a held key, as a hand makes them, for a Playwright page. The gaps are real time."""

import time

from playwright.sync_api import expect

GAPS_MS = [60, 150, 300, 450]
HELD_S = 0.08


def centre(locator):
    """Once the button takes a click."""
    expect(locator).to_have_css("pointer-events", "auto")
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def double_click(page, at, gap_ms, counted):
    """The system counts the second click as such only if it is quick enough, and the mouse is still."""
    page.mouse.click(*at)
    time.sleep(gap_ms / 1000)
    page.mouse.down(click_count=1 + counted)
    time.sleep(HELD_S)
    page.mouse.up(click_count=1 + counted)


def hold_enter(page):
    """For longer than any question takes to accept an answer."""
    for _ in range(30):
        page.keyboard.down("Enter")
        time.sleep(0.03)
    page.keyboard.up("Enter")
