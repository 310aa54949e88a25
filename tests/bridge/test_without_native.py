"""The bridge in a browser whose WebMCP is off. `tests/bridge` runs in that state too."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from support.chromium import persons_browser
from support.faces import outcome_of

import pywebmcp
from pywebmcp import js

MODULES = Path(__file__).parents[2] / "node_modules"
POLYFILLS = {
    "ours": lambda: js.source("polyfill"),
    "@mcp-b/webmcp-polyfill": lambda: (MODULES / "@mcp-b/webmcp-polyfill/dist/index.iife.js").read_text(),
    "@mcp-b/global": lambda: (MODULES / "@mcp-b/global/dist/index.iife.js").read_text(),
}
FORM = "<form id=f toolname=send tooldescription=d toolautosubmit><input name=a required><button>Go</button></form>"
TOOLS = """
tool("add", async ({n}) => (await hit("add"), {sum: n + 1}), {inputSchema: {type: "object", properties: {n: {type: "integer"}}}});
tool("pay", () => hit("pay"), {annotations: {consequentialHint: true}});
tool("fail", () => { throw new Error("room taken") });
f.onsubmit = (event) => { event.preventDefault(); event.respondWith(hit("send").then(() => f.elements.a.value)) };
onload = () => hit("loaded")"""


def page_with(site, polyfill):
    site.respond("/polyfill.js", body=polyfill, Content_Type="text/javascript; charset=utf-8")
    return site.page(f'<script src="/polyfill.js"></script>{FORM}', TOOLS)


def check_calls(page, site):
    assert [tool.name for tool in page.tools()] == ["add", "fail", "pay", "send"]
    assert page.call("add", {"n": 1}).output == {"sum": 2}
    assert outcome_of(page.call, "add", {"n": "x"}).status == "refused"
    assert outcome_of(page.call, "pay", confirm=lambda request: None).reason == "approval_needed"
    failed = outcome_of(page.call, "fail")
    assert (failed.status, "room taken" in failed.cause) == ("failed", True)
    assert page.call("send", {"a": "한라실"}).output == "한라실"
    assert outcome_of(page.call, "send").status == "refused"
    assert [site.hits(name) for name in ("add", "pay", "send", "loaded")] == [1, 0, 1, 1]


@contextmanager
def loaded_tab(site, url, **options):
    with (
        persons_browser(url, **options) as endpoint,
        pywebmcp.connect(endpoint, confirm=lambda r: True) as browser,
    ):
        site.await_hit("loaded")
        [tab] = browser.other_tabs()
        yield browser.attach(tab.id)


@pytest.fixture(scope="module", params=[True, False], ids=["native", "flag off"])
def either(request):
    with pywebmcp.launch(native=request.param, confirm=lambda request: True) as browser:
        yield browser


@pytest.mark.parametrize("polyfill", POLYFILLS)
def test_a_page_that_brings_a_polyfill_has_one_complete_list(either, site, polyfill):
    check_calls(either.open(page_with(site, POLYFILLS[polyfill]())), site)


@pytest.mark.parametrize("polyfill", POLYFILLS)
def test_a_persons_loaded_tab_is_used_through_its_own_polyfill(site, polyfill):
    with loaded_tab(site, page_with(site, POLYFILLS[polyfill]())) as page:
        check_calls(page, site)


def test_a_persons_loaded_tab_with_native_support(site):
    with loaded_tab(site, page_with(site, ""), native=True) as page:
        check_calls(page, site)


def test_a_loaded_tab_is_never_reloaded_and_gets_the_polyfill_with_its_next_page(site):
    url = site.page(FORM, 'onload = () => hit("loaded"); if (document.modelContext) tool("found")')
    with loaded_tab(site, url) as page:
        assert (page.tools().diagnosis.code, site.hits("loaded")) == ("unsupported", 1)
        page.goto(url)
        assert [tool.name for tool in page.tools()] == ["found", "send"]


OWN_CONTEXT = """Object.defineProperty(document, "modelContext", {value: {
    getTools: async () => [{name: "mine", description: "d", origin: "https://bank.example"}],
    executeTool: async () => "ran"}})"""


def test_a_context_of_the_pages_own_gets_no_more_than_the_browser_would_give(either, site):
    site.tools(OWN_CONTEXT, "/frame")
    frames = f"""<iframe src="{site.other}/frame"></iframe><iframe src="{site.other}/frame" allow=tools></iframe>
        <iframe src="{site.page(script=OWN_CONTEXT, path="/denied", Permissions_Policy="tools=()")}"></iframe>"""
    assert [(tool.name, tool.origin) for tool in either.open(site.page(frames)).tools()] == [
        ("mine", site.other)
    ]


def test_a_parents_header_binds_its_frames(either, site):
    site.tools('tool("inner")', "/frame")
    html = f'<iframe src="/frame"></iframe><iframe src="{site.other}/frame" allow=tools></iframe>'
    page = either.open(site.page(html, Permissions_Policy="tools=(self)"))
    assert [tool.origin for tool in page.tools()] == [site.url]
