"""A page that Back takes from the browser's memory."""

from contextlib import closing

import pytest
from support.browsers import eventually
from support.drivers import Chromium, ScriptError
from support.site_pages import HELPERS, Hotel


@pytest.mark.slow
@pytest.mark.parametrize("web", ["starlette"], indirect=True)
def test_its_regions_are_refreshed(web):
    def shown():
        try:
            return browser.evaluate("() => [window.kept, document.querySelector('p')?.textContent]")
        except ScriptError:  # between two documents
            return None

    hotel = Hotel(web)
    with closing(Chromium("--disable-features=", "--enable-features=BackForwardCache")) as browser:
        browser.open(hotel.home)
        browser.evaluate(HELPERS)
        browser.evaluate("() => (window.kept = true)")
        browser.open(hotel.page("/later", lambda: ""))
        hotel.bookings.append("made on the later page")
        browser.evaluate("() => setTimeout(() => history.back())")
        eventually(lambda: shown() == [True, "1 booked"])
