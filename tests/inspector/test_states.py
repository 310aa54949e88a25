"""The inspector tells the truth about the page, whatever becomes of it. The model is a scripted fake."""

import json
import os
import signal
import threading

import pytest
from playwright.sync_api import expect
from support.browsers import wrapper
from support.inspector import button, copy, ends, go, inspecting, pick, press, shell, shows, viewing
from support.model import ScriptedModel, call
from support.presses import GAPS_MS, centre, double_click
from support.site import DEADLINE, Site

from pywebmcp.evals.matching import result_difference
from pywebmcp.inspector.snippets import expectation

SCHEMA = {
    "type": "object",
    "required": ["note", "tags"],
    "properties": {
        "note": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "number"}},
        "guest": {"type": "object", "properties": {"age": {"type": "number"}}},
    },
}
TOOLS = f"""
const reads = {{annotations: {{readOnlyHint: true}}}};
tool("where", () => ({{search: location.search}}), reads);
tool("echo", (input) => JSON.stringify(input), {{...reads, inputSchema: {json.dumps(SCHEMA)}}});
tool("book", () => hit("booked").then(() => "Booking 7"), {{annotations: {{consequentialHint: true}}}});
tool("add", () => hit("added").then(() => "added"));
tool("next", () => history.pushState(null, "", "?id=2"), reads);
tool("popup", () => void open("/popup"));
tool("freeze", () => {{ navigator.sendBeacon("/hit/frozen"); for (;;); }});
tool("greet", () => confirm("Sure?"));"""
SIGN_IN = """const remove = tool("sign_in", () => {
  setTimeout(() => (remove(), tool("my_orders")));
  return "Welcome";
});"""
DOUBLE = pytest.mark.parametrize(
    ("gap", "latency"),
    [
        pytest.param(gap, latency, marks=() if (gap, latency) == (300, 0) else pytest.mark.slow)
        for gap in GAPS_MS
        for latency in (0, 200)
    ],
)


@pytest.fixture(scope="module")
def site():
    site = Site()
    site.tools(TOOLS)
    site.tools(SIGN_IN, "/sign")
    site.tools('tool("in_popup")', "/popup")
    site.page("<p>Nothing here", path="/plain")
    yield site
    site.close()


@pytest.fixture(scope="module")
def opened(viewer, site):
    with inspecting(site.url, "--no-open") as link, viewing(viewer, link) as ui:
        yield ui


@pytest.fixture
def ui(opened, site):
    go(opened, f"{site.url}/?id=1")
    yield opened
    opened.evaluate("window.latency = 0")


def tabs(ui):
    return ui.locator("#tabs li")


@pytest.mark.slow
def test_a_killed_browser_is_said_to_be_gone_and_restarts(viewer, site, tmp_path):
    browser = wrapper(tmp_path / "browser", before=f"echo $$ > {tmp_path}/pid")
    with inspecting(site.url, "--no-open", "--browser", browser) as link, viewing(viewer, link) as ui:
        pick(ui, "where")
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        expect(ui.locator("#link")).to_have_text("Browser stopped")
        expect(ui.locator("#findings")).to_have_text("No page is open.")
        expect(ui.locator("#thumbnail")).to_be_hidden()
        double_click(ui, centre(button(ui, "Restart the browser")), 150, False)
        expect(ui.locator("#link")).to_have_text("Live")
        pick(ui, "where")
        press(ui, "Call")
        ends(ui, "search")
        expect(tabs(ui)).to_have_count(1)


@pytest.mark.slow
def test_a_stopped_site_is_a_refused_connection(ui):
    (stopped := Site()).close()
    go(ui, f"{stopped.url}/")
    for place in "#trouble", "#findings", "#no-tool":
        shows(ui, place, "The connection was refused")
    assert "HTTPS" not in ui.inner_text("body")


@pytest.mark.slow
def test_go_leaves_a_page_that_a_tool_froze(ui, site):
    pick(ui, "freeze")
    press(ui, "Call")
    site.await_hit("frozen")
    shows(ui, "#thumbnail-problem", "does not respond")
    ui.fill("#url", f"{site.url}/popup")
    ui.keyboard.press("Enter")
    expect(ui.locator("#link")).to_have_text("Opening…")
    expect(ui.locator("#name")).to_have_text("in_popup")
    expect(ui.locator("#thumbnail-problem")).to_be_hidden()
    expect(ui.locator("#trouble")).to_be_hidden()


def test_each_of_two_calls_keeps_its_outcome(ui, site):
    pick(ui, "book")
    for count in 1, 2:
        press(ui, "Call")
        expect(ui.locator(".question")).to_have_count(count)
    button(ui, "Decline").last.press("Enter")
    ends(ui, "You declined it. Nothing was sent.")
    press(ui, "Approve")
    expect(ui.locator("#outcome .badge")).to_have_text(["ok", "refused"])
    ends(ui, "Booking 7")
    assert site.hits("booked") == 1


@DOUBLE
def test_a_double_click_makes_one_call_opens_one_tab_and_closes_one(ui, site, gap, latency):
    def twice(target):
        """The clicks carry their times, so that a busy machine cannot stretch the gap."""
        (x, y), now = centre(target), ui.evaluate("Date.now()") / 1000
        for at in now, now + gap / 1000:
            ui.wait_for_function("(at) => Date.now() >= at", arg=at * 1000)
            for kind in "mousePressed", "mouseReleased":
                event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1, "timestamp": at}
                mouse.send("Input.dispatchMouseEvent", event)

    mouse, before = ui.context.new_cdp_session(ui), site.hits("added")
    pick(ui, "add")
    ui.evaluate("(latency) => window.latency = latency", latency)
    twice(button(ui, "Call"))
    expect(ui.locator("#outcome .badge")).to_have_text(["ok"])
    twice(button(ui, "New tab"))
    expect(tabs(ui)).to_have_count(2)
    expect(ui.locator("#link")).to_have_text("Live")
    press(ui, "New tab")
    expect(tabs(ui)).to_have_count(3)
    expect(ui.locator("#link")).to_have_text("Live")
    twice(tabs(ui).nth(1).get_by_label("Close"))
    tabs(ui).first.get_by_role("button").first.press("Enter")
    shows(ui, "#tools", "add")
    expect(tabs(ui)).to_have_count(2)
    tabs(ui).last.get_by_label("Close").press("Enter")
    expect(tabs(ui)).to_have_count(1)
    assert site.hits("added") == before + 1


def test_a_copy_is_for_the_page_as_it_is_now(ui, site):
    link = site.respond("/enter", 302, Location="/?id=1")
    ui.fill("#url", link)
    ui.keyboard.press("Enter")
    expect(ui.locator("#url")).to_have_value(f"{site.url}/?id=1")
    pick(ui, "where")
    assert link in copy(ui, "CLI", "webmcp call where")
    press(ui, "Call")
    ends(ui, "?id=1")
    pick(ui, "next")
    press(ui, "Call")
    shows(ui, "#tabs", "?id=2")
    pick(ui, "where")
    assert "?id=2" in copy(ui, "CLI", f"If {link} is what signs you in")
    assert "id=1" not in copy(ui, "Eval case", "The case expects no result yet")


@pytest.mark.slow
def test_a_copied_case_checks_the_result_with_its_command(ui, tmp_path):
    pick(ui, "where")
    press(ui, "Call")
    ends(ui, "?id=1")
    case = copy(ui, "Eval case", "webmcp eval case.json")
    assert json.loads(case)[0]["expectedCall"][0]["result"] == {"search": "?id=1"}
    command = ui.locator("#snippet pre").last.inner_text()
    for text, code in (case, 0), (case.replace("id=1", "id=9"), 1):
        (tmp_path / "case.json").write_text(text)
        assert shell(command, cwd=tmp_path).returncode == code


@pytest.mark.parametrize("output", [None, "", "x" * 20_000, [{"$ref": 1}], {"a": {"$gt": 1, "b": 2}}])
def test_any_output_meets_its_own_expectation(output):
    assert result_difference(expectation(output), output) is None
    assert len(json.dumps(expectation(output))) < 100


def test_after_a_sign_in_the_new_tools_show_and_a_copy_says_what_it_needs(ui, site):
    go(ui, f"{site.url}/sign")
    pick(ui, "sign_in")
    press(ui, "Call")
    expect(ui.locator("#name")).to_have_text("my_orders")
    ends(ui, "Welcome")
    copy(ui, "CLI", "It starts a new browser, without")
    shows(ui, "#snippet", "--profile NAME")


def test_input_stays_as_it_was_typed(ui):
    pick(ui, "echo", "{}")
    pick(ui, "echo")
    ui.locator("[value=json]").press("Space")
    expect(ui.locator("#json")).to_have_value("{}")

    pick(ui, "echo")
    note, age = ui.get_by_label("note", exact=True), ui.get_by_label("age", exact=True)
    ui.evaluate("navigator.clipboard.writeText('one\\n둘')")
    note.press("Control+v")
    press(ui, "Add item to tags")
    ui.keyboard.type("1.")
    ui.get_by_label("Send guest").press("Space")
    age.fill("abc")
    pick(ui, "where")
    pick(ui, "echo")
    expect(age).to_have_value("abc")
    ui.reload()
    expect(note).to_have_value("one\n둘")
    expect(ui.get_by_label("tags item")).to_have_value("1.")
    ui.get_by_label("tags item").fill("1.5")
    age.press("Enter")
    expect(ui.locator(".field .field .problem")).to_have_text("age is not a number. Write it like 4 or 0.5.")
    expect(ui.locator(".field .problem")).to_be_in_viewport()
    age.fill("3")
    expect(ui.locator(".field .problem")).to_have_count(0)
    note.press("Enter")
    ends(ui, "completed")
    assert json.loads(ui.inner_text("#outcome pre")) == {
        "note": "one\n둘",
        "tags": [1.5],
        "guest": {"age": 3},
    }


@pytest.mark.slow
def test_with_a_popup_open_go_shows_the_page_and_why_it_has_no_tools(ui, site):
    pick(ui, "popup")
    press(ui, "Call")
    expect(ui.locator("#name")).to_have_text("in_popup")
    tabs(ui).first.get_by_role("button").first.press("Enter")
    expect(ui.locator("#url")).to_have_value(f"{site.url}/?id=1")
    go(ui, f"{site.url}/plain")
    shows(ui, "#no-tool", "the page registers no tools")
    expect(ui.locator("#url")).to_have_value(f"{site.url}/plain")
    for left in 1, 0:
        tabs(ui).last.get_by_label("Close").press("Enter")
        expect(tabs(ui)).to_have_count(left)
    shows(ui, "#no-tool", "No page is open")
    expect(ui.locator("#lost")).to_be_hidden()


def test_a_blocked_call_is_explained_to_a_person(ui):
    pick(ui, "greet")
    press(ui, "Call")
    shows(ui, ".question", "Sure?")
    press(ui, "Call")
    ends(ui, "Answer the dialog above")
    assert "call_id" not in ui.text_content("body")
    press(ui, "Dismiss")
    expect(ui.locator("#outcome [aria-busy]")).to_have_count(0)


@pytest.mark.slow
def test_a_slow_answer_of_the_model_does_not_replace_a_newer_one(viewer, site):
    asked, released = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        released.wait(DEADLINE)
        return call("book")

    with (
        ScriptedModel() as model,
        inspecting(site.url, "--no-open", *model.options) as link,
        viewing(viewer, link) as ui,
    ):
        with ui.expect_websocket() as opening:
            ui.reload()
        pick(ui, "where")
        model.script(slow, call("add"))
        ui.fill("#request", "Book it")
        press(ui, "Ask the model")
        assert asked.wait(DEADLINE)
        ui.fill("#request", "Add it")
        press(ui, "Ask the model")
        expect(ui.locator("#choices button")).to_have_text(["add"])
        with opening.value.expect_event(
            "framereceived", lambda text: "chose this" in text and "book" in text
        ):
            released.set()
        pick(ui, "echo")
        expect(ui.locator("#choices button")).to_have_text(["add"])
