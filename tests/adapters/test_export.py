"""`webmcp adapter export`, and its extension in real Chromium, where Playwright MCP is the only agent."""

import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from support.chromium import persons_browser
from support.person import person_at
from support.playwright_mcp import PlaywrightMcp, command
from support.real_sites import django_admin
from support.site import Site, document, response

from pywebmcp.adapters.loader import load_adapter, set_trust
from pywebmcp.cli.commands.adapter import command as adapter

SHOP = """
version: 1
tools:
  order:
    description: Order some.
    consequential: false
    parameters:
      item: {pattern: "^[a-z]+$"}
      count: {type: integer, minimum: 1, maximum: 5}
      tags: {type: array, items: {enum: [gift]}, uniqueItems: true, required: false}
    steps:
      - http: {method: POST, url: /hit/order, form: {item: $item, count: $count}}
  pay:
    description: Pay the bill.
    parameters: {to: Whom, tip: {type: integer, default: 2}}
    steps:
      - http: {method: POST, url: /hit/pay, form: {to: $to}}
  note:
    description: Take a note.
    parameters: {text: Any}
    steps: [http: /hit/note]
  press:
    description: Press a control.
    consequential: false
    loads: false
    parameters: {id: Its id}
    steps:
      - click: "[id='$id']"
      - extract: output
"""
PAGE = """<button id=stay onclick="document.querySelector('output').textContent = 'pressed'">Stay</button>
<output>idle</output>"""
DESK = """
version: 1
tools:
  report:
    description: Report a fault, as a saved task does.
    parameters: {title: Any}
    steps: &report
      - navigate: /desk/new
      - fill: {label: Title, value: $title}
      - {click: {role: button, label: Create}, sends: POST /desk/*/issues}
      - wait: {text: $title}
  report_unasked: {description: Report., consequential: false, parameters: {title: Any}, steps: *report}
  send:
    description: Report by a script of the page, which shows success whatever the answer is.
    consequential: false
    parameters: {title: Any}
    steps:
      - navigate: /desk/new
      - fill: {label: Title, value: $title}
      - {press: ctrl+enter, sends: POST /desk/*/issues}
      - {wait: {text: Sent}, timeout: 2}
  handle:
    description: Use the pointer and the keys.
    consequential: false
    steps:
      - navigate: /desk/board
      - hover: "#menu b"
      - click: {css: "#card", value: Shift}
      - drag: {css: "#card", to: "#done"}
      - drag: {css: "#knob", to: "#done"}
      - fill: {css: input, value: ab}
      - press: Control+a
      - press: Control+c
      - press: End
      - press: Control+v
      - press: Backspace
      - press: Tab
      - extract: output
"""
NEW_ISSUE = """<form method=post action=/desk/7/issues><label>Title <input name=title></label><button>Create</button></form>
<script>onkeydown = (event) => {
  if (!event.ctrlKey || event.code !== "Enter") return;
  const [form] = document.forms;
  if (form.title.value !== "dropped") fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))});
  document.body.append("Sent");
}</script>"""
BOARD = """<p id=menu onmouseenter="log('enter')" onmouseleave="log('leave')"><b>Menu</b></p>
<p id=card draggable=true onclick="log(`shift=${event.shiftKey}`)" ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
<p id=knob onpointerdown="this.setPointerCapture(event.pointerId); held = true">Knob</p>
<p id=done ondragover="return false" ondrop="log(event.dataTransfer.getData('text'))" onmouseup="held && log('knob')">Done</p>
<input><button onfocus="log(document.querySelector('input').value)">Next</button><output></output>
<script>const log = (text) => document.querySelector("output").append(`${text} `)</script>"""
CALL = """async () => {
  const tool = (await document.modelContext.getTools()).find((tool) => tool.name === %s);
  return document.modelContext.executeTool(tool, %s);
}"""
NAMES = "async () => (await document.modelContext?.getTools())?.map((tool) => tool.name) ?? null"


def export(*arguments):
    """What the command said, and whether it succeeded."""
    result = CliRunner().invoke(adapter, ["export", *map(str, arguments)])
    return result.exit_code == 0, f"{result.output}{result.exception or ''}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("export")


def create_issue(request):
    [title] = request.data["title"]
    return {
        "broken": response(500, document(title)),
        "taken": response(200, document(f"<p class='error message'>{title} exists</p>{NEW_ISSUE}")),
        "denied": response(200, '{"ok": false}', Content_Type="application/json"),
        "expired": response(303, Location="/login?expired"),
    }.get(title, response(303, Location="/desk/made"))


@pytest.fixture(scope="module")
def shop():
    with closing(Site()) as site:
        site.page(
            NEW_ISSUE, path="/desk/new", X_Frame_Options="DENY", Cross_Origin_Opener_Policy="same-origin"
        )
        site.handle("/desk/7/issues", create_issue)
        site.page("<h1>종이 jam</h1>", path="/desk/made")
        site.page("<h1>Sign in</h1>It has expired. <input type=password>", path="/login")
        site.page(BOARD, path="/desk/board")
        site.page(path="/desk/")
        site.page(PAGE, path="/shop/")
        site.page(path="/elsewhere")
        site.respond(
            "/shop/strict",
            body="<meta charset=utf-8><p>Strict",
            Content_Security_Policy="script-src 'none'; require-trusted-types-for 'script'",
        )
        yield site


@pytest.fixture(scope="module")
def admin(folder):
    with django_admin(folder / "library.db") as url:
        yield url


@pytest.fixture(scope="module")
def extension(folder, shop, admin):
    (folder / "shop.yaml").write_text(
        SHOP + "  where: {description: Say where., consequential: false, script: where.js}\n"
    )
    (folder / "where.js").write_text("return `at ${location.pathname}`;")
    set_trust(load_adapter(folder / "shop.yaml"), trusted=True)
    (folder / "desk.yaml").write_text(DESK)
    own = [f"{folder}/{name}.yaml={shop.url}/{name}/" for name in ("shop", "desk")]
    done, said = export(*own, f"django-admin={admin}", "-o", folder / "out")
    assert done, said
    assert "edit_admin_object" in said.partition("approval")[2]
    return folder / "out"


@contextmanager
def attached(extension, native):
    with (
        persons_browser(f"--load-extension={extension}", native=native) as endpoint,
        start_blocking_portal() as portal,
    ):
        program, cli, _, _, *options = command(extension.parent)
        server = StdioServerParameters(
            command=program,
            args=[cli, *options[:2], "--cdp-endpoint", endpoint],
            cwd=extension.parent,
            env=dict(os.environ),
        )
        with portal.wrap_async_context_manager(
            Client(server, mode="legacy", read_timeout_seconds=40)
        ) as client:
            agent = PlaywrightMcp(portal, client)
            agent.endpoint = endpoint
            yield agent


@pytest.fixture(scope="module")
def agent(extension):
    with attached(extension, native=True) as agent:
        yield agent


def call(agent, tool, input):
    """As a script of the page would, with nothing in between."""
    return agent.evaluate(CALL % (json.dumps(tool), json.dumps(input)))


@contextmanager
def asking(agent, url, work):
    """Yields the person once the agent's work has put a question to them, and the work's future."""
    with ThreadPoolExecutor() as pool, person_at(agent.endpoint, url) as person:
        result = pool.submit(work)
        person.find("Approve")
        yield person, result


def test_playwright_mcp_searches_and_edits_the_django_admin(agent, admin, folder):
    agent.open(admin + "../../enter/mina", "edit_admin_object")
    book = {"app": "library", "model": "book"}
    assert "Tehanu" in agent("webmcp_search_admin_objects", query="teh", **book)
    edit = partial(agent, "webmcp_edit_admin_object", id="3", changes={"pages": 252}, **book)
    with asking(agent, admin, edit) as (person, result):
        person.click("Approve")
    assert "changed successfully" in result.result()
    with closing(sqlite3.connect(folder / "library.db")) as database:
        assert database.execute("select title from library_book where pages = 252").fetchall() == [
            ("Tehanu",)
        ]
    hints = agent.evaluate(
        "async () => Object.fromEntries((await document.modelContext.getTools()).map((t) => [t.name, t.annotations]))"
    )
    assert hints["edit_admin_object"]["consequentialHint"] and not hints["edit_admin_object"]["readOnlyHint"]
    assert hints["read_admin_object"]["readOnlyHint"] and hints["read_admin_object"]["untrustedContentHint"]


def test_a_consequential_tool_runs_only_once_the_person_approves(agent, shop):
    agent.open(url := shop.url + "/shop/strict", "pay")
    pay = partial(agent.raw, "webmcp_pay", to="<b>Bo\u202e")
    with asking(agent, url, pay) as (person, declined):
        person.find(f"Run pay on {shop.url} with this input?")
        person.find('{\n  "tip": 2,\n  "to": "<b>Bo\\u{202e}"\n}')
        person.click("Decline")
    assert "did not approve" in str(declined.result())
    with asking(agent, url, pay) as (person, void):
        person.send("Runtime.evaluate", expression="history.pushState(0, '', '?other')")
        person.click("Approve")
    assert "approval is void" in str(void.result())
    assert shop.hits("pay") == 0
    with asking(agent, url, pay) as (person, _):
        person.click("Approve")
    assert shop.requests["/hit/pay"] == [{"to": ["<b>Bo\u202e"]}]


def test_two_calls_are_asked_about_in_turn_so_a_double_click_approves_one(agent, shop):
    agent.open(url := shop.url + "/shop/strict", "pay")
    before, start = shop.hits("pay"), CALL % ('"pay"', "{to}")
    with person_at(agent.endpoint, url) as person:
        run = partial(person.send, "Runtime.evaluate", awaitPromise=True)
        run(expression=f"void (answers = ['Al', 'Bo'].map((to) => ({start})()))")
        person.find("Approve")
        assert run(expression="document.querySelectorAll('html > div').length")["result"]["value"] == 1
        person.click("Approve")
        person.find('{\n  "tip": 2,\n  "to": "Bo"\n}')
        person.click("Decline")
        run(expression="Promise.all(answers)")
    assert shop.requests["/hit/pay"][before:] == [{"to": ["Al"]}]


def test_a_question_that_nobody_answers_ends_after_50_seconds(agent, shop):
    """On the tab's virtual clock, which stays stopped, so it gets a tab of its own."""
    before, url = shop.hits("pay"), shop.page(path="/shop/alone")
    agent("browser_tabs", action="new")
    agent.open(url, "pay")
    with person_at(agent.endpoint, url) as person:
        start = CALL % ('"pay"', '{to: "Bo"}')
        person.send("Runtime.evaluate", expression=f"answer = ({start})()")
        person.find("Decline")
        for milliseconds, open in ((40_000, True), (10_000, False)):
            person.let_pass(milliseconds)
            asks = person.send("Runtime.evaluate", expression="!!document.querySelector('html > div')")
            assert asks["result"]["value"] == open
        person.let_pass(1_000)
        answer = person.send("Runtime.evaluate", expression="answer", awaitPromise=True)
    agent("browser_tabs", action="close")
    assert "nobody answered" in answer["result"]["value"] and shop.hits("pay") == before


def test_the_limit_on_input(agent, shop):
    agent.open(shop.url + "/shop/", "note")
    for length, hits in ((1_000_001, 0), (1_000_000, 1)):
        said = agent.evaluate(CALL % ('"note"', f"{{text: 'a'.repeat({length - len('{_text_:__}')})}}"))
        assert (shop.hits("note"), "past the limit" in said) == (hits, not hits)


def test_bad_input_runs_nothing(agent, shop):
    agent.open(shop.url + "/shop/", "order")
    good, before = {"item": "tea", "count": 2}, shop.hits("order")
    bad = [
        {"count": 6},
        {"count": 1.5},
        {"count": "2"},
        {"item": "../x"},
        {"item": None},
        {"tags": ["gift", "gift"]},
        {"tags": ["x"]},
        {"constructor": 1},
    ]
    for input in [{"count": 2}, *(good | each for each in bad)]:
        assert "Invalid input" in call(agent, "order", input), input
    assert shop.hits("order") == before
    agent("webmcp_order", tags=["gift"], **good)
    assert shop.requests["/hit/order"][before:] == [{"item": ["tea"], "count": ["2"]}]


def test_steps_and_trusted_scripts_run_in_the_page(agent, shop):
    agent.open(shop.url + "/shop/", "press")
    assert "pressed" in agent("webmcp_press", id="stay")
    assert "at /shop/" in agent("webmcp_where")


def test_a_tool_that_loads_pages_runs_in_a_helper_tab_once_approved(agent, shop):
    agent.open(url := shop.url + "/desk/", "report")
    with asking(agent, url, partial(agent, "webmcp_report", title="종이 jam")) as (person, result):
        assert not shop.requests["/desk/new"]
        person.click("Approve")
        assert "/desk/made" in result.result()
        tabs = [each["url"] for each in person.send("Target.getTargets")["targetInfos"]]
    assert [each for each in tabs if each.startswith(url)] == [url]
    assert shop.requests["/desk/7/issues"] == [{"title": ["종이 jam"]}]


@pytest.mark.parametrize(
    ("tool", "title", "said"),
    [
        ("report_unasked", "broken", "HTTP 500"),
        ("report_unasked", "taken", "taken exists"),
        ("report_unasked", "expired", "sign_in_required"),
        ("send", "broken", "HTTP 500"),
        ("send", "denied", "with an error"),
        ("send", "expired", "sign_in_required"),
        ("send", "dropped", "should cause POST /desk/*/issues"),
    ],
)
def test_a_write_that_the_site_did_not_accept_fails_though_the_wait_holds(agent, shop, tool, title, said):
    agent.open(shop.url + "/desk/", tool)
    result = call(agent, tool, {"title": title})
    assert said in result and json.loads(result)["_meta"]["pywebmcp/status"] == "failed"


def test_hover_drag_and_chords(agent, shop):
    agent.open(shop.url + "/desk/", "handle")
    assert call(agent, "handle", {}) == "enter leave shift=true card knob aba"


def test_with_the_flag_off_the_polyfill_goes_only_to_matching_origins(extension, shop):
    with attached(extension, native=False) as agent, closing(Site()) as neighbour:
        agent.open(shop.url + "/shop/strict")
        assert "native code" not in agent.evaluate("() => String(document.modelContext.getTools)")
        before = shop.hits("order")
        call(agent, "order", {"item": "tea", "count": 1})
        assert shop.hits("order") == before + 1
        agent.open(shop.url + "/elsewhere")
        assert agent.evaluate(NAMES) == []
        agent.evaluate("() => history.pushState(null, '', '/shop/cart')")
        assert agent.evaluate(NAMES) == ["note", "order", "pay", "press", "where"]
        for url in (neighbour.page(path="/shop/"), shop.other + "/shop/"):
            agent.open(url)
            assert agent.evaluate(NAMES) is None


def test_the_manifest_asks_for_nothing_but_its_hosts(tmp_path):
    assert export("datasette=https://data.example:8443/x/", "-o", tmp_path)[0]
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    keys = {"manifest_version", "name", "version", "description", "content_scripts", "background"}
    assert set(manifest) == keys
    assert [each["matches"] for each in manifest["content_scripts"]] == [["https://data.example/*"]] * 2


def test_a_tool_that_uploads_is_refused_by_name_until_skipped(tmp_path):
    attach = "  attach: {description: Attach., parameters: {file: Path}, steps: [upload: {css: input, value: $file}]}"
    (tmp_path / "shop.yaml").write_text(SHOP + attach)
    arguments = f"{tmp_path}/shop.yaml=https://shop.example/", "-o", tmp_path / "out"
    done, said = export(*arguments)
    assert not done and "attach uses a file, a frame or a popup at step 1" in said
    assert not (tmp_path / "out").exists()
    assert "No tool is called atach" in export(*arguments, "--skip", "atach")[1]
    assert export(*arguments, "--skip", "attach")[0]
    assert '\\"attach\\"' not in (tmp_path / "out/tools.js").read_text()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("    loads: false\n", "", "press may load a page at step 1 (click)"),
        ("{enum: [gift]}", "{anyOf: [{const: gift}]}", "order has anyOf"),
        ("tools:\n", "tools:\n  run: {description: Run., script: run.js}\n", "not trusted"),
    ],
)
def test_refusals(tmp_path, old, new, said):
    (tmp_path / "shop.yaml").write_text(SHOP.replace(old, new))
    (tmp_path / "run.js").write_text("return 1;")
    done, output = export(f"{tmp_path}/shop.yaml=https://shop.example/", "-o", tmp_path / "out")
    assert not done and said in output
    assert not (tmp_path / "out").exists()


def test_only_an_export_of_ours_is_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    assert "not an export of ours" in export("datasette=https://a.example/", "-o", tmp_path)[1]
    assert "cannot be written" in export("datasette=https://a.example/", "-o", tmp_path / "manifest.json")[1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert export("datasette=https://a.example/", "-o", tmp_path / "out")[0]
    assert export("datasette=https://b.example/", "-o", tmp_path / "out")[0]
    assert "a.example" not in (tmp_path / "out/manifest.json").read_text()
