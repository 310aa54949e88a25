"""On each framework: through our bridge, native and polyfilled, and through real Playwright MCP."""

import json

import pytest
from support.faces import outcome_of
from support.playwright_mcp import playwright_mcp
from support.site_pages import ROOT, Hotel

ROOMS = [{"name": "한강", "id": 2**64 + 1, "seats": 4}]


@pytest.fixture(scope="module")
def served(module_web):
    return Hotel(module_web)


@pytest.fixture
def hotel(served):
    served.bookings.clear()
    return served


@pytest.fixture(scope="session")
def playwright():
    with playwright_mcp() as client:
        yield client


@pytest.mark.usefixtures("mode")
def test_tools_through_the_bridge(hotel, browser):
    page = browser.open(f"{hotel.app.url}/logout")
    assert {tool.name for tool in page.tools()} == {"search_rooms", "echo", "go", "slow"}
    assert page.call("search_rooms", {"capacity": 4}).output == ROOMS
    assert page.call("echo", {"text": 'a "plain" string'}).output == 'a "plain" string'

    page.goto(hotel.app.login_url("mina"))
    assert page.call("book", {"room": "a"}).output == {"booking": 1}
    taken = outcome_of(page.call, "book", {"room": "taken"})
    assert taken.status == "failed" and "That room is taken." in taken.error

    hotel.page("/form", lambda: hotel.form(autosubmit=True))
    moved = page.call("go", {"to": f"{ROOT}/form"})
    assert (moved.output, moved.url) == ({"went": f"{ROOT}/form"}, f"{hotel.app.url}/form")
    assert [tool.name for tool in page.tools() if tool.form] == ["book"]
    for number in 2, 3:
        assert page.call("book", {"room": "b", "tip": "12345.67"}).output == {"booking": number}
    assert hotel.bookings[1:] == [("mina", "page_agent", "b", "12345.67")] * 2


@pytest.mark.usefixtures("mode")
@pytest.mark.parametrize("web", ["starlette"], indirect=True)
def test_a_form_without_our_script_answers_on_the_next_page(web, browser):
    hotel = Hotel(web)
    hotel.app.page("/", lambda request: hotel.form(autosubmit=True))
    page = browser.open(hotel.app.login_url("mina"))

    done = json.dumps(page.call("book", {"room": "a"}).output)
    assert '"result": {"booking": 1}' in done and "CompletedActionStatus" in done
    page.goto(hotel.home)
    taken = outcome_of(page.call, "book", {"room": "taken"})
    assert taken.status == "failed" and "That room is taken." in json.dumps(taken.as_json())


def test_tools_through_playwright_mcp(hotel, playwright):
    playwright.open(hotel.app.login_url("mina"), "book")

    assert '"seats":4' in "".join(playwright("webmcp_search_rooms", capacity=4).split())
    assert "booking" in playwright("webmcp_book", room="a")
    assert "That room is taken." in playwright.raw("webmcp_book", room="taken").content[0].text
    assert hotel.bookings == [("mina", "page_agent", "a", "0")]

    script = """async () => {
      const tool = (await document.modelContext.getTools()).find((tool) => tool.name === "%s");
      return document.modelContext.executeTool(tool, %s);
    }"""
    assert json.loads(playwright.evaluate(script % ("search_rooms", "{capacity: 4}"))) == ROOMS
    assert "capacity: Input should be" in playwright.evaluate(script % ("search_rooms", "{capacity: 0}"))
    assert "went" in playwright("webmcp_go", to=f"{ROOT}/?again")
