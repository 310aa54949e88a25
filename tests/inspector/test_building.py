"""Using a page through its picture, and building a tool there."""

import json

import pytest
from playwright.sync_api import expect
from support.drivers import Firefox
from support.faces import webmcp
from support.inspector import ends, go, inspecting, pick, press, shows, spot, viewing
from support.site import DEADLINE, Site, document, response

PASSWORD = "Tr0ub4dor&3"
# Each part is 100 pixels high, so that a test knows where it is.
ROWS = "<style>body {margin: 0} form > *, ul {display: block; box-sizing: border-box; height: 100px; width: 600px; margin: 0}</style>"
LOGIN = f"""{ROWS}<form method=post action=/login><input name=user aria-label=User>
<input name=word type=password aria-label=Word><button>Sign in</button></form>"""
NOTES = f"""{ROWS}<form method=post action=/notes><input name=title aria-label=Title>
<select name=size aria-label=Size><option>Small<option disabled>Medium<option>Large<option>Huge</select>
<input name=stray aria-label=Stray><button>Add note</button></form>"""


def row(ui, number):
    return spot(ui, 100, number * 100 - 50)


@pytest.fixture
def site():
    def notes(request):
        if "in=1" not in request.headers.get("Cookie", ""):
            return response(302, Location="/login")
        if request.method == "POST":
            site.notes.append({key: each for key, (each,) in request.data.items()})
        return response(200, document(NOTES + "<p role=status>Saved</p>" * (request.method == "POST")))

    def login(request):
        if request.data == {"user": ["미나 kim"], "word": [PASSWORD]}:
            return response(303, Location="/notes", Set_Cookie="in=1")
        return response(200, document(LOGIN))

    def search(request):
        (word,) = request.data.get("q", [""])
        items = "".join(f"<li>{word} {number}" for number in (1, 2) if word)
        return response(
            200, document(f"{ROWS}<form><input name=q aria-label=Search></form><ul id=found>{items}</ul>")
        )

    site = Site()
    site.notes = []
    for path, handler in {"/notes": notes, "/login": login, "/search": search}.items():
        site.handle(path, handler)
    yield site
    site.close()


def test_a_person_signs_in_records_tries_and_saves_a_tool(viewer, site, tmp_path):
    log, file = tmp_path / "log", tmp_path / "노트.yaml"
    with (
        inspecting(f"{site.url}/notes", "--no-open", "--yes", "--log", log) as link,
        viewing(viewer, link) as ui,
    ):
        ui.locator("#mode-page").press("Space")
        press(ui, "Record a task")
        shows(ui, "#build-hint", "Do the task")
        ui.mouse.click(*row(ui, 1))
        keyboard = ui.context.new_cdp_session(ui)
        for stages in ("ㅁ", "미"), ("ㄴ", "나"):
            for text in stages:
                keyboard.send(
                    "Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1}
                )
            ui.keyboard.insert_text(stages[-1])
        ui.keyboard.type(" kimm")
        for key in "Backspace", "Tab":
            ui.keyboard.press(key)
        ui.evaluate("(text) => navigator.clipboard.writeText(text)", PASSWORD)
        for key in "Control+v", "Enter":
            ui.keyboard.press(key)
        expect(ui.locator("#url")).to_have_value(f"{site.url}/notes")
        expect(ui.locator("#link")).to_have_text("Live")

        ui.mouse.click(*row(ui, 1))
        ui.keyboard.type("Milk")
        ui.mouse.click(*row(ui, 2))
        expect(ui.locator("#options button")).to_have_text(["Small", "Large", "Huge"])
        press(ui, "Large")
        ui.mouse.click(*row(ui, 3))
        ui.keyboard.type("oops")
        ui.mouse.click(*row(ui, 4))
        shows(ui, "#steps", "sent POST /notes")
        press(ui, "Stop recording")
        expect(ui.locator("#steps li")).to_contain_text(["Milk", "Large", "oops", "Add note"])
        ui.locator("#steps").get_by_label("oops").press("Space")
        expect(ui.locator("#parameters .parameter")).to_have_count(2)
        ui.get_by_label("Name for Milk").fill("size")
        press(ui, "Try it")
        shows(ui, "#build-problem", "Two parameters are named size")
        ui.get_by_label("Name for Milk").fill("text")
        ui.get_by_label("Try in place of Milk").fill("우유")
        ui.get_by_label("File").fill(str(file))
        press(ui, "Try it")
        expect(ui.locator("#built .badge")).to_have_text("ok")
        assert not file.exists()
        ui.reload()
        press(ui, "Save")
        shows(ui, "#built", "The tool is saved in")

        pick(ui, "add_note", '{"text": "Tea", "size": "Huge"}')
        press(ui, "Call")
        expect(ui.locator("#outcome .badge")).to_have_text("ok")
        assert "Tr0ub4dor" not in ui.text_content("body") + log.read_text() + file.read_text()
    expected = [("Milk", "Large", "oops"), ("우유", "Large", ""), ("Tea", "Huge", "")]
    assert [tuple(each.values()) for each in site.notes] == expected


@pytest.mark.slow
def test_a_picked_result_is_what_the_saved_tool_gives(viewer, site, tmp_path):
    file = tmp_path / "search.yaml"
    with inspecting(f"{site.url}/search", "--no-open") as link, viewing(viewer, link) as ui:
        ui.locator("#mode-page").press("Space")
        press(ui, "Record a task")
        shows(ui, "#build-hint", "Do the task")
        ui.mouse.click(*row(ui, 1))
        ui.keyboard.type("pear\n")
        shows(ui, "#tabs", "q=pear")
        press(ui, "Stop recording")
        expect(ui.locator("#review")).to_be_visible()
        press(ui, "Close t1")
        expect(ui.locator("#tabs li")).to_have_count(0)
        press(ui, "Pick the result")
        shows(ui, "#build-hint", "Click the result")
        ui.mouse.click(*row(ui, 2))
        shows(ui, "#result", "pear 2")
        ui.get_by_label("Name of the tool").fill("find")
        ui.get_by_label("File").fill(str(file))
        press(ui, "Save")
        shows(ui, "#built", "The tool is saved in")
    done = webmcp("call", "find", "--url", f"{site.url}/search", "--adapter", str(file), "query=fig")
    assert json.loads(done.stdout) == [{"text": "fig 1"}, {"text": "fig 2"}]


@pytest.mark.slow
def test_a_typed_password_is_masked_when_the_page_passes_it_on(viewer, site, tmp_path):
    script = """tool("check", (input) => input); tool("peek", () => document.forms[0].word.value);
    document.forms[0].onsubmit = async (event) => {
      event.preventDefault();
      const tool = (await document.modelContext.getTools()).find((each) => each.name === "check");
      document.modelContext.executeTool(tool, {said: event.target.word.value});
    };"""
    url, log = site.page(LOGIN, script), tmp_path / "log"
    with inspecting(url, "--no-open", "--log", log) as link, viewing(viewer, link) as ui:
        ui.mouse.click(*row(ui, 2))
        ui.keyboard.type(f"{PASSWORD}\n")
        expect(ui.locator("#timeline .badge")).to_have_text(["ok"])
        pick(ui, "peek")
        press(ui, "Call")
        ends(ui, "********")
        assert "Tr0ub4dor" not in ui.text_content("body") + log.read_text()


@pytest.mark.slow
def test_the_picture_scrolls_drags_and_follows_dialogs_and_popups(viewer, site):
    html = f"""{ROWS}<form onsubmit="return false"><button onclick="confirm('Sure?') && hit('yes')">Ask</button>
    <button ondblclick="hit('double')">Twice</button><input type=range value=0 onchange="hit(this.value > 50)">
    <button onclick="window.open('/search')">Open</button></form><div style="height: 5000px"></div>"""
    url = site.page(html, "onscroll = () => scrollY >= 300 && hit('scrolled')")
    with inspecting("about:blank", "--no-open") as link, viewing(viewer, link) as ui:
        go(ui, url)
        ui.mouse.click(*row(ui, 1))
        press(ui, "OK")
        site.await_hit("yes")
        expect(ui.locator(".question")).to_have_count(0)
        ui.mouse.dblclick(*row(ui, 2))
        site.await_hit("double")
        ui.mouse.move(*spot(ui, 8, 250))
        ui.mouse.down()
        ui.mouse.move(*spot(ui, 500, 250))
        ui.mouse.up()
        site.await_hit("true")
        ui.mouse.click(*row(ui, 4))
        expect(ui.locator("#url")).to_have_value(f"{site.url}/search")
        press(ui, "Close t2")
        expect(ui.locator("#url")).to_have_value(url)
        ui.mouse.move(*spot(ui, 900, 300))
        ui.mouse.wheel(0, 300)
        site.await_hit("scrolled")


@pytest.mark.slow
def test_the_main_path_in_firefox(site, tmp_path):
    def until(selector, text=""):
        """The middle of that element, once it shows the text."""
        return firefox.evaluate(
            """async (selector, text, seconds) => {
              for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
                const node = document.querySelector(selector);
                if (node?.checkVisibility() && node.textContent.includes(text) && node.naturalWidth !== 0) {
                  node.scrollIntoView({block: "center"});
                  const {x, y, width, height} = node.getBoundingClientRect(), scale = width / node.naturalWidth;
                  return scale ? [x + 100 * scale, y + 50 * scale] : [x + width / 2, y + height / 2];
                }
                await new Promise((resolve) => setTimeout(resolve, 20));
              }
              throw new Error(`No ${selector} with ${text} in ${document.body.innerText}`);
            }""",
            selector,
            text,
            DEADLINE,
        )

    def perform(kind, actions):
        sources = [{"type": kind, "id": kind, "actions": actions}]
        firefox.send("input.performActions", {"context": firefox.context, "actions": sources})

    def keys(text):
        perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def click(selector):
        x, y = map(round, until(selector))
        clicks = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *clicks])

    def enter(selector, text=""):
        until(selector)
        firefox.evaluate("(selector) => document.querySelector(selector).focus()", selector)
        keys(f"{text}\ue007")

    firefox = Firefox()
    try:
        with inspecting(f"{site.url}/search", "--no-open") as link:
            firefox.open(link)
            until("#why", "no tools")
            click("#use-page")
            enter("#record")
            until("#build-hint", "Do the task")
            click("#picture")
            keys("a 배\ue007")
            until("#tabs", "q=a+%EB%B0%B0")
            enter("#stop")
            enter("[name=file]", str(tmp_path / "search.yaml"))
            enter("#save")
            until("#built", "The tool is saved in")
            click("[role=option]")
            enter("#fields textarea", "fig")
            until("#outcome", "fig 2")
    finally:
        firefox.close()
