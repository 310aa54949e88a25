import pytest
from playwright.sync_api import expect, sync_playwright
from support.browsers import real_browser
from support.site import DEADLINE


@pytest.fixture(scope="module")
def viewer():
    """The person's own browser."""
    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=real_browser())
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    expect.set_options(timeout=None)
