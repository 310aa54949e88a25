"""tools.js as an in-page agent meets it, with no bridge: in Chromium with and without WebMCP."""

import gzip
import json
from contextlib import closing

import pytest
from starlette.responses import Response
from support.drivers import Chromium
from support.runners import ROOT as REPOSITORY
from support.site_pages import HELPERS, ROOT, Hotel

from pywebmcp import ConfigError, js
from pywebmcp.site import Site
from pywebmcp.site.headers import origin_trial, permissions_policy


class Proxy:
    """Stands between browser and app: counts requests, and can spoil the answer to a call."""

    def __init__(self):
        self.requests, self.spoil, self.run_first = [], None, False

    def count(self, ending):
        return sum(path.endswith(ending) for path, _ in self.requests)

    def around(self, app):
        async def proxy(scope, receive, send):
            if scope["type"] != "http":
                return await app(scope, receive, send)
            self.requests.append((scope["path"], dict(scope["headers"])))
            if not (self.spoil and scope["method"] == "POST"):
                return await app(scope, receive, send)

            async def drop(message):
                pass

            spoiled, self.spoil = self.spoil, None
            if self.run_first:
                await app(scope, receive, drop)
            return await spoiled(scope, receive, send)

        return proxy


@pytest.fixture(scope="module", params=["native", "polyfill"])
def chromium(request):
    with closing(Chromium(*["--enable-blink-features=WebMCP"] * (request.param == "native"))) as driver:
        driver.native = request.param == "native"
        yield driver


@pytest.fixture
def proxy():
    return Proxy()


@pytest.fixture
def hotel(web, proxy, monkeypatch):
    serve = web.serve
    monkeypatch.setattr(
        web, "serve", lambda site, root: serve(site, root, lambda app: app.add_middleware(proxy.around))
    )
    hotel = Hotel(web, exposed_to=["https://portal.example"])
    for path, cookie in ("/in", "user=mina"), ("/out", "user=; Max-Age=0"):
        hotel.app.page(path, "", {"Set-Cookie": f"{cookie}; Path=/; HttpOnly"})
    yield hotel
    hotel.release.set()


@pytest.fixture
def run(chromium, hotel):
    """Runs the body of an async function in the hotel's page. `run.open` loads one first."""

    def run(body):
        return chromium.evaluate(f"async () => {{ {body} }}")

    def open(path="/", user="mina"):
        chromium.open(hotel.app.login_url(user, path) if user else f"{hotel.app.url}/logout?next={path}")
        chromium.evaluate(HELPERS)

    run.open = open
    return run


def error_of(text):
    result = json.loads(text)
    assert result["isError"]
    return *result["_meta"].values(), result["content"][0]["text"]


@pytest.mark.parametrize("web", ["starlette"], indirect=True)
class TestInABrowser:
    def test_the_polyfill_is_fetched_only_where_needed(self, run, chromium, proxy):
        run.open()
        assert proxy.count("/polyfill.js") == (not chromium.native)

    def test_the_list_follows_navigation_and_an_httponly_sign_in(self, run):
        run.open(user=None)
        assert run(f"""
          history.pushState(null, "", "{ROOT}/예약/1");
          await listed("on_booking_pages");
          history.back();
          await listed("on_booking_pages", false);
          for (let round = 0; round < 3; round++) {{
            await fetch("{ROOT}/in", {{method: "POST"}});
            await listed("book");
            await fetch("{ROOT}/out", {{method: "POST"}});
            await listed("book", false);
          }}
          return names();""").count("search_rooms")

    def test_a_chatty_page_costs_few_lists(self, run, proxy):
        run.open(user=None)
        run(f"""
          // With no delay, only the back-off can save requests.
          window.setTimeout = (task) => queueMicrotask(task);
          for (let n = 0; n < 64; n++) await (await fetch(`{ROOT}/poll/${{n}}?t=${{n}}`)).text();
          await fetch("{ROOT}/in");
          await listed("book");""")
        assert proxy.count("/webmcp/tools") <= 10

    def test_regions_address_and_event(self, run, hotel):
        hotel.page("/other", lambda: "")
        run.open()
        seen = run(f"""
          const seen = [], shown = () => document.querySelector("main").textContent;
          document.addEventListener("webmcp:result", ({{detail}}) => seen.push([detail, shown()]));
          await call("book", {{room: "a"}});
          await call("go", {{to: "{ROOT}/other", push: true}});
          seen.push(location.pathname);
          history.back();
          await new Promise((done) => new MutationObserver(done).observe(document, {{subtree: true, childList: true}}));
          return [...seen, shown()];""")
        assert seen[0] == [{"tool": "book", "input": {"room": "a"}, "result": {"booking": 1}}, "1 bookedat /"]
        assert (seen[1][1], *seen[2:]) == ("1 bookedat /other", f"{ROOT}/other", "1 bookedat /")

    def test_a_form_swapped_in_by_htmx_takes_the_name_and_gives_it_back(self, run, hotel):
        htmx = (REPOSITORY / "node_modules/htmx.org/dist/htmx.min.js").read_text()
        hotel.app.page("/htmx.js", htmx, {"Content-Type": "text/javascript"})
        hotel.app.page("/with", lambda request: hotel.form(autosubmit=True))
        hotel.app.page("/예약/1", "<p>No form</p>")
        buttons = (
            f'<script src="{ROOT}/htmx.js"></script><div id=slot></div>'
            f'<button id=show hx-get="{ROOT}/with" hx-target=#slot></button>'
            f'<button id=hide hx-get="{ROOT}/예약/1" hx-target=#slot hx-push-url=true></button>'
            f'<button id=leave hx-post="{ROOT}/out" hx-swap=none></button>'
        )
        hotel.page("/", lambda: buttons, headers={})
        run.open()
        assert run("""
          const problems = [], results = [];
          console.warn = (...args) => problems.push(`${args}`);
          const bookIsForm = (wanted) => until((tools) => tools.some((tool) =>
            tool.name === "book" && JSON.stringify(tool.inputSchema).includes("maxLength") !== wanted));
          show.click();
          await bookIsForm(true);
          results.push(await call("book", {room: "a"}));
          hide.click();
          await listed("on_booking_pages");
          await bookIsForm(false);
          results.push(await call("book", {room: "b"}));
          leave.click();
          await listed("book", false);
          return [problems, results];""") == [[], ['{"booking":1}', '{"booking":2}']]

    @pytest.mark.parametrize("as_form", [False, True])
    def test_a_lost_answer_names_the_key_that_makes_a_retry_safe(self, run, hotel, proxy, as_form):
        hotel.page("/", lambda: hotel.form(autosubmit=True) if as_form else "")
        run.open()
        proxy.spoil, proxy.run_first = Response("<h1>Bad gateway</h1>", 502), True
        status, _, text = error_of(run('return call("book", {room: "a"})'))
        assert status == "unknown" and "HTTP 502" in text and "<h1>" not in text
        key = text.split('"')[1]
        assert run(f'return call("book", {{room: "a", idempotency_key: "{key}"}})') == '{"booking":1}'
        assert run('return call("book", {room: "a"})') == '{"booking":2}'

    def test_what_stands_in_front_of_the_app(self, run, proxy):
        run.open()
        for response, expected in [
            (Response(None, 302, {"Location": "/login"}), ("refused", "sign_in_required")),
            (Response("<p>Slow down", 429), ("refused", "http_error")),
            (Response('{"message": "down"}', 503, media_type="application/json"), ("failed", "no_response")),
            (Response("<p>Portal", 200), ("failed", "no_response")),
        ]:
            proxy.spoil = response
            assert error_of(run('return call("echo", {text: "a"})'))[:2] == expected
        run.open()
        run('await call("echo", {text: "a"})')
        (visitor,) = {headers[b"webmcp-visitor"] for path, headers in proxy.requests if "/call/" in path}
        assert len(visitor) == 36

    def test_cancelling_aborts_the_request(self, run, hotel):
        run.open()
        gets_signal = run("""
          let given;
          await document.modelContext.registerTool({name: "probe", description: "x", execute(_, o) { given = !!o; }});
          await call("probe");
          const real = fetch;
          window.fetch = (...args) => (window.request ??= real(...args));
          window.stop = new AbortController();
          call("slow", {}, stop).catch(() => {});
          return given;""")
        assert hotel.entered.wait(20)
        if not gets_signal:  # Chromium 150, where the request runs to its end
            hotel.release.set()
        ending = run(
            "stop.abort(); return request.then((response) => response.status, (error) => error.name)"
        )
        assert ending == ("AbortError" if gets_signal else 200)

    def test_a_browser_only_tool(self, run):
        run.open()
        good, bad = run("""
          await tool({name: "half", description: "Halve", execute({n}, {signal}) {
            if (n % 2) throw new Error("Give an even number.");
            return [n / 2, signal.aborted];
          }});
          await sync();
          return [await call("half", {n: 4}), await call("half", {n: 3})];""")
        assert good == "[2,false]"
        assert error_of(bad) == ("failed", "tool_error", "Give an even number.")

    def test_a_form_inside_the_region_that_it_refreshes(self, run, hotel):
        hotel.page("/", lambda: f"<div data-webmcp-region=count>{hotel.form(autosubmit=True)}</div>")
        run.open()
        assert run("""
          const [old] = document.forms;
          const replaced = new Promise((done) => new MutationObserver(done).observe(old.parentNode, {childList: true}));
          const result = await call("book", {room: "a"});
          await replaced;
          return [result, old.isConnected, await call("book", {room: "a"})];""") == [
            '{"booking":1}',
            False,
            '{"booking":2}',
        ]

    def test_a_portal_sees_the_tools_only_if_they_are_exposed_to_it(self, web, chromium, site):
        for exposed, policy, expected in [(site.other, True, True), ([], True, False)]:
            hotel = Hotel(web, exposed_to=exposed)
            tell = f'import {{ sync }} from "{ROOT}/webmcp/tools.js"; await sync(); parent.postMessage("ready", "*");'
            hotel.page("/", lambda tell=tell: f"<script type=module>{tell}</script>", headers={})
            site.respond("/polyfill.js", body=js.source("polyfill"), Content_Type="text/javascript")
            site.page(
                "<script src=/polyfill.js></script><script>ready = new Promise((done) => "
                'addEventListener("message", ({data}) => data === "ready" && done()))</script>'
                f'<iframe allow=tools src="{hotel.home}"></iframe>',
                **permissions_policy(hotel.app.origin, own=policy),
            )
            chromium.open(site.other)
            listed = chromium.evaluate(
                "async (origin) => (await ready, await document.modelContext.getTools({fromOrigins: [origin]})).length",
                hotel.app.origin,
            )
            assert bool(listed) == expected


def test_the_bundle_is_small():
    assert len(gzip.compress(js.source("tools").encode())) < 4000


def test_header_helpers():
    assert origin_trial(" QUJD+/==\n", "REVG") == {"Origin-Trial": "QUJD+/==, REVG"}
    assert permissions_policy(own=False) == {"Permissions-Policy": "tools=()"}
    assert permissions_policy(["https://Help.example/"], keep="camera=(), tools=*") == {
        "Permissions-Policy": 'camera=(), tools=(self "https://help.example")'
    }
    with pytest.raises(ConfigError, match="base64"):
        origin_trial("QUJD\r\nX: y")
    for origin in "*", "http://portal.example", "https://a.example/path", 'https://a"b':
        with pytest.raises(ConfigError, match="not a secure origin"):
            Site(exposed_to=[origin])
