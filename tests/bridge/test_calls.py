import asyncio

import pytest
from support.faces import outcome_of

import pywebmcp

pytestmark = pytest.mark.usefixtures("mode")

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
BOOK = """tool("book", () => hit("book").then(() => "booked"), {inputSchema: {type: "object",
    required: ["room", "people"], properties: {room: {type: "string"}, people: {type: "integer", minimum: 1},
    kind: {enum: ["call", "talk"]}}}})"""
SLOW = """tool("slow", (input, {signal}) => { signal.onabort = () => hit("aborted"); hit("began"); return never() });
    tool("quick")"""


def test_bad_input_is_refused_field_by_field_and_nothing_runs(face, site):
    face.open(site.tools(BOOK))
    outcome = face.call("book", {"people": "four", "kind": "party"})
    assert (outcome["status"], outcome["reason"]) == ("refused", "invalid_input")
    for part in ('"room" is a required', "people: ", "(type)", "kind: ", "(enum)"):
        assert part in outcome["error"]
    assert site.hits("book") == 0


def test_results_are_exact(face, site):
    face.open(
        site.tools(
            """tool("echo", ({text}) => `{"id": 12345678901234567890123, "text": "${text}\\\\ud800"}`)"""
        )
    )
    assert face.call("echo", {"text": "한라실 🎉 007"})["output"] == {
        "id": 12345678901234567890123,
        "text": "한라실 🎉 007\ud800",
    }


def test_errors_keep_their_text(face, site):
    face.open(
        site.tools("""tool("throws", () => { throw new Error("room taken") });
        tool("says", () => ({content: [{type: "text", text: "방이 없습니다"}], isError: true}))""")
    )
    for name, text in (("throws", "room taken"), ("says", "방이 없습니다")):
        outcome = face.call(name)
        assert (outcome["status"], outcome["reason"]) == ("failed", "tool_error")
        assert outcome["error"].startswith(text)


def test_content_results_are_unwrapped_with_their_images(face, site):
    face.open(
        site.tools(f"""tool("plan", () => ({{content: [{{type: "text", text: '{{"floor": 3}}'}},
            {{type: "image", mimeType: "image/png", data: "{PIXEL}"}}]}}))""")
    )
    outcome = face.call("plan")
    assert (outcome["output"], outcome["images"]) == (
        {"floor": 3},
        [{"mime_type": "image/png", "data": PIXEL}],
    )


@pytest.mark.parametrize(
    ("returned", "output"),
    [
        ('"007"', "007"),
        ('"12345678901234567890"', "12345678901234567890"),
        ('"null"', "null"),
        ('""', ""),
        ('"[not json"', "[not json"),
        ("42", "42"),
        ("undefined", None),
        ("Symbol('which crashes executeTool')", "Symbol(which crashes executeTool)"),
        ("[1, {a: 0.1}]", [1, {"a": 0.1}]),
        ('({content: ["a post"], id: 3})', {"content": ["a post"], "id": 3}),
    ],
)
def test_what_is_returned_is_what_arrives(browser, site, returned, output):
    assert browser.open(site.tools(f'tool("t", () => {returned})')).call("t").output == output


@pytest.mark.parametrize(
    ("thrown", "text"),
    [
        ('"plain text"', "plain text"),
        ('{code: 409, message: "taken"}', '{"code":409,"message":"taken"}'),
        ('new RangeError("too many")', "RangeError: too many"),
        ('new DOMException("gone", "AbortError")', "AbortError: gone"),
    ],
)
def test_whatever_is_thrown_keeps_its_message(browser, site, thrown, text):
    page = browser.open(site.tools(f'tool("t", async () => {{ throw {thrown} }})'))
    assert outcome_of(page.call, "t").cause == text


def test_a_tool_that_ran_is_not_failed_for_an_unreadable_result(browser, site):
    page = browser.open(site.tools('tool("t", async () => { await hit("t"); const a = {}; return a.a = a })'))
    outcome = page.call("t")
    assert (outcome.status, outcome.reason, site.hits("t")) == ("ok", "result_unreadable", 1)


def test_an_outcome_has_what_the_tool_queued_before_it_returned(browser, site):
    page = browser.open(
        site.page(
            f"<form action={site.respond('/sent', 500)}></form>",
            """tool("adds", ({name}) => { setTimeout(() => tool(name)); return 1 });
            tool("sends", () => { document.forms[0].submit(); return 1 })""",
        )
    )
    for name in "abcdefghij":
        assert [tool.name for tool in page.call("adds", {"name": name}).changes.added] == [name]
    assert outcome_of(page.call, "sends").http_status == 500


def test_an_outcome_has_the_forms_that_the_tool_added_changed_or_removed(browser, site):
    page = browser.open(
        site.tools("""
        tool("add", () => { document.body.innerHTML = "<div><form toolname=f tooldescription=d></form></div>" });
        tool("change", () => { document.forms[0].innerHTML = "<input name=q>" });
        tool("remove", () => { document.body.innerHTML = "" })""")
    )
    for _ in range(5):
        assert [tool.name for tool in page.call("add").changes.added] == ["f"]
        assert [tool.name for tool in page.call("change").changes.changed] == ["f"]
        assert list(page.call("remove").changes.removed) == ["f"]


def test_a_call_goes_through_the_browser_which_tells_the_page(browser, site):
    page = browser.open(
        site.tools("""tool("t"); const heard = (event) => hit(event.toolName);
        for (const each of [window, document.modelContext]) each.addEventListener("toolactivated", heard)""")
    )
    assert page.call("t").output == "t"
    site.await_hit("t")


def test_input_arrives_exactly_or_not_at_all(browser, site):
    page = browser.open(site.tools('tool("echo", (input) => input)'))
    input = {"__proto__": {"a": 1}, "toString": "</script>\u2028`${x}`", "n": 2**53, "id": "9" * 30}
    assert page.call("echo", input).output == input
    for bad in ({"id": 2**53 + 1}, {"n": float("nan")}, {"text": "\ud800"}, {"set": {1}}, [1]):
        assert outcome_of(page.call, "echo", bad).reason == "invalid_input"


def test_large_input_and_output_pass_and_past_the_limits_are_refused(browser, site):
    page = browser.open(
        site.tools("""tool("echo", (input) => input); tool("huge", () => "x".repeat(64_000_001));
        tool("wide", () => 1, {inputSchema: {description: "x".repeat(1_000_001)}})""")
    )
    nested = {}
    for _ in range(99):
        nested = {"a": nested}
    for input in ({"text": "x" * 5_000_000}, nested):
        assert page.call("echo", input).output == input
    for input in ({"text": "x" * 8_000_000}, {"a": nested}):
        assert outcome_of(page.call, "echo", input).reason == "too_large"
    assert outcome_of(page.call, "wide").reason == "too_large"
    assert page.call("huge").reason == "result_too_large"


def test_a_schema_never_makes_us_fetch_and_its_sound_parts_still_hold(browser, site):
    page = browser.open(
        site.tools(f"""tool("t", () => "ran", {{inputSchema: {{type: "object", properties: {{
            a: {{$ref: "{site.url}/hit/ref"}}, b: {{type: "nonsense", required: true}}, n: {{type: "integer"}}}}}}}})""")
    )
    assert page.call("t", {"a": 1, "b": 2}).output == "ran"
    assert outcome_of(page.call, "t", {"n": "x"}).reason == "invalid_input"
    assert site.hits("ref") == 0


def test_concurrent_calls_overlap_and_each_gets_its_own_answer_or_error(site):
    url = site.tools("""
        const waiting = [];
        tool("meet", ({n}) => new Promise((resolve, reject) => {
            waiting.push(() => n % 2 ? reject(new Error(`error ${n}`)) : resolve(`value ${n}`));
            if (waiting.length === 101) waiting.reverse().forEach((end) => end());
        }));
        document.modelContext.getTools().then(([meet]) => document.modelContext.executeTool(meet,
            document.modelContext.executeTool.length > 1 ? '{"n": -1}' : {n: -1})).catch(() => {})""")

    async def main():
        async with pywebmcp.aio.launch(confirm=lambda request: True) as browser:
            page = await browser.open(url)
            return await asyncio.gather(
                *(page.call("meet", {"n": n}) for n in range(100)), return_exceptions=True
            )

    results = asyncio.run(main())
    assert [result.output for result in results[::2]] == [f"value {n}" for n in range(0, 100, 2)]
    assert [error.outcome.cause for error in results[1::2]] == [f"error {n}" for n in range(1, 100, 2)]


def test_a_timeout_aborts_the_signal_and_the_next_call_works(browser, site):
    page = browser.open(site.tools(SLOW))
    outcome = outcome_of(page.call, "slow", timeout=0.3)
    assert (outcome.status, outcome.reason) == ("unknown", "timeout")
    site.await_hit("aborted")
    assert page.call("quick").output == "quick"


def test_cancelling_the_task_aborts_the_signal(site):
    async def main():
        async with pywebmcp.aio.launch(confirm=lambda request: True) as browser:
            page = await browser.open(site.tools(SLOW))
            task = asyncio.create_task(page.call("slow"))
            await asyncio.to_thread(site.await_hit, "began")
            task.cancel()
            await asyncio.to_thread(site.await_hit, "aborted")
            return await page.call("quick")

    assert asyncio.run(main()).output == "quick"


def test_a_slow_call_turns_into_waiting_and_runs_once(browser, site):
    page = browser.open(
        site.tools('tool("slow", async () => { await gate("go"); await hit("slow"); return "done" })')
    )
    waiting = page.call("slow", wait=0.05)
    assert (waiting.status, waiting.reason) == ("waiting", "running")
    assert page.resume(waiting.call_id, wait=0).status == "waiting"
    site.open_gate("go")
    assert [page.resume(waiting.call_id).output for _ in range(2)] == ["done", "done"]
    assert site.hits("slow") == 1
    assert outcome_of(page.resume, "c0").reason == "no_such_call"


def test_the_sync_api_works_inside_a_running_loop(browser, site):
    async def notebook_cell():
        return browser.open(site.tools('tool("a")')).call("a").output

    assert asyncio.run(notebook_cell()) == "a"


def test_a_background_tab_still_gets_animation_frames(browser, site):
    url = site.tools('tool("draw", () => new Promise((done) => requestAnimationFrame(() => done("drawn"))))')
    page = browser.open(url)
    browser.open(url)
    assert page.call("draw", timeout=10).output == "drawn"


def test_a_strict_content_security_policy_changes_nothing(browser, site):
    body = """<script nonce=n>document.modelContext.registerTool(
        {name: "t", description: "d", execute: () => "ran"})</script>"""
    policy = "default-src 'none'; script-src 'nonce-n'; require-trusted-types-for 'script'"
    assert (
        browser.open(site.respond("/", 200, body, Content_Security_Policy=policy)).call("t").output == "ran"
    )


def test_an_unreachable_page_is_an_error_that_leaves_no_tab(browser, site):
    with pytest.raises(pywebmcp.PageError, match="ERR_EMPTY_RESPONSE"):
        browser.open(site.respond("/", None))
    with pytest.raises(pywebmcp.PageError, match="no page to show"):
        browser.open(site.respond("/empty", 204))
    assert browser.pages == []
