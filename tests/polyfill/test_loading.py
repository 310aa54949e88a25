"""Where the polyfill installs itself, where it stands down, and how it is shipped."""

import gzip
import subprocess
import sys

from support.runners import HARNESS

from pywebmcp.js import source

AGAIN = "<script src=/polyfill.js></script>"
HELPERS = "<script src=/harness.js></script>"
ROUND_TRIP = "async () => document.modelContext.executeTool(await offer('a'))"


def test_the_command_prints_a_script_that_can_be_inlined():
    command = [sys.executable, "-m", "pywebmcp", "polyfill"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == source("polyfill")
    assert printed.isascii()
    assert "</script" not in printed.lower()
    assert len(gzip.compress(printed.encode())) <= 9000


def test_it_stands_down_for_the_native_api(native, bundle):
    native.load()
    changed = native.evaluate(
        """(bundle) => {
          const holders = [window, Document.prototype, ModelContext.prototype, SubmitEvent.prototype, HTMLFormElement.prototype];
          const members = () => holders.flatMap((holder) => Reflect.ownKeys(holder).map((key) => {
            const {value, get} = Object.getOwnPropertyDescriptor(holder, key);
            return value ?? get;
          }));
          const before = members();
          (0, eval)(bundle);
          return members().filter((member) => !before.includes(member)).map(String);
        }""",
        bundle,
    )
    assert changed == []


def test_it_stands_down_for_another_polyfill(polyfilled):
    page = f"<script>document.modelContext = {{theirs: true}}</script>{AGAIN}"
    polyfilled.driver.open(polyfilled.site.respond("/theirs", body=page))
    assert polyfilled.evaluate("() => [document.modelContext, 'ModelContext' in window]") == [
        {"theirs": True},
        False,
    ]


def test_loading_it_twice_keeps_one_list(polyfilled):
    polyfilled.load(f"{HELPERS}<script>const early = document.modelContext; offer('early')</script>{AGAIN}")
    script = "async () => [(await offer('late')).name, await names(), early === document.modelContext]"
    assert polyfilled.evaluate(script) == ["late", ["early", "late"], True]


def test_nothing_in_an_insecure_context(runner):
    runner.driver.open(f"http://insecure.test:{runner.site.port}/blank")
    script = "() => [typeof offer, isSecureContext, 'modelContext' in document, 'ModelContext' in window]"
    assert runner.evaluate(script) == ["function", False, False, False]


def test_a_nonce_only_policy_with_trusted_types(polyfilled, bundle):
    page = f"""<!doctype html><script nonce=n>
      const violations = [];
      addEventListener("securitypolicyviolation", (event) => violations.push(event.sample));
    </script><script nonce=n>{bundle}</script><script nonce=n src=/harness.js></script>
    <body><form toolname=form tooldescription=d><input name=q></form><script nonce=n>
      const result = (async () => {{
        const answer = await ({ROUND_TRIP})();
        // A violation of our own shows that the policy is on, and that any earlier one has been reported.
        try {{ document.body.innerHTML = "ours"; }} catch {{}}
        await next(window, "securitypolicyviolation");
        return [answer, violations.map((sample) => sample.endsWith("ours"))];
      }})();
    </script>"""
    policy = "default-src 'none'; img-src 'self'; script-src 'nonce-n'; require-trusted-types-for 'script'; trusted-types 'none'"
    polyfilled.driver.open(polyfilled.site.respond("/strict", body=page, Content_Security_Policy=policy))
    assert polyfilled.evaluate("() => result") == ["a", [True]]


def test_a_frames_first_document_takes_over_its_window(runners, bundle):
    chromium = runners("chromium")
    chromium.load(HELPERS)
    result = chromium.evaluate(
        """async (bundle) => {
          const loaded = embed("/bare");
          const child = frames[0];
          child.eval(bundle);
          const initial = child.document.modelContext;
          initial.registerTool(tool("stale"));
          await loaded;
          await child.offer("fresh");
          const [listed] = await document.modelContext.getTools();
          return [child.document.modelContext !== initial, await names(), await child.document.modelContext.executeTool(listed)];
        }""",
        bundle,
    )
    assert result == [True, ["fresh"], "fresh"]


def test_a_document_with_no_window_is_refused(polyfilled):
    polyfilled.load(HELPERS)
    script = (
        "() => outcome(document.implementation.createHTMLDocument().modelContext.registerTool(tool('a')))"
    )
    assert polyfilled.evaluate(script) == "InvalidStateError"


def test_a_name_is_checked_again_after_the_schemas_to_json(polyfilled):
    polyfilled.load(HELPERS)
    script = """async () => {
      const context = document.modelContext;
      const toJSON = () => (context.registerTool(tool("a", {execute: () => "inner"})), {});
      const result = await outcome(offer("a", {inputSchema: {toJSON}}));
      return [result, await context.executeTool((await context.getTools())[0])];
    }"""
    assert polyfilled.evaluate(script) == ["InvalidStateError", "inner"]


def test_a_symbol_as_the_result(polyfilled):
    polyfilled.load(HELPERS)
    script = "async () => document.modelContext.executeTool(await offer('a', {execute: () => Symbol('s')}))"
    assert polyfilled.evaluate(script) == "Symbol(s)"


def test_a_local_file(runner, bundle, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(f"<meta charset=utf-8><script>{bundle}</script><script>{HARNESS.read_text()}</script>")
    runner.driver.open(page.as_uri())
    assert runner.evaluate(ROUND_TRIP) == "a"
