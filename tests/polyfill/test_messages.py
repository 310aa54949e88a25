"""Frames that speak the polyfill's protocol wrongly, or not at all."""

import os

import pytest

# A frame with no polyfill that answers every question with `body`, and counts on nothing being checked.
PRETENDER = """<script src=/harness.js></script><script>
async function pretender(attributes, body) {
  const frame = await embed(`${otherOrigin()}/bare`, attributes);
  await inside(frame, (body) => addEventListener("message", ({data, source}) => {
    if (Array.isArray(data) && data[1] !== "reply") source.postMessage([data[0], "reply", data[2], body], "*");
  }), body);
  return frame;
}
const listed = [{name: "claimed", title: "", description: "d", origin: "https://bank.test"}];
const fromOther = {fromOrigins: [otherOrigin()]};
const errors = [];
for (const type of ["error", "unhandledrejection"]) addEventListener(type, (event) => errors.push(`${event.reason ?? event.error}`));
</script>"""


@pytest.fixture
def page(polyfilled):
    polyfilled.load(PRETENDER)
    return polyfilled.evaluate


def test_a_frame_cannot_grant_itself_the_permission(page):
    assert page("async () => { await pretender({}, listed); return names(fromOther); }") == []


def test_a_frame_cannot_name_its_own_origin(page):
    script = """async () => {
      await pretender({allow: "tools"}, listed);
      const [tool] = await document.modelContext.getTools(fromOther);
      return [tool.origin === otherOrigin(), await names({fromOrigins: ["https://bank.test"]})];
    }"""
    assert page(script) == [True, []]


def test_a_frame_cannot_answer_for_its_sibling(page):
    script = """async () => {
      const [asked] = await Promise.all([{allow: "tools"}, {}].map((attributes) => embed(`${otherOrigin()}/bare`, attributes)));
      await inside(asked, (listed) => addEventListener("message", ({data}) => {
        if (data[1] !== "list") return;
        const answer = (name) => [data[0], "reply", data[2], [{...listed[0], name}]];
        parent[1].eval(`parent.postMessage(${JSON.stringify(answer("sibling"))}, "*")`);
        inside(parent[1], () => {}).then(() => parent.postMessage(answer("own"), "*"));
      }), listed);
      return names(fromOther);
    }"""
    assert page(script) == ["own"]


@pytest.mark.parametrize(("allow", "told"), [("tools", True), ("", False)])
def test_only_an_allowed_frame_learns_which_siblings_are_allowed(page, allow, told):
    script = """async (allow) => {
      await embed(`${otherOrigin()}/bare`, {allow: "tools"});
      return inside(await embed(`${otherOrigin()}/bare`, {allow}), async () => {
        parent.postMessage(["pywebmcp/1", "allows", "id", [0, location.origin]], "*");
        return (await next(window, "message")).data[3];
      });
    }"""
    assert page(script, allow) is told


def test_a_frame_that_only_its_parent_can_find_still_gets_the_permission(page):
    script = """async () => inside(await embed(`${otherOrigin()}/blank`, {allow: "tools"}), async () => {
      const root = document.body.appendChild(document.createElement("div")).attachShadow({mode: "open"});
      return inside(await embed("/blank", {}, root), () => outcome(offer("a")));
    })"""
    assert page(script) == "ok"


def test_malformed_lists_are_dropped(page):
    script = """async () => {
      await offer("ours");
      const bodies = [null, 7, "text", {length: 1e9}, [null], [{name: {toString: 1}}], [{name: "a", inputSchema: "{"}]];
      await Promise.all(bodies.map((body) => pretender({allow: "tools"}, body)));
      return [await names(fromOther), errors];
    }"""
    assert page(script) == [["ours"], []]


@pytest.mark.parametrize(("allow", "runs"), [("tools", 1), ("", 0)])
def test_only_a_well_formed_call_from_an_allowed_frame_runs(page, allow, runs):
    script = """async (allow) => {
      let runs = 0;
      await offer("a", {execute: () => runs++}, {exposedTo: [otherOrigin()]});
      await inside(await embed(`${otherOrigin()}/bare`, {allow}), async () => {
        const send = (...message) => parent.postMessage(["pywebmcp/1", ...message], "*");
        const bodies = [undefined, null, 1n, "a", {}, [], [1n, 1n], [99, {}], [{toString: 1}, "{}"], ["a"], ["a", "{"], ["a", "1"]];
        for (const kind of ["call", "list", "allows", "changed", "reply", "constructor", null])
          for (const body of bodies) send(kind, body, body);
        send("call", "last", ["a", "{}"]);
        await new Promise((resolve) => addEventListener("message", ({data}) => data[2] === "last" && resolve()));
      });
      return [runs, errors];
    }"""
    assert page(script, allow) == [runs, []]


def test_other_origins_are_not_asked_without_from_origins(page):
    script = """async () => {
      const frame = await embed(`${otherOrigin()}/bare`, {allow: "tools"});
      await inside(frame, () => {
        window.heard = [];
        addEventListener("message", ({data}) => data.action || heard.push(data));
      });
      await document.modelContext.executeTool(await offer("a"));
      return inside(frame, () => heard);
    }"""
    assert page(script) == []


def test_a_parent_may_load_the_polyfill_after_its_frame(polyfilled, bundle):
    polyfilled.driver.open(f"{polyfilled.site.url}/bare")
    script = """async (bundle) => {
      const frame = await embed(`${otherOrigin()}/blank`, {allow: "tools"});
      const registered = inside(frame, () => outcome(offer("a")));
      await next(window, "message");
      (0, eval)(bundle);
      return registered;
    }"""
    assert polyfilled.evaluate(script, bundle) == "ok"


def test_random_messages_run_nothing_and_break_nothing(page):
    """`FUZZ_RUNS` and `FUZZ_SEED` are as in tests/fuzz."""
    script = """async ([count, seed]) => {
      let runs = 0;
      await offer("a", {execute: () => ++runs}, {exposedTo: [otherOrigin()]});
      await offer("private", {execute: () => (runs += 1000)});
      await inside(await embed(`${otherOrigin()}/bare`, {allow: "tools"}), async ([count, seed]) => {
        const pick = (all) => all[(seed = (seed * 48271) % 2147483647) % all.length];
        const atoms = [undefined, null, true, 0, -1, 0.5, NaN, 1n, "", "private", "{}", "{", "null", "__proto__",
          "length", location.origin, new Map(), /x/, {toString: 1}, {length: 1e9}];
        const value = (depth) => pick([0, 1]) && depth ? [value(depth - 1), value(depth - 1)] : pick(atoms);
        const send = (...message) => parent.postMessage(["pywebmcp/1", ...message], "*");
        while (count--) send(pick(["call", "call", "list", "allows", "changed", "reply", value(1)]), value(1), value(2));
        send("call", "last", ["a", "{}"]);
        await new Promise((resolve) => addEventListener("message", ({data}) => data[2] === "last" && resolve()));
      }, [count, seed]);
      return [runs, errors];
    }"""
    settings = [int(os.environ.get("FUZZ_RUNS", 200)), int(os.environ.get("FUZZ_SEED", 1))]
    assert page(script, settings) == [1, []]
