"""Statuses on pages that scripts drive. The server's own record says what really happened."""

import json
import re
import time
from pathlib import Path

import pytest
from support.bundles import htmx, react_app, script_tag
from support.faces import outcome_of
from support.notes_site import SIGN_IN
from support.site import document, response

import pywebmcp

both = pytest.mark.usefixtures("mode")

# A call that would hang comes back as `waiting` after this many seconds.
PATIENCE = 6

FIELD = "<label>Title <input name=title></label>"
MILK = {"title": "milk"}
SAVED = [{"title": ["milk"]}]
HELPERS = """const fields = () => new URLSearchParams(new FormData(f));
const post = (url = "/save") => fetch(url, {method: "POST", body: fields()});
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const say = (text) => message.textContent = text;"""
# The page's clock, as the server sees it.
TICKING = 'setInterval(() => fetch("/tick"), 50);'


def form(attributes="method=post action=/save", fields=FIELD, *, auto=True):
    tool = f"toolname=save tooldescription=Save {'toolautosubmit' if auto else ''}"
    return f"<form id=f {tool} {attributes}>{fields}<button>Save</button></form><p id=message></p>"


def on_submit(body):
    return f"f.onsubmit = async (event) => {{ event.preventDefault(); {body} }};"


def call(page, input=MILK, name="save"):
    return outcome_of(page.call, name, input, wait=PATIENCE)


def ref(page, line):
    return re.search(rf"\[(\w+)\] {line}", page.read().output)[1]


def click(page):
    return outcome_of(page.act, "click", ref(page, 'button "Save"'), wait=PATIENCE)


def shown(outcome):
    return json.dumps(outcome.as_json())


def await_ticks(site, count=8):
    """Let the page's own clock run for longer than any of its timers."""
    site.await_request("/tick", len(site.requests["/tick"]) + count)


def expire_sign_in(site):
    site.respond("/save", 303, Location="/login?next=/")
    site.page(SIGN_IN, path="/login")


@pytest.fixture
def app(browser, site):
    """Opens a page. Until the test says otherwise, the server accepts what is sent to /save."""
    site.page("Saved", path="/save")
    site.page("Your notes", path="/done")
    return lambda html="", script="": browser.open(site.page(html, HELPERS + script))


class TestAFormThatWaitsForAPerson:
    AUTOSAVES = (
        ("fetch", 'f.onchange = () => post("/draft");'),
        ("xhr", 'f.oninput = () => { const request = new XMLHttpRequest(); request.open("PUT", "/draft"); request.send(fields()); };'),
        ("beacon", 'f.onchange = () => navigator.sendBeacon("/draft", fields());'),
        ("debounce", 'let timer; f.oninput = () => { clearTimeout(timer); timer = setTimeout(() => post("/draft"), 200); };'),
        ("frame", 'f.onchange = () => frames[0].postMessage(String(fields()), "*");'),
        ("interval", 'setInterval(() => f.elements.title.value && post("/draft"), 100);'),
        ("submit()", "f.onchange = () => f.submit();"),
        ("requestSubmit()", "f.onchange = () => f.requestSubmit();"),
    )  # fmt: skip

    @pytest.fixture(params=[pytest.param(script, id=name) for name, script in AUTOSAVES])
    def page(self, request, app, site):
        site.respond("/draft")
        site.page("Saved", TICKING, "/save")
        site.tools('onmessage = (event) => fetch("/draft", {method: "POST", body: event.data})', "/frame")
        frame = f"<iframe src={site.other}/frame></iframe>" if "frames" in request.param else ""
        return app(form(auto=False) + frame, TICKING + request.param)

    def writes(self, site):
        return site.requests["/draft"] + site.requests["/save"]

    def test_it_writes_nothing_until_approved_and_is_then_saved(self, page, site):
        waiting = call(page)
        await_ticks(site)
        assert (waiting.status, self.writes(site)) == ("waiting", [])
        outcome = outcome_of(page.resume, waiting.call_id, wait=PATIENCE)
        assert (outcome.status, site.requests["/save"]) == ("ok", SAVED)

    @pytest.mark.parametrize(("action", "reason"), [("wait", "declined"), ("cancel", "cancelled")])
    def test_it_never_writes_after_a_decline_or_a_cancel(self, page, site, action, reason):
        waiting = call(page)
        assert (waiting.status, self.writes(site)) == ("waiting", [])
        outcome = outcome_of(
            page.resume, waiting.call_id, action, wait=PATIENCE, confirm=lambda request: False
        )
        await_ticks(site)
        page.goto(site.url + "/done")
        assert (outcome.status, outcome.reason, self.writes(site)) == ("refused", reason, [])


class TestRefused:
    @both
    def test_a_form_that_autosaved_before_a_field_proved_invalid_is_not_refused(self, app, site):
        site.respond("/draft")
        fields = FIELD + "<input type=email name=email>"
        page = app(form(fields=fields), TICKING + 'f.onchange = () => post("/draft");')
        outcome = call(page, MILK | {"email": "nope"})
        await_ticks(site, 4)
        assert outcome.status in (("failed", "unknown") if site.requests["/draft"] else ("refused",))
        assert site.requests["/save"] == []

    def test_an_invalid_form_on_a_page_that_writes_by_itself_is_refused(self, app, site):
        page = app(form(fields="<input type=email name=email>"), 'setInterval(() => hit("heartbeat"), 10);')
        site.await_hit("heartbeat")
        outcome = call(page, {"email": "nope"})
        assert (outcome.status, outcome.reason, site.requests["/save"]) == ("refused", "not_submitted", [])


class TestSignIn:
    @pytest.mark.parametrize("use", [call, click])
    @pytest.mark.parametrize("way", ["plain", "fetch", "htmx"])
    def test_a_write_that_is_redirected_to_the_sign_in_page_fails(self, app, site, way, use):
        expire_sign_in(site)
        if way == "htmx":
            page = app(form("hx-post=/save hx-target=#message") + script_tag(site, htmx()))
        else:
            page = app(form(), on_submit('await post(); say("Saved")') if way == "fetch" else "")
        outcome = use(page)
        assert (len(site.requests["/save"]), len(site.requests["/login"])) == (1, 1)
        assert (outcome.status, outcome.reason) == ("failed", "sign_in_required")

    @pytest.mark.parametrize("way", ["tool", "form", "click"])
    def test_basic_auth_ends_the_call_promptly(self, app, site, way):
        site.respond("/save", 401, WWW_Authenticate='Basic realm="notes"')
        page = app(form(), on_submit("await post()") + 'tool("send", async () => (await post()).status);')
        outcome = click(page) if way == "click" else call(page, name="send" if way == "tool" else "save")
        assert len(site.requests["/save"]) == 1
        assert (outcome.status, outcome.reason) == ("failed", "sign_in_required")

    @pytest.mark.parametrize("use", [call, click])
    def test_a_retry_with_a_refreshed_token_is_ok(self, app, site, use):
        site.handle("/save", lambda request: response(200 if site.hits("refresh") else 401))
        page = app(
            form(), on_submit('if ((await post()).status === 401) { await hit("refresh"); await post(); }')
        )
        outcome = use(page)
        assert (outcome.status, len(site.requests["/save"]), site.hits("refresh")) == ("ok", 2, 1)


class TestACallsRequests:
    @pytest.mark.parametrize(("answer", "status"), [(200, "ok"), (500, "failed")])
    @pytest.mark.parametrize(
        "body",
        [
            'await fetch("/done"); await post(`${OTHER}/save`)',
            'await fetch("/done"); await pause(300); await post()',
            'await hit("draft"); await post()',
            'await post(); await fetch("/done")',
        ],
        ids=["another origin", "after a pause", "after another write", "before a read"],
    )
    def test_the_write_decides_the_status(self, app, site, body, answer, status):
        site.respond("/save", answer, Access_Control_Allow_Origin="*")
        outcome = call(app(form(), f'const OTHER = "{site.other}";' + on_submit(body)))
        assert (outcome.status, site.requests["/save"]) == (status, SAVED)

    @pytest.mark.parametrize(("answer", "status"), [(200, "ok"), (500, "failed")])
    @pytest.mark.parametrize("origin", ["url", "other"])
    def test_a_write_from_another_frame_counts(self, app, site, origin, answer, status):
        site.respond("/save", answer)
        site.tools('onmessage = (event) => fetch("/save", {method: "POST", body: event.data})', "/frame")
        frame = f"<iframe src={getattr(site, origin)}/frame></iframe>"
        outcome = call(app(form() + frame, on_submit('frames[0].postMessage(String(fields()), "*")')))
        assert (outcome.status, site.requests["/save"]) == (status, SAVED)

    @both
    def test_a_handler_that_waits_for_a_token_from_a_frame_is_followed_to_its_write(self, app, site):
        site.tools('onmessage = () => setTimeout(() => parent.postMessage("token", "*"), 400)', "/frame")
        script = on_submit('onmessage = () => f.submit(); frames[0].postMessage("token?", "*")')
        outcome = call(app(form() + f"<iframe src={site.other}/frame></iframe>", script))
        assert (outcome.status, site.requests["/save"]) == ("ok", SAVED)

    @pytest.mark.parametrize("use", [call, click])
    @pytest.mark.parametrize(
        "script",
        [
            '(async () => { for (;;) await fetch("/slow"); })();',
            'setInterval(() => fetch("/slow"), 200);',
            'setInterval(() => fetch("/broken"), 50);',
            '(async function poll() { await fetch("/broken", {method: "POST"}); setTimeout(poll, 50); })();',
            'setInterval(() => fetch(`${OTHER}/hang`, {method: "POST", mode: "no-cors"}), 100);',
        ],
        ids=["long poll", "interval", "failing poll", "failing poll by POST", "hanging analytics"],
    )
    def test_the_pages_own_requests_change_nothing(self, app, site, script, use):
        site.delay("/save", 0.3)
        site.delay("/slow", 0.4)
        site.delay("/hang", None)
        site.respond("/broken", 500)
        page = app(form(), f'const OTHER = "{site.other}"; {script}' + on_submit("await post()"))
        site.await_request(re.search("/slow|/hang|/broken", script)[0])
        assert (use(page).status, len(site.requests["/save"])) == ("ok", 1)

    @pytest.mark.parametrize(("answer", "seconds"), [(500, 0), (204, None)], ids=["fails", "hangs"])
    def test_an_analytics_beacon_about_the_submission_changes_nothing(self, app, site, answer, seconds):
        site.delay("/collect", seconds, answer)
        beacon = f'navigator.sendBeacon("{site.other}/collect", "event=submit");'
        outcome = call(app(form(), on_submit(f"{beacon} await post()")))
        site.await_request("/collect")
        assert (outcome.status, site.requests["/save"]) == ("ok", SAVED)


class TestSignsOfSuccess:
    @pytest.mark.parametrize(
        "background",
        ["", 'setInterval(() => hit("heartbeat"), 20);'],
        ids=["quiet", "the page writes by itself"],
    )
    def test_a_post_form_that_sent_nothing_is_not_ok(self, app, site, background):
        outcome = call(app(form(), background + on_submit('say("That title is too short")')))
        assert site.requests["/save"] == []
        assert outcome.status in ("refused", "failed", "unknown")
        assert "That title is too short" in shown(outcome)

    @pytest.mark.parametrize(
        ("mark", "status"),
        [
            ("<ul class=errorlist><li>{}</ul>", "failed"),
            ("<p role=alert class='alert alert-danger'>{}</p>", "failed"),
            ("<input name=slug aria-invalid=true aria-describedby=why><span id=why>{}</span>", "failed"),
            ("<section role=tabpanel hidden><p class=error-message>{}</p></section>", "failed"),
            ("{}", "unknown"),
            ("<p class=error hidden></p><p>{}</p>", "unknown"),
            ("<p role=alert class='alert alert-success'>{}</p>", "ok"),
            ("<ul class=messagelist><li class=success>{}</ul>", "ok"),
        ],
        ids=["error list", "alert", "aria-invalid", "hidden panel", "no mark", "empty mark", "success alert", "success list"],
    )  # fmt: skip
    def test_a_post_that_brings_the_form_back_is_judged_by_its_mark(self, browser, site, mark, status):
        back = form("method=post", FIELD + mark.format("About your title"))
        url = site.handle(
            "/", lambda request: response(body=document(back if request.data else form("method=post")))
        )
        outcome = call(browser.open(url))
        assert (outcome.status, site.requests["/"][1:]) == (status, SAVED)
        assert "About your title" in shown(outcome)

    def test_the_same_form_after_a_redirect_is_ok(self, app, site):
        page = app(form())
        site.respond("/save", 303, Location="/")
        site.page(form() + "<ul><li>The first note</ul>")
        outcome = call(page)
        assert (outcome.status, site.requests["/save"]) == ("ok", SAVED)
        assert "The first note" in shown(outcome)

    @pytest.mark.parametrize("attributes", ["action=/find", "method=post action=/find role=search"])
    @pytest.mark.parametrize("way", ["plain", "fetch"])
    def test_a_search_form_that_comes_back_with_results_is_ok(self, app, site, attributes, way):
        site.page(form(attributes) + "<ul><li>Three notes match</ul>", path="/find")
        search = """const answer = await (f.method === "post" ? post("/find") : fetch(`/find?${fields()}`));
            say(new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("li").textContent)"""
        outcome = call(app(form(attributes), on_submit(search) if way == "fetch" else ""))
        assert (outcome.status, site.requests["/find"]) == ("ok", SAVED)
        assert "Three notes match" in shown(outcome)

    @both
    def test_a_form_that_answers_by_itself_is_ok_without_a_request(self, app, site):
        outcome = call(app(form(), on_submit('event.respondWith(Promise.resolve("kept in this browser"))')))
        assert (outcome.status, outcome.output, site.requests["/save"]) == ("ok", "kept in this browser", [])


class TestOneDeadline:
    @pytest.fixture
    def polling(self, app, site):
        """A page that polls, and whose write is never answered."""
        site.delay("/save", None)
        site.delay("/poll", 0.3)
        return app(form(), 'setInterval(() => fetch("/poll"), 200);' + on_submit("await post()"))

    def test_polling_does_not_extend_the_timeout(self, polling, site):
        outcome = outcome_of(polling.call, "save", MILK, timeout=1, wait=4)
        assert (outcome.status, site.requests["/save"]) == ("unknown", SAVED)

    @pytest.mark.timeout(20)
    @pytest.mark.parametrize("way", ["form", "click"])
    def test_cancel_answers_promptly_on_a_polling_page(self, polling, site, way):
        if way == "form":
            waiting = polling.call("save", MILK, wait=0.5)
        else:
            waiting = polling.act("click", ref(polling, "button"), wait=0.5)
        site.await_request("/save")
        began = time.monotonic()
        outcome = outcome_of(polling.resume, waiting.call_id, "cancel")
        assert time.monotonic() - began < 3
        assert (outcome.status, outcome.reason) == ("unknown", "cancelled")

    @both
    @pytest.mark.parametrize("name", ["send", "save"], ids=["script", "form"])
    def test_a_call_that_timed_out_on_a_busy_page_never_starts(self, app, site, name):
        block = (
            'const request = new XMLHttpRequest(); request.open("GET", "/gate/free", false); request.send();'
        )
        page = app(form(), TICKING + f'tool("send", () => post()); gate("block").then(() => {{ {block} }});')
        assert len(page.tools()) == 2
        site.open_gate("block")
        site.await_request("/gate/free")
        outcome = outcome_of(page.call, name, MILK, timeout=0.5, wait=PATIENCE)
        site.open_gate("free")
        await_ticks(site)
        assert site.requests["/save"] == []
        assert outcome.status in ("refused", "unknown")


@both
class TestWhatACallSetsInMotion:
    @pytest.mark.parametrize(
        "move", ['location.hash = "#/results"', 'history.pushState(null, "", "/results")']
    )
    def test_tools_that_register_after_a_route_change_come_with_the_outcome(self, app, move):
        page = app(
            script=f'tool("search", () => {{ {move}; setTimeout(() => tool("results"), 100); return "started"; }})'
        )
        outcome = call(page, {}, "search")
        assert outcome.output == "started"
        assert [tool.name for tool in (outcome.changes.added if outcome.changes else [])] == ["results"]

    def test_the_next_call_sees_the_end_of_a_react_transition(self, app, site):
        site.respond("/order")
        page = app("<main></main>" + script_tag(site, react_app("cart")))
        for quantity in range(1, 6):
            page.call("set_qty", {"n": quantity})
            page.call("order")
        assert site.requests["/order"] == [{"quantity": [str(quantity)]} for quantity in range(1, 6)]

    @pytest.mark.parametrize("wrapper", ["page", "adapter"])
    def test_a_navigation_from_a_wrapped_timer_belongs_to_the_call(self, request, site, wrapper):
        wrap = (
            "const real = setTimeout; window.setTimeout = (run, ms, ...more) => real(() => run(...more), ms);"
        )
        leave = 'tool("leave", () => { setTimeout(() => location = "/done", 50); return never(); });'
        site.page("Your notes", path="/done")
        browser = request.getfixturevalue("browser" if wrapper == "page" else "adapted")
        page = browser.open(site.page(form(), (wrap if wrapper == "page" else "") + leave, "/app"))
        if wrapper == "adapter":
            site.respond("/save", 204)
            page.call("by_http")
        outcome = call(page, {}, "leave")
        assert (outcome.status, outcome.output, len(site.requests["/done"])) == ("ok", "Your notes", 1)

    @pytest.mark.parametrize("origin", ["url", "other"], ids=["same site", "cross-site"])
    @pytest.mark.parametrize(
        "delay",
        ["for (const until = Date.now() + 300; Date.now() < until; );", "await pause(50);"],
        ids=["blocks", "awaits a timer"],
    )
    def test_a_value_returned_just_after_navigating_is_the_output(self, app, site, origin, delay):
        target = f"{getattr(site, origin)}/done"
        page = app(script=f'tool("leave", async () => {{ location = "{target}"; {delay} return "note 7"; }})')
        outcome = call(page, {}, "leave")
        assert (outcome.status, outcome.output, outcome.url) == ("ok", "note 7", target)
        assert len(site.requests["/done"]) == 1


@pytest.fixture
def adapted(shared):
    adapter = Path(__file__).with_name("statuses.yaml")
    browser = shared("statuses", lambda: pywebmcp.launch(adapter=adapter, confirm=lambda request: True))
    yield browser
    for page in browser.pages:
        page.close()


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("by_submit", ""),
        ("by_click", on_submit("const html = await (await post()).text(); document.body.innerHTML = html")),
        ("by_http", ""),
    ],
    ids=["submit", "click and fetch", "http"],
)
class TestAdapterSteps:
    def form(self, more=""):
        return f"<form id=f method=post action=/save>{FIELD}{more}<button>Save</button></form>"

    @pytest.fixture
    def run(self, adapted, site, name, script):
        page = adapted.open(site.page(self.form(), HELPERS + script, "/app"))
        return lambda: call(page, {}, name)

    def test_a_saved_form_is_ok(self, run, site):
        site.respond("/save", 303, Location="/done")
        site.page("Your notes", path="/done")
        assert (run().status, site.requests["/save"]) == ("ok", SAVED)

    def test_an_expired_sign_in_fails(self, run, site):
        expire_sign_in(site)
        outcome = run()
        assert (outcome.status, outcome.reason, site.requests["/save"]) == (
            "failed",
            "sign_in_required",
            SAVED,
        )

    @pytest.mark.parametrize(
        ("mark", "status"),
        [
            ("<p class=error>{}</p>", "failed"),
            ("<section role=tabpanel hidden><p class=error-message>{}</p></section>", "failed"),
            ("{}", "unknown"),
        ],
        ids=["marked", "hidden panel", "no mark"],
    )
    def test_a_form_that_comes_back_is_not_ok(self, run, site, mark, status):
        site.page(self.form(mark.format("A slug is required")), path="/save")
        outcome = run()
        assert (outcome.status, site.requests["/save"]) == (status, SAVED)
        assert "A slug is required" in shown(outcome)


NAMES = ["JSON", "Map", "Text"]
GLOBALS = {
    "toJSON": 'Array.prototype.toJSON = function () { return `[${this.join(", ")}]`; };',
    "var": "".join(f"var {name} = {{}};" for name in NAMES),
    "function": "".join(f"function {name}() {{}}" for name in NAMES),
    "class": "".join(f"class {name} {{}}" for name in NAMES),
    "const": "".join(f'const {name} = "mine";' for name in NAMES),
}


@both
@pytest.mark.parametrize("declarations", GLOBALS.values(), ids=GLOBALS)
def test_a_pages_own_globals_change_nothing(app, site, declarations):
    fields = FIELD + "<select name=size><option>S<option>L</select>"
    script = on_submit("await post(); say(`Saved ${f.elements.title.value}`)")
    script += 'tool("join", ({words}) => words.join("+"));'
    page = app(f"<script>{declarations}</script><p>Some plain words</p>{form(fields=fields)}", script)

    assert sorted(tool.name for tool in page.tools()) == ["join", "save"]
    assert page.tool("save").input_schema["properties"]["size"]["enum"] == ["S", "L"]
    assert call(page, {"words": ["a", "b"]}, "join").output == "a+b"
    assert call(page, MILK | {"size": "L"}).status == "ok"
    assert site.requests["/save"] == [{"title": ["milk"], "size": ["L"]}]

    assert "Some plain words" in page.read().output
    page.act("type", ref(page, r'\w+ "Title"'), "tea")
    outcome = click(page)
    assert (outcome.status, site.requests["/save"][-1]["title"]) == ("ok", ["tea"])
    assert "Saved tea" in outcome.output
