"""Form tools in pages that need more than the behaviour suite's blank one."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.drivers import Chromium
from support.runners import ROOT

FORM = '<form toolname=book tooldescription="Book a room" {}><input name=guest><button>Book</button></form>'
ANSWER = """addEventListener("submit", (event) => {
  event.preventDefault();
  event.respondWith(event.target.guest.value);
});"""
FIRST_TOOL = """async () => {
  const context = document.modelContext;
  const changed = new Promise((resolve) => { context.ontoolchange = resolve; });
  return (await context.getTools())[0] ?? changed.then(async () => (await context.getTools())[0]);
}"""
CALL = f"async (input) => document.modelContext.executeTool(await ({FIRST_TOOL})(), input)"
START = f"""async () => {{
  const tool = await ({FIRST_TOOL})();
  window.result = document.modelContext.executeTool(tool, {{guest: "Ann"}}).catch((error) => error.message);
  await new Promise((resolve) => {{ document.modelContext.ontoolactivated = resolve; }});
}}"""
BOOKING = {
    "guest": "민지",
    "note": "two\nlines",
    "seats": "4",
    "floor": "2",
    "days": ["mon", "wed"],
    "catering": False,
    "layout": "circle",
    "extras": ["screen", "board"],
}


@pytest.fixture(scope="module", params=["react", "vue"])
def app(request):
    source = Path(__file__).with_name("frameworks") / f"{request.param}.js"
    command = [ROOT / "node_modules/.bin/esbuild", source, "--bundle", "--minify"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_a_frameworks_state_holds_what_was_filled(polyfilled, app):
    polyfilled.script("/app.js", app)
    polyfilled.load("<main></main><script src=/app.js></script>")

    assert json.loads(polyfilled.evaluate(CALL, BOOKING)) == BOOKING


def test_a_submitted_call_keeps_its_answer_when_the_form_is_called_again(polyfilled):
    polyfilled.load(FORM.format("toolautosubmit"))
    both = f"""() => {{
      const held = [];
      addEventListener("submit", (event) => {{
        const guest = event.target.guest.value;
        event.preventDefault();
        event.respondWith(new Promise((resolve) => held.push(() => resolve(guest))));
        if (held.length === 2) held.forEach((answer) => answer());
      }});
      return ({FIRST_TOOL})().then((tool) =>
        Promise.all(["Ann", "Bo"].map((guest) => document.modelContext.executeTool(tool, {{guest}}))));
    }}"""

    assert polyfilled.evaluate(both) == ["Ann", "Bo"]


def test_forms_work_under_a_nonce_only_policy_with_trusted_types(runner):
    policy = (
        "default-src 'none'; script-src 'nonce-abc'; require-trusted-types-for 'script'; trusted-types 'none'"
    )
    watch = "window.violations = []; onsecuritypolicyviolation = (event) => violations.push(event.violatedDirective);"
    page = f"""<!doctype html><script nonce=abc>{watch}{ANSWER}</script>
        <script nonce=abc src=/polyfill.js></script>{FORM.format("toolautosubmit")}"""
    runner.driver.open(runner.site.respond("/strict", body=page, Content_Security_Policy=policy))

    assert runner.evaluate(CALL, {"guest": "Ann"}) == "Ann"
    # The browser's own request for an icon is the one thing refused.
    assert set(runner.evaluate("() => violations")) <= {"img-src"}


def test_the_documented_stylesheet_serves_every_browser(runner):
    css = re.search(r"```css\n(.*?)```", (ROOT / "docs/polyfill.md").read_text(), re.S)[1]
    outlines = "() => [...document.querySelectorAll('form, button')].map((each) => getComputedStyle(each).outlineStyle)"
    runner.load(f"<style>button:focus {{ outline: none }} {css}</style>{FORM.format('')}")
    assert runner.evaluate(outlines) == ["none", "none"]

    runner.evaluate(START)

    assert runner.evaluate(outlines) == ["dashed", "solid"]


def test_a_submission_reaches_the_server(runner):
    runner.site.requests.pop("/hit/book", None)
    runner.load(
        FORM.format("action=/hit/book method=post target=result toolautosubmit") + "<iframe name=result>"
    )

    assert runner.evaluate(CALL, {"guest": "민지"}) is None
    runner.site.await_hit("book")
    assert runner.site.requests["/hit/book"] == [{"guest": ["민지"]}]


@pytest.mark.parametrize("name", ["native", "chromium"])
@pytest.mark.parametrize(
    ("more", "result"),
    [("", "Ann"), ("<input name=day required>", "Form validation failed: day: ")],
    ids=["valid", "invalid"],
)
def test_the_person_submits_with_the_enter_key(runners, name, more, result):
    runner = runners(name)
    removal = "addEventListener('submit', (event) => event.target.remove());"
    runner.load(FORM.format("").replace("<button", f"{more}<button") + f"<script>{ANSWER}{removal}</script>")
    runner.evaluate(START)

    runner.driver.command(
        "Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r", windowsVirtualKeyCode=13
    )

    assert runner.evaluate("() => result").startswith(result)


@pytest.fixture(scope="module")
def injected(bundle):
    """A browser that runs the polyfill in each document before there is a root element."""
    driver = Chromium("--disable-blink-features=WebMCP")
    driver.command("Page.addScriptToEvaluateOnNewDocument", source=bundle)
    yield driver
    driver.close()


def test_forms_are_found_when_injected_at_document_start(injected, site):
    injected.open(site.page(FORM.format("toolautosubmit"), ANSWER))

    assert injected.evaluate(CALL, {"guest": "Ann"}) == "Ann"


def test_a_frame_that_inherits_its_window_announces_its_form(injected, site):
    site.respond("/frame", body=f"{FORM.format('toolautosubmit')}<script>{ANSWER}</script>")
    injected.open(site.page())
    embed = """async () => {
      const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), {src: "/frame"}));
      frame.contentWindow.inherited = true;
      await new Promise((resolve) => { document.modelContext.ontoolchange = resolve; });
      return frame.contentWindow.inherited;
    }"""

    assert injected.evaluate(embed) is True
    assert injected.evaluate(CALL, {"guest": "Ann"}) == "Ann"
