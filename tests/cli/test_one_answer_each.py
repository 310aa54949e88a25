"""A double click or a held key gives one answer, in the inspector and in an exported extension's dialog."""

import signal

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browsers import running
from support.chromium import persons_browser
from support.faces import WEBMCP
from support.presses import GAPS_MS, centre, double_click, hold_enter
from support.site import DEADLINE, Site

from pywebmcp import js

CLICKS = pytest.mark.parametrize(("gap", "counted"), [*((gap, False) for gap in GAPS_MS), (900, True)])
# The dialog's shadow tree is opened, so that the test can find the buttons.
ASK_TWICE = f"""() => {{
  const {{ attachShadow }} = Element.prototype;
  Element.prototype.attachShadow = function () {{ return attachShadow.call(this, {{ mode: "open" }}); }};
  const {{ approve }} = {js.source("extension")}("channel");
  window.answers = [];
  for (const to of ["Al", "Bo"])
    approve({{ name: "pay", description: "Pay" }}, {{ to }}).then((objection) => answers.push(!objection));
}}"""


@pytest.fixture(scope="module")
def browser():
    with persons_browser() as endpoint, sync_playwright() as playwright:
        yield playwright.chromium.connect_over_cdp(endpoint)


class TestTheExtensionsDialog:
    @pytest.fixture
    def page(self, browser):
        with browser.new_page() as page:
            page.evaluate(ASK_TWICE)
            yield page

    @CLICKS
    def test_a_double_click(self, page, gap, counted):
        approve = page.get_by_role("button", name="Approve")
        double_click(page, at := centre(approve), gap, counted)
        assert (page.evaluate("answers"), centre(approve)) == ([True], at)

    def test_a_double_click_on_decline(self, page):
        double_click(page, centre(page.get_by_role("button", name="Decline")), 150, counted=True)
        assert page.evaluate("answers") == [False]

    def test_a_held_enter_key(self, page):
        centre(approve := page.get_by_role("button", name="Approve"))
        approve.focus()
        hold_enter(page)
        assert page.evaluate("answers") == [True]


@pytest.fixture(scope="module")
def inspected(browser):
    site = Site()
    site.tools('tool("pay", () => hit("paid").then(() => "paid"), {annotations: {consequentialHint: true}})')
    command = [*WEBMCP, "inspect", site.url, "--no-open"]
    with running(*command, text=True) as process, browser.new_page() as ui:
        ui.goto(process.stdout.readline().strip())
        expect(ui.locator("#name")).to_have_text("pay", timeout=DEADLINE * 1000)
        yield ui, site
        process.send_signal(signal.SIGINT)
        process.wait(DEADLINE)
    site.close()


class TestTheInspector:
    @pytest.fixture
    def asked(self, inspected):
        """Asks so many times, and gives the first Approve button. One call must have run in the end."""
        ui, site = inspected
        before = site.hits("paid")

        def ask(times):
            for count in range(1, times + 1):
                ui.get_by_role("button", name="Call", exact=True).press("Enter")
                expect(ui.locator(".question")).to_have_count(count)
            return ui.get_by_role("button", name="Approve").first

        yield ui, ask
        for count in reversed(range(ui.locator(".question").count())):
            ui.get_by_role("button", name="Decline").first.press("Enter")
            expect(ui.locator(".question")).to_have_count(count)
        expect(ui.locator("#timeline .badge.ok")).to_have_count(before + 1)
        assert site.hits("paid") == before + 1

    @CLICKS
    def test_a_double_click(self, asked, gap, counted):
        ui, ask = asked
        double_click(ui, at := centre(approve := ask(2)), gap, counted)
        expect(ui.locator(".question")).to_have_count(1)
        assert centre(approve) == pytest.approx(at, abs=20)  # a scrollbar may have gone

    def test_a_held_enter_key(self, asked):
        ui, ask = asked
        ask(1).focus()
        hold_enter(ui)
        expect(ui.locator(".question")).to_have_count(0)
