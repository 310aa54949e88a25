"""Pages that were written for `navigator.modelContext`."""

import asyncio
import re
import subprocess

import pytest
from support.faces import outcome_of

from pywebmcp import aio
from pywebmcp.bridge.doctor import examine_page
from pywebmcp.checks.lint import lint_page
from pywebmcp.core.diagnosis import FALLBACK

MAKE = """onerror = onunhandledrejection = () => hit("error");
const make = (name, execute = () => name, annotations) => ({name, description: name, execute, annotations});
const READS = {readOnlyHint: true};"""
OLD = f"""{MAKE}
if ("modelContext" in navigator) {{
  const context = navigator.modelContext;
  context.provideContext({{tools: [make("replaced")]}});
  context.provideContext({{tools: [make("look", undefined, READS), make("clear", () => context.clearContext())]}});
  context.registerTool(make("buy", async ({{item}}, client) =>
    ({{content: [{{type: "text", text: await client.requestUserInteraction(() => item)}}]}})));
  context.registerTool(make("fail", () => ({{isError: true, content: [{{type: "text", text: "sold out"}}]}})));
  context.registerTool(make("drop", () => context.unregisterTool("buy")));
}}"""
OWN = "{registerTool() {}, unregisterTool() {}, provideContext() {}, clearContext() {}}"
POLYFILLS = {
    "none": "",
    "assigned": f"navigator.modelContext = {OWN}",
    "defined": f"Object.defineProperty(navigator, 'modelContext', {{value: {OWN}}})",
}


def names(page):
    return [tool.name for tool in page.tools()]


def is_asked(page, name):
    return outcome_of(page.call, name, confirm=lambda request: None).reason == "approval_needed"


def check_served(browser, site, polyfill):
    site.respond("/old.js", body=polyfill, Content_Type="text/javascript; charset=utf-8")
    page = browser.open(site.page("<script src=/old.js></script>", OLD))

    assert names(page) == ["buy", "clear", "drop", "fail", "look"]
    assert is_asked(page, "look")
    assert page.call("buy", {"item": "한라봉"}).output == "한라봉"
    failed = outcome_of(page.call, "fail")
    assert (failed.status, "sold out" in failed.cause) == ("failed", True)
    page.call("drop")
    assert "buy" not in names(page)
    assert "look" in page.call("clear").changes.removed
    assert site.hits("error") == 0


@pytest.mark.usefixtures("mode")
@pytest.mark.parametrize("polyfill", POLYFILLS)
def test_its_tools_are_served_without_hints(browser, site, polyfill):
    check_served(browser, site, POLYFILLS[polyfill])


@pytest.fixture(scope="module", params=["@mcp-b/global@1.2.1", "@mcp-b/webmcp-polyfill@2.0.11"])
def library(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--legacy-peer-deps", f"--prefix={folder}"]
    subprocess.run(["npm", "install", *options, request.param], check=True)
    package = folder / "node_modules" / request.param.rpartition("@")[0]
    return (package / "dist/index.iife.js").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("mode")
def test_a_page_with_a_published_polyfill_of_the_first_api(browser, site, library):
    check_served(browser, site, library)


@pytest.mark.usefixtures("mode")
def test_a_tool_in_both_places_is_the_standard_one(browser, site):
    script = f"""{MAKE}
    const old = (name) => navigator.modelContext.registerTool(make(name, () => "old"));
    const current = (name) => tool(name, () => "current", {{annotations: READS}});
    old("a"); current("a"); const leave = current("b"); old("b"); tool("leave", leave);"""
    page = browser.open(site.tools(script))

    assert names(page) == ["a", "b", "leave"]
    assert [page.call(name, confirm=lambda request: None).output for name in "ab"] == ["current"] * 2
    page.call("leave")
    assert (is_asked(page, "b"), page.call("b").output, site.hits("error")) == (True, "old", 0)


@pytest.mark.parametrize(
    ("code", "falls_back"),
    [
        ("navigator?.@ ?? window.document?.@", True),
        ("(_a = navigator.@) !== null && _a !== void 0 ? _a : document.@", True),
        ("if (navigator.@) navigator.@.registerTool(t); else document.@.registerTool(t)", True),
        ("if (!navigator.@) navigator.@ = document.@", True),
        ("navigator.@ ||= document.@", True),
        ("navigator.@?.registerTool(a); document.@?.registerTool(b)", False),
        ("warn('navigator.@ is deprecated. Use document.@')", False),
    ],
)
def test_which_code_falls_back_on_the_current_api(code, falls_back):
    assert bool(re.search(FALLBACK, code.replace("@", "modelContext"))) is falls_back


def test_a_page_can_replace_the_iterator_of_arrays(browser, site):
    script = """const {values} = Array.prototype;
    delete Array.prototype[Symbol.iterator];
    Object.defineProperty(Array.prototype, Symbol.iterator, {value: values});
    tool("a");"""
    assert names(browser.open(site.tools(script))) == ["a"]


@pytest.mark.usefixtures("mode")
@pytest.mark.parametrize(
    "pick", ["document.{0} ?? navigator.{0}", "'{0}' in navigator ? navigator.{0} : document.{0}"]
)
def test_a_page_that_takes_either_keeps_its_hints(browser, site, pick):
    script = f"""{MAKE} const context = {pick.format("modelContext")};
    context.addEventListener("toolchange", () => {{}});
    context.registerTool(make("count", async () => (await context.getTools()).length, READS));"""
    site.respond("/app.js", body=script, Content_Type="text/javascript")
    page = browser.open(site.page("<script src=/app.js></script>"))

    assert page.call("count", confirm=lambda request: None).output == "1"


def test_the_author_is_told_to_move_on(site):
    either = f"{MAKE} (navigator.modelContext ?? document.modelContext).registerTool(make('a'))"
    both = f"{MAKE} tool('a'); navigator.modelContext.registerTool(make('a'))"
    urls = [site.tools(script, f"/{index}") for index, script in enumerate((OLD, either, both))]

    async def look(browser, url):
        broken = [link.code for link in await examine_page(browser, url) if not link.ok]
        return broken, "page-removed-api" in {each.id for each in await lint_page(await browser.open(url))}

    async def run():
        async with aio.launch() as browser:
            return await asyncio.gather(*(look(browser, url) for url in urls))

    assert asyncio.run(run()) == [(["removed_api"], True), ([], False), ([], False)]
