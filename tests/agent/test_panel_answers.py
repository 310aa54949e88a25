"""How the chat panel shows answers, forms and its own words, in real browsers. Only the model is fake."""

import json
import re
from contextlib import closing
from html import escape
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from support.chromium import persons_browser
from support.drivers import Firefox
from support.model import Writing, call, cut_off, results
from support.presses import GAPS_MS, centre, double_click

from pywebmcp import js
from pywebmcp.agent.chat import add_chat
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.starlette import mount

slow = pytest.mark.slow

SOURCES = js.path("panel").parents[1] / "chat"
STRICT = (
    "default-src 'none'; script-src 'nonce-n'; style-src 'nonce-n'; connect-src 'self'; img-src data:; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
PAGE = """<!doctype html><html lang={lang}><meta charset=utf-8><link rel=icon href="data:,">
<meta name=viewport content="width=device-width">
<style nonce=n>
  html {{ color-scheme: light dark }} body {{ margin: 0 }}
  form {{ margin-top: {above}px; width: {width}; height: {height}px; display: grid; align-content: space-between }}
</style>
<script nonce=n src=/webmcp/polyfill.js></script><script type=module nonce=n src=/webmcp/chat/panel.js></script>
<form toolname=order tooldescription="Order a dish"><input name=dish><button>Order</button></form>
<webmcp-chat open words="{words}"></webmcp-chat>
<script nonce=n>
  window.violations = [];
  addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
  document.forms[0].onsubmit = (event) => {{
    event.preventDefault();
    event.respondWith?.(window.hangs ? new Promise(() => {{}}) : Promise.resolve("Ordered"));
  }};
</script>"""
DEFAULTS = {"lang": "en", "words": "{}", "above": 0, "width": "200px", "height": 80}
DESKTOP, PHONE = {"width": 1100, "height": 680}, {"width": 390, "height": 700}
LONG = "".join(f"Paragraph {n}.\n\n" for n in range(60))
RICH = """## Free rooms

**Cedar** has *six* seats &amp; `<hdmi>`. **한라실(3층)**은 10~11시, 12~13시에 비어 있습니다.

3. See [the plan](/plan?a=1&amp;b=2)
4. Ask [the desk](https://desk.example/help)

| Room | Seats |
|---|--:|
| Cedar | 6 |

```
book("Cedar")
```"""


@pytest.fixture(scope="module")
def url(model, tmp_path_factory):
    def page(request):
        values = {name: escape(str(value)) for name, value in (DEFAULTS | dict(request.query_params)).items()}
        return HTMLResponse(PAGE.format(**values), headers={"Content-Security-Policy": STRICT})

    store = SqliteStore(tmp_path_factory.mktemp("store") / "keys.db")
    site, app = Site(lambda request: request.cookies.get("user", "mina") or None, store=store), Starlette()
    add_chat(site, model.name, base_url=model.url, per_minute=500)
    mount(app, site)
    app.add_route("/", page)
    with serve(app) as url:
        yield url


@pytest.fixture(scope="module", params=["native", pytest.param("polyfill", marks=slow)])
def chromium(request):
    with persons_browser(native=request.param == "native") as endpoint, sync_playwright() as playwright:
        yield playwright.chromium.connect_over_cdp(endpoint)


@pytest.fixture
def page(chromium, url):
    with closing(chromium.new_context(base_url=url, viewport=DESKTOP)) as context:
        page = context.new_page()
        page.goto("/")
        yield page


def say(page, text="Go"):
    page.locator("textarea").fill(text)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_answer_appears_as_it_is_written_and_says_how_it_ended(page, model):
    stopped, failing, whole = Writing("**Cedar** is"), Writing("Pine is"), Writing("Oak")
    model.script(stopped, failing, whole, cut_off("Elm is"), " \n")
    say(page)
    expect(page.locator(".writing strong")).to_have_text("Cedar")
    press(page, "Stop")
    stopped.await_hang_up()
    expect(page.locator(".assistant p")).to_have_text(["Cedar is", "The answer was interrupted."])

    press(page, "Continue")
    expect(page.locator(".writing")).to_have_text("Pine is")
    failing.fail()
    expect(page.get_by_role("status")).to_contain_text("could not answer")
    expect(page.locator(".assistant p")).to_have_text(["Pine is", "The answer was interrupted."])

    press(page, "Continue")
    expect(page.locator(".writing")).to_have_attribute("aria-busy", "true")
    whole.write(" is free.")
    whole.end()
    expect(page.locator(".assistant")).to_have_text("Oak is free.")
    assert [each["role"] for each in model.requests[-1]["messages"]] == ["system", "user"]

    marks = ["The answer was cut off at its length limit.", "The assistant gave an empty answer."]
    for count in 1, 2:
        say(page)
        expect(page.locator(".mark")).to_have_text(marks[:count])
    page.reload()
    expect(page.locator(".assistant p")).to_have_text(["Oak is free.", "Elm is", *marks])


def test_markdown_is_shown_and_can_load_and_run_nothing(page, model, url):
    unsafe = (
        "<img src=/x onerror=alert(1)>\n\n![A chart](/x.png) <b>tag</b> [a](javascript:alert(1)) "
        "[b](JaVaScript:alert(1)) [c](data:text/html,x) [d](https://bank.example@other.example)"
    )
    model.script(RICH, unsafe)
    say(page, "**As typed**")
    answer = page.locator(".assistant").last
    expect(answer.locator("h3, strong, em, code, th, pre")).to_have_text(
        ["Free rooms", "Cedar", "six", "<hdmi>", "한라실(3층)", "Room", "Seats", 'book("Cedar")']
    )
    expect(answer).to_contain_text("seats & <hdmi>. 한라실(3층)은 10~11시, 12~13시에")
    expect(answer.locator("ol[start='3'] li")).to_have_text(["See the plan", "Ask the desk (desk.example)"])
    assert answer.locator("a").evaluate_all("all => all.map((a) => [a.href, a.target, a.rel])") == [
        [f"{url}/plan?a=1&b=2", "", ""],
        ["https://desk.example/help", "_blank", "noopener noreferrer"],
    ]
    expect(page.locator(".user")).to_have_text("**As typed**")
    say(page)
    expect(answer.locator("*")).to_have_text(["<img src=/x onerror=alert(1)>", "A chart <b>tag</b> a b c d"])
    assert page.evaluate("violations") == []
    assert "Markdown" in model.requests[0]["messages"][0]["content"]


def test_a_long_answer_opens_at_its_start_and_leaves_a_reader_in_place(page, model):
    model.script(LONG, writing := Writing(LONG))
    say(page)
    first = page.locator(".assistant, .writing").last.get_by_text("Paragraph 0.")
    expect(page.locator(".assistant")).to_be_visible()
    expect(first).to_be_in_viewport(ratio=1)
    page.reload()
    expect(first).to_be_in_viewport(ratio=1)

    say(page)
    expect(page.locator(".writing")).to_contain_text("Paragraph 59.")
    expect(first).to_be_in_viewport(ratio=1)
    log = page.get_by_role("log")
    log.evaluate("log => log.scrollTop = log.scrollHeight")
    writing.write("More.\n\n" * 30 + "Followed.\n\n")
    expect(page.get_by_text("Followed.")).to_be_in_viewport()
    place = log.evaluate("log => log.scrollTop -= 500")
    writing.write(LONG)
    writing.end()
    expect(page.locator(".assistant")).to_have_count(2)
    assert log.evaluate("log => log.scrollTop") == place


@pytest.mark.parametrize(
    ("gap", "latency"),
    [(150, 0), *(pytest.param(gap, latency, marks=slow) for gap in GAPS_MS for latency in (1, 300))],
)
def test_a_double_click_on_send_or_stop_does_one_thing(page, model, gap, latency):
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": latency, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions)
    model.script(writing := Writing("Cedar"))
    page.locator("textarea").fill("Go")
    double_click(page, centre(page.get_by_role("button", name="Send")), gap, counted=False)
    expect(page.locator(".writing")).to_have_text("Cedar")
    page.locator("textarea").fill("Not yet")
    double_click(page, centre(page.get_by_role("button", name="Stop")), gap, counted=False)
    writing.await_hang_up()
    expect(page.get_by_role("status")).to_have_text("Stopped.")
    expect(page.locator(".user")).to_have_text(["Go"])


@pytest.mark.parametrize(
    ("submitted", "label", "status"),
    [(False, "Not run", "refused"), pytest.param(True, "Outcome unknown", "unknown", marks=slow)],
)
def test_stopping_a_form(page, model, submitted, label, status):
    page.evaluate("window.hangs = true")
    model.script(call("order", dish="Soup"), "The end")
    say(page)
    expect(page.locator("input")).to_have_value("Soup")
    expect(page.locator(".call.form")).to_be_visible()  # the form is elsewhere, so the panel stays whole
    if submitted:
        press(page, "Order")
    press(page, "Stop")
    expect(page.locator("summary span")).to_have_text(label)
    press(page, "Continue")
    expect(page.locator(".assistant")).to_have_text("The end")
    assert results(model.requests[-1])[0][0]["status"] == status


@pytest.mark.parametrize(
    ("size", "above", "height"),
    [
        (PHONE, 1500, 300),
        pytest.param(PHONE, 0, 300, marks=slow),
        pytest.param(DESKTOP, 1500, 300, marks=slow),
        pytest.param(DESKTOP, 100, 300, marks=slow),
    ],
)
def test_the_panel_makes_way_for_a_form(page, model, size, above, height):
    page.set_viewport_size(size)
    page.goto(f"/?above={above}&height={height}&width=auto")
    model.script(call("order", dish="Soup"), "The end")
    say(page)
    expect(page.locator("input")).to_have_value("Soup")
    expect(page.locator("footer p")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_in_viewport(ratio=1)
    expect(page.locator("form")).to_be_in_viewport(ratio=1)
    form, panel = page.locator("form").bounding_box(), page.locator("section").bounding_box()
    assert panel["y"] + panel["height"] <= form["y"] or form["y"] + form["height"] <= panel["y"]
    press(page, "Order")
    expect(page.locator(".assistant")).to_be_in_viewport()


def test_its_words_follow_the_page_and_the_site(page, model, url):
    page.goto("/?lang=ko-KR&words=" + json.dumps({"Stop": "<b>그만</b>", "Close": "접기"}))
    model.script(call("order", dish="Soup"), 500)
    say(page)
    expect(page.locator("summary span")).to_have_text("제출 대기 중")
    press(page, "<b>그만</b>")
    expect(page.locator(".call pre")).to_have_text("양식을 제출하기 전에 중지했습니다.")
    press(page, "계속")
    expect(page.get_by_role("status")).to_contain_text("도우미가 답변하지 못했습니다")
    expect(page.locator("header > *")).to_have_text(["도우미", "새 대화", "접기"])

    page.evaluate("document.documentElement.lang = 'kok'")
    expect(page.locator("header > *")).to_have_text(["Assistant", "New chat", "접기"])
    expect(page.locator("summary span")).to_have_text("Not run")
    with page.expect_console_message(lambda message: "JSON object" in message.text):
        page.locator("webmcp-chat").evaluate("panel => panel.setAttribute('words', '{Close')")
    expect(page.get_by_role("button", name="Close")).to_be_visible()


@slow
def test_errors_of_the_network_and_the_limit_are_explained(page):
    limit = {"status": 429, "headers": {"Retry-After": "50"}}
    broken = {"content_type": "text/event-stream", "body": 'data: {"delta": "Cedar"}\n\ndata: {"te'}
    replies = iter([limit, broken])
    page.route(
        "**/webmcp/chat",
        lambda route: route.fulfill(**next(replies)) if route.request.method == "POST" else route.fallback(),
    )
    say(page)
    expect(page.get_by_role("status")).to_have_text(re.compile(r"limit\. Try again after \d\d:\d\d:\d\d\."))
    press(page, "Continue")
    expect(page.get_by_role("status")).to_contain_text("connection was lost")
    expect(page.locator(".assistant p")).to_have_text(["Cedar", "The answer was interrupted."])


def test_korean_has_every_phrase_and_no_other():
    korean = json.loads((SOURCES / "ko.json").read_text(encoding="utf-8"))
    package = SOURCES.parents[1]
    scripts = "".join(file.read_text(encoding="utf-8") for file in SOURCES.glob("*.js"))
    server = "".join(
        Path(package, name).read_text("utf-8") for name in ("agent/chat/__init__.py", "site/_call.py")
    )
    shown = re.findall(r'(?:translate|Error|Notice|refused|settle)\(\s*"([^"]+)"', scripts)
    assert [phrase for phrase in shown if phrase not in korean] == []
    assert [phrase for phrase in korean if f'"{phrase}"' not in scripts + server] == []
    for english, text in korean.items():
        assert sorted(re.findall(r"{\w+}", english)) == sorted(re.findall(r"{\w+}", text))


@slow
def test_the_main_path_in_firefox(url, model):
    def find(selector, then="found.textContent"):
        return firefox.evaluate(
            f"""async (selector) => {{
              for (;;) {{
                const root = document.querySelector("webmcp-chat").shadowRoot;
                const found = root?.querySelector(selector) ?? document.querySelector(selector);
                if (found?.checkVisibility()) return {then};
                await new Promise((resolve) => setTimeout(resolve, 20));
              }}
            }}""",
            selector,
        )

    def act(kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        firefox.send("input.performActions", {"context": firefox.context, "actions": [source]})

    def click(selector):
        box = find(selector, "found.getBoundingClientRect()")
        at = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        act(
            "pointer",
            {"type": "pointerMove"} | at,
            *({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")),
        )

    def send():
        click("textarea")
        act("key", *({"type": f"key{way}", "value": key} for key in "Go" for way in ("Down", "Up")))
        click(".send")

    model.script(call("order", dish="Soup"), writing := Writing("**Soup**"), stopped := Writing("Next"))
    with closing(Firefox()) as firefox:
        firefox.open(f"{url}/?lang=ko&above=1500&height=300&width=auto")
        send()
        assert "양식을 채웠습니다" in find("footer p")
        click("form[data-tool-form-active] button")
        assert find(".writing strong") == "Soup"
        writing.write(f"\n\n{LONG}")
        writing.end()
        in_view = (
            "found.getBoundingClientRect().top >= root.querySelector('.log').getBoundingClientRect().top"
        )
        assert find(".assistant", in_view)
        assert results(model.requests[1])[0][1]["output"] == "Ordered"
        send()
        assert find(".writing") == "Next"
        click("textarea + button")
        stopped.await_hang_up()
        assert find(".mark") == "답변이 도중에 끊겼습니다."
        assert firefox.evaluate("() => violations") == []
