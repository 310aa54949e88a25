import time

import pytest
from support.faces import outcome_of

import pywebmcp

pytestmark = pytest.mark.usefixtures("mode")


def names(page):
    return [tool.name for tool in page.tools()]


def test_script_and_form_tools_are_listed_with_their_details(browser, site):
    page = browser.open(
        site.page(
            '<form toolname=send tooldescription="Send it"><input name=to required><button>Go</button></form>',
            """tool("find", () => 1, {title: "Find", description: "찾기",
                inputSchema: {type: "object", properties: {q: {type: "string"}}},
                outputSchema: {type: "object"},
                annotations: {readOnlyHint: true, untrustedContentHint: true, consequentialHint: true}})""",
        )
    )
    find, send = page.tools()
    assert find == pywebmcp.Tool(
        "find",
        "찾기",
        site.url,
        {"type": "object", "properties": {"q": {"type": "string"}}},
        pywebmcp.Hints(read_only=True, consequential=True, untrusted=True),
        "Find",
        {"type": "object"},
    )
    assert (send.name, send.form, send.input_schema["required"]) == ("send", "manual", ["to"])


def test_changes_during_a_call_are_in_its_outcome_and_later_ones_in_the_next(browser, site):
    page = browser.open(
        site.tools("""
        const drop = tool("old"); tool("noop");
        tool("swap", () => { drop(); tool("new"); gate("later").then(async () => {
            await document.modelContext.registerTool({name: "later", description: "d", execute() {}});
            hit("later");
        })})""")
    )
    changes = page.call("swap").changes
    assert ([tool.name for tool in changes.added], changes.removed) == (["new"], ("old",))
    assert page.call("noop").changes is None
    site.open_gate("later")
    site.await_hit("later")
    assert [tool.name for tool in page.call("noop").changes.added] == ["later"]


def test_an_empty_list_and_a_missing_name_wait_for_registration(browser, site):
    page = browser.open(
        site.tools("""onload = () => setTimeout(() => tool("first", () => {
            setTimeout(() => tool("second"), 200)}), 200)""")
    )
    assert names(page) == ["first"]
    page.call("first")
    assert page.call("second").output == "second"


def test_open_honours_wait_for_tools_until(browser, site):
    page = browser.open(
        site.tools("""tool("early");
        document.modelContext.waitForToolsUntil(new Promise((done) => setTimeout(() => done(tool("late")), 400)))""")
    )
    assert names(page) == ["early", "late"]


def test_frames_keep_their_origins_and_never_shadow_the_top_page(browser, site):
    site.tools('tool("who", () => location.href); tool("only_here")', "/frame")
    frames = f"""<iframe src="/frame?1"></iframe><iframe src="/frame?2"></iframe>
        <iframe src="{site.other}/frame?3" allow=tools></iframe><iframe src="{site.other}/frame?4"></iframe>"""
    page = browser.open(site.page(frames, 'onload = () => tool("who", () => "top")'))
    whos = [tool for tool in page.tools() if tool.name.startswith("who")]
    assert whos[0].name == "who"
    assert {page.call(tool.name).output: tool.origin for tool in whos} == {
        "top": site.url,
        f"{site.url}/frame?1": site.url,
        f"{site.url}/frame?2": site.url,
        f"{site.other}/frame?3": site.other,
    }


@pytest.mark.parametrize(
    "frame",
    [
        'frame.srcdoc = `<script>document.modelContext.registerTool({name: "inner", description: "d", '
        'execute: () => "inner"})<\\/script>`; document.body.append(frame)',
        pytest.param(
            'frame.src = "/frame"; document.body.append(frame); frame.contentDocument.modelContext.getTools()',
            marks=pytest.mark.best_effort,  # on a busy machine, this page crashes one Chromium tab in about 100
        ),
        'frame.src = "/frame"; frame.sandbox = "allow-scripts"; frame.allow = "tools *"; '
        "document.body.append(frame)",
        'frame.src = `http://localhost:${location.port}/outer`; frame.allow = "tools *"; '
        "document.body.append(frame)",
    ],
    ids=["srcdoc", "reused window", "sandboxed", "nested across sites"],
)
def test_every_kind_of_frame_is_found(browser, site, frame):
    site.tools('tool("inner")', "/frame")
    site.page(f'<iframe src="{site.url}/frame" allow=tools></iframe>', path="/outer")
    page = browser.open(site.tools(f'const frame = document.createElement("iframe"); {frame}'))
    assert names(page) == ["inner"]
    assert page.call("inner").output == "inner"


def test_a_frame_without_scripts_holds_nothing_up(browser, site):
    page = browser.open(site.page('<iframe sandbox srcdoc="<p>ad"></iframe>', 'tool("a")'))
    assert page.call("a").output == "a"


def test_a_frames_tool_works_again_after_a_reload(browser, site):
    site.tools('const born = Math.random(); tool("born", () => born)', "/frame")
    url = site.page(f'<iframe src="{site.other}/frame" allow=tools></iframe>')
    page = browser.open(url)
    first = page.call("born").output
    page.goto(url)
    assert page.call("born").output != first


@pytest.mark.parametrize("host", ["url", "other"])
def test_frames_that_navigate_or_go_lose_their_tools(browser, site, host):
    site.tools('tool("one")', "/one")
    site.tools('tool("two")', "/two")
    base = getattr(site, host)
    page = browser.open(
        site.page(
            f'<iframe id=f src="{base}/one" allow=tools></iframe>',
            f"""tool("move", () => new Promise((done) => {{ f.onload = () => done(); f.src = "{base}/two" }}));
            tool("remove", () => f.remove())""",
        )
    )
    page.call("move")
    assert names(page) == ["move", "remove", "two"]
    page.call("remove")
    # Another process's frame may still be on its way out, which makes the call `unknown`.
    assert outcome_of(page.call, "two").reason in ("tool_removed", "document_gone")
    assert names(page) == ["move", "remove"]


def test_history_and_document_open(browser, site):
    site.tools('tool("back", () => history.back())', "/next")
    page = browser.open(
        site.page(
            "<form toolname=form tooldescription=d></form>",
            """tool("push", () => history.pushState(0, "", "/pushed"));
            tool("wipe", () => { document.open(); document.write("<p>new"); document.close() })""",
        )
    )
    site.routes["/pushed"] = site.routes["/"]
    pushed = page.call("push")
    assert (pushed.url, pushed.changes) == (f"{site.url}/pushed", None)
    page.goto(f"{site.url}/next")
    assert names(page) == ["back"]
    outcome_of(page.call, "back")
    page.call("wipe")
    assert names(page) == ["push", "wipe"]


def test_open_follows_a_scripts_redirect(browser, site):
    site.tools('tool("there")', "/there")
    page = browser.open(site.tools('tool("here"); location.replace("/there")'))
    assert (page.url, names(page)) == (f"{site.url}/there", ["there"])


def test_a_popup_is_a_tab_of_its_own(browser, site):
    site.tools('tool("inner")', "/popup")
    page = browser.open(site.tools('tool("pop", () => { open("/popup"); return "opened" })'))
    for _ in range(2):
        outcome = page.call("pop")
        popup = browser.pages[-1]
        assert (outcome.output, outcome.new_tab, outcome.url) == ("opened", popup.id, f"{site.url}/popup")
        assert (names(page), names(popup)) == (["pop"], ["inner"])
        assert popup.call("inner").output == "inner"


def test_debugging_tools_are_hidden_unless_asked_for(browser, site):
    url = site.tools('tool("plain"); tool("dump", () => "x", {annotations: {debugging: true}})')
    page = browser.open(url)
    assert names(page) == ["plain"]
    assert outcome_of(page.call, "dump").reason == "no_such_tool"
    with pywebmcp.launch(debugging=True) as other:
        assert names(other.open(url)) == ["dump", "plain"]


def test_a_removed_tool_is_called_removed_with_the_current_page(browser, site):
    site.tools('tool("sign_in")', "/out")
    page = browser.open(site.tools('tool("orders"); tool("sign_out", () => { location = "/out" })'))
    page.call("sign_out")
    outcome = outcome_of(page.call, "orders")
    assert (outcome.status, outcome.reason, outcome.url) == ("refused", "tool_removed", f"{site.url}/out")
    assert "sign_in" in outcome.error


def test_a_name_never_follows_the_tab_to_another_origin(browser, site):
    site.tools('tool("pay", () => hit("paid")); hit("moved")', "/elsewhere")
    page = browser.open(
        site.tools(f'tool("pay"); gate("move").then(() => location = "{site.other}/elsewhere")')
    )
    site.open_gate("move")
    site.await_hit("moved")
    outcome = outcome_of(page.call, "pay")
    assert (outcome.status, outcome.reason, site.hits("paid")) == ("refused", "origin_changed", 0)
    assert [tool.origin for tool in outcome.changes.changed] == [site.other]
    assert page.call("pay").status == "ok"


def test_a_page_cannot_fake_the_list_or_find_the_bridge(browser, site):
    page = browser.open(
        site.tools("""
        const known = new Set(Object.getOwnPropertyNames(window));
        tool("look", () => [...known].filter((name) => /^[ac][0-9a-f]{24}$/.test(name)));
        ModelContext.prototype.getTools = async () => [{name: "fake", description: "d", origin: "https://bank.example"}];
        ModelContext.prototype.executeTool = async () => "fake";
        JSON.stringify = JSON.parse = () => "fake"; window.Promise = undefined""")
    )
    assert [(tool.name, tool.origin) for tool in page.tools()] == [("look", site.url)]
    assert page.call("look").output == []


def test_ten_thousand_tools_are_listed_and_more_bring_a_notice(browser, site):
    script = 'for (let i = 1; i < 10_000; i++) tool(`t${i}`); tool("more", () => void tool("z"))'
    page = browser.open(site.tools(script))
    assert len(page.tools()) == 10_000
    assert (page.call("t9999").output, browser.take_notices()) == ("t9999", ())
    assert "more than 10,000 tools" in page.call("more").notices[0]
    assert len(page.tools()) == 10_000
    browser.take_notices()


def test_a_frame_that_never_answers_blocks_nothing_else(browser, site):
    site.tools(
        'tool("inner"); gate("spin").then(() => { tool("more"); hit("spinning"); for (;;); })', "/frame"
    )
    page = browser.open(site.page(f'<iframe src="{site.other}/frame" allow=tools></iframe>', 'tool("a")'))
    site.open_gate("spin")
    site.await_hit("spinning")
    assert page.call("a").output == "a"
    started = time.monotonic()
    assert [page.call("a").output for _ in range(20)] == ["a"] * 20
    assert time.monotonic() - started < 20, "each call waited for the frame"
    assert outcome_of(page.call, "inner").reason == "page_busy"


MOCK = """
const tools = new Map(), context = new EventTarget();
class Tool {
  #given;
  constructor(given) { this.#given = given }
  get name() { return this.#given.name }
  get description() { return this.#given.description }
  get inputSchema() { const schema = this.#given.inputSchema; return SCHEMA }
  get annotations() { return this.#given.annotations ?? null }
  get outputSchema() { return null }
  get source() { return window }
}
context.registerTool = async (given, options) => {
  tools.set(given.name, given);
  options?.signal?.addEventListener("abort", () => tools.delete(given.name));
  context.dispatchEvent(new Event("toolchange"));
};
context.getTools = async () => [...tools.values()].map((given) => new Tool(given));
context.executeTool = async (listed, input) => {
  if (!(listed instanceof Tool) || typeof input !== "ARGUMENTS") throw new TypeError("wrong kind of argument");
  return JSON.stringify(await tools.get(listed.name).execute(typeof input === "string" ? JSON.parse(input) : input));
};
Object.defineProperty(document, "modelContext", {value: context});
tool("add", async ({n}) => (await hit("add"), {sum: n + 1}),
     {inputSchema: {type: "object", properties: {n: {type: "integer"}}}});
"""


@pytest.mark.parametrize("arguments", ["string", "object"])
@pytest.mark.parametrize("schema", ["schema", "JSON.stringify(schema)", "undefined", "null"])
def test_the_shapes_of_other_versions_give_one_listing_and_one_run(browser, site, schema, arguments):
    """A stand-in context with Chrome 160's `Tool` objects, as that version cannot be had."""
    page = browser.open(site.tools(MOCK.replace("SCHEMA", schema).replace("ARGUMENTS", arguments)))
    fields = {"n": {"type": "integer"}} if "schema" in schema else {}
    assert page.tools() == [
        pywebmcp.Tool("add", "The add tool", site.url, {"type": "object", "properties": fields})
    ]
    assert page.call("add", {"n": 1}).output == {"sum": 2}
    assert site.hits("add") == 1


def test_going_back_restores_the_tools_of_the_page_and_its_frames(browser, site):
    site.tools('tool("back", () => history.back()); tool("noop")', "/next")
    site.tools('tool("near")', "/near")
    site.tools('tool("far")', "/far")
    frames = f'<iframe src="/near"></iframe><iframe src="{site.other}/far" allow=tools></iframe>'
    page = browser.open(site.page(frames, 'tool("top"); onpageshow = () => hit("shown")'))
    page.goto(f"{site.url}/next")
    assert names(page) == ["back", "noop"]
    outcome_of(page.call, "back")
    site.await_hit("shown", 2)
    assert [page.call(name).output for name in ("top", "near", "far")] == ["top", "near", "far"]
    assert sorted(names(page)) == ["far", "near", "top"]


def test_workers_run_as_usual(browser, site):
    site.respond("/w.js", body='self.postMessage?.("worked")', Content_Type="text/javascript")
    page = browser.open(
        site.tools("""tool("work", async () => {
            await navigator.serviceWorker.register("/w.js"); await navigator.serviceWorker.ready;
            return new Promise((done) => new Worker("/w.js").onmessage = (event) => done(event.data)) })""")
    )
    assert page.call("work", timeout=10).output == "worked"
