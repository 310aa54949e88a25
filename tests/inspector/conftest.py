import pytest
from playwright.sync_api import sync_playwright
from support.browsers import real_browser


@pytest.fixture(scope="module")
def viewer():
    """The person's own browser."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=real_browser())
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"])
