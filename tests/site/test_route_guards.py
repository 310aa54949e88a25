"""What guards a FastAPI route guards its tool too, with no option set."""

import http.client
import logging
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from typing import Annotated

import httpx2
import pytest
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.testclient import TestClient
from support.faces import outcome_of
from support.site import Server
from support.site_mcp import agent, status
from support.site_routes import call_route, follow

from pywebmcp import ConfigError
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.fastapi import mount, publish

KEY = "idempotency_key"
MINA = {"Cookie": "user=mina"}


def build(folder, authenticate=lambda request: request.cookies.get("user"), **options):
    app, ran = FastAPI(), []
    site = Site(
        authenticate, verify_token={"token": "mina"}.get, store=SqliteStore(folder / "keys"), max_body=999
    )

    @app.get("/")
    def home():
        page = HTMLResponse('<script type="module" src="webmcp/tools.js"></script>')
        page.set_cookie("user", "mina")
        return page

    @app.get("/files/{name}")
    def read(name: str):
        """Read a file."""
        ran.append(name)
        return f"content of {name}"

    @app.delete("/files/{name}")
    def remove(name: str, request: Request, response: Response):
        """Remove a file."""
        ran.append(name)
        response.set_cookie("removed", "yes")
        return [request.cookies.get("user"), len(ran)]

    publish(site, app, read, **options)
    publish(site, app, remove, **options)
    mount(app, site)
    return SimpleNamespace(app=app, site=site, ran=ran)


def guard(app):
    async def guarded(scope, receive, send):
        closed = scope.get("path") == "/files/wrapped"
        await (PlainTextResponse("Closed.", 403) if closed else app)(scope, receive, send)

    return guarded


@contextmanager
def reverse_proxy(upstream):
    """Serves the app under /shop, of which it tells the app nothing, and has rules of its own."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not self.path.startswith("/shop/") or self.path.partition("?")[0] == "/shop/files/proxied":
                return self.send_error(403)
            connection = http.client.HTTPConnection(upstream.removeprefix("http://"))
            path, headers = self.path.removeprefix("/shop"), dict(self.headers)
            if "/no-headers" in path:
                headers = {name: each for name, each in headers.items() if "webmcp" not in name.lower()}
            if "/no-query" in path:
                path = path.partition("?")[0]
            connection.request(self.command, path, body, headers)
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for header in reply.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.read())
            return connection.close()

        do_GET = do_POST = do_DELETE = relay

        def log_message(self, *args):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/shop"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    served = build(tmp_path_factory.mktemp("routes"))
    with serve(guard(served.app)) as upstream, reverse_proxy(upstream) as served.url:
        yield served


@pytest.fixture
def shop(served):
    served.ran.clear()
    return served


def reason(response):
    return response.json()["_meta"]["pywebmcp/reason"]


@pytest.mark.usefixtures("mode")
def test_a_page_tool_passes_a_wrapper_and_a_reverse_proxy(shop, browser, mode):
    page = browser.open(f"{shop.url}/")
    for tool in "read", "remove":
        for name in "wrapped", "proxied":
            outcome = outcome_of(page.call, tool, {"name": name})
            assert outcome.status == "refused" and "403" in outcome.error
    assert shop.ran == []

    assert page.call("read", {"name": "메모 ?#%2F"}).output == "content of 메모 ?#%2F"
    repeats = [page.call("remove", {"name": "a", KEY: f"열쇠 {mode}"}).output for _ in range(2)]
    assert (repeats, shop.ran) == ([["mina", 2]] * 2, ["메모 ?#%2F", "a"])


def test_a_write_runs_once_behind_a_cdn_that_drops_our_headers_or_the_query(shop, browser):
    page = browser.open(f"{shop.url}/")
    for name in ["no-headers", "no-query"] * 2:
        page.call("remove", {"name": name, KEY: name})
    assert shop.ran == ["no-headers", "no-query"]


def test_an_app_and_its_sub_app_each_publish_their_own_routes(tmp_path):
    outer, inner = build(tmp_path), build(tmp_path / "inner")
    outer.app.mount("/inner", inner.app)
    for root in "", "/inner":
        assert call_route(TestClient(outer.app), "remove", {"name": "a"}, root, MINA).json() == ["mina", 1]
    assert outer.ran == inner.ran == ["a"]


def test_a_preflight_is_answered_beside_a_mount_that_takes_every_path():
    app, site = FastAPI(), Site(allowed_origins=["https://app.example"])
    app.put("/note", name="write", summary="Write")(lambda: None)
    app.mount("/", FastAPI())
    publish(site, app, "PUT /note")
    for origin, expected in ("https://app.example", 200), ("https://other.example", 403):
        headers = {"Origin": origin, "Access-Control-Request-Method": "PUT"}
        response = TestClient(app).options("/note?webmcp-call=/webmcp/write,k", headers=headers)
        assert response.status_code == expected
        assert ("access-control-allow-origin" in response.headers) == (expected == 200)


def test_the_route_sees_only_its_own_query():
    app, site = FastAPI(), Site()

    @app.get("/echo")
    def echo(request: Request, q: str = ""):
        """Echo."""
        return request.url.query

    publish(site, app, echo, public=True)
    mount(app, site)
    assert [call_route(TestClient(app), "echo", each).json() for each in ({}, {"q": "&"})] == ["", "q=%26"]


@pytest.mark.parametrize("input", [{"name": {"a": 1}}, {"name": None}, {"q": ["a", "b"]}, {"tags": [{}]}])
def test_what_a_url_would_turn_into_other_text_is_refused(input):
    app, site = FastAPI(), Site()

    @app.get("/{name}")
    def find(name: str, q: str | None = None, tags: Annotated[list[str] | None, Query()] = None):
        """Find."""
        return tags

    publish(site, app, find, public=True)
    mount(app, site)
    good = {"name": "a", "q": None, "tags": ["b", "c"]}
    assert call_route(TestClient(app), "find", good).json() == ["b", "c"]
    assert reason(call_route(TestClient(app), "find", good | input)) == "invalid_input"


def test_no_other_road_reaches_the_route(shop):
    with httpx2.Client(trust_env=False, headers=MINA | {"Sec-Fetch-Site": "same-origin"}) as client:
        assert client.post(f"{shop.url}/webmcp/call/read", json={"name": "proxied"}).status_code == 300
        assert client.post(f"{shop.url}/webmcp/form/read", data={"name": "proxied"}).status_code == 403
        for url in f"{shop.url}/", f"{shop.url}/webmcp/tools":
            assert reason(client.get(url, headers={"WebMCP-Call": "/webmcp/read,"})) == "no_such_tool"
    with agent(shop.url, "token") as mina:
        assert mina.portal.call(mina.client.list_tools).tools == []
        assert status(mina.raw("read", name="proxied")) == ("refused", "page_only")
    with pytest.raises(ConfigError, match="through="):
        shop.site.form("read")
    assert shop.ran == []


def test_the_sites_checks_are_made_again_at_the_route(tmp_path, caplog):
    caplog.set_level(logging.INFO, "pywebmcp.site")
    shop = build(tmp_path, allow=lambda caller: caller.user == "mina")
    client = TestClient(shop.app)
    told = client.post("/webmcp/call/remove", json={"name": "a"}, headers=MINA)
    others = {"Cookie": "user=jun"}, {}, MINA | {"Sec-Fetch-Site": "same-site"}
    assert [reason(follow(client, told, each)) for each in others] == [
        "forbidden",
        "sign_in_required",
        "cross_site",
    ]
    headers = MINA | told.json()["headers"]
    assert reason(client.request("DELETE", "/files/a", headers=headers, content="x" * 1000)) == "too_large"
    assert shop.ran == []

    done = follow(client, told, MINA)
    assert (done.json(), done.cookies["removed"], done.headers["Cache-Control"]) == (
        ["mina", 1],
        "yes",
        "no-store",
    )
    logged = [each.webmcp["reason"] for each in caplog.records if hasattr(each, "webmcp")]
    assert logged == [
        "sent_to_route",
        "forbidden",
        "sign_in_required",
        "cross_site",
        "too_large",
        "completed",
    ]


def test_publishing_after_the_start_is_refused(tmp_path):
    app = FastAPI()
    app.get("/", name="home", summary="Home")(lambda: 1)
    with TestClient(app), pytest.raises(ConfigError, match="already started"):
        publish(Site(), app, "GET /")


def test_one_login_never_gets_the_answer_of_another_that_the_site_does_not_know(tmp_path):
    shop = build(tmp_path, None, public=True)

    def remove(user):
        headers = {"Cookie": f"user={user}", "WebMCP-Visitor": "one browser"}
        return call_route(TestClient(shop.app), "remove", {"name": "a", KEY: "k"}, headers=headers)

    first, other, again = map(remove, ("mina", "jun", "mina; added=since"))
    assert first.json() == again.json() == ["mina", 1]
    assert (reason(other), "mina" in other.text, shop.ran) == ("answer_withheld", False, ["a"])


def test_the_dependencies_of_the_whole_app_guard_the_sites_own_tools():
    async def staff_only(request: Request):
        await request.body()
        if "x-staff" not in request.headers:
            raise HTTPException(403)

    app, site = FastAPI(dependencies=[Depends(staff_only)]), Site()

    @site.tool(read_only=True, public=True)
    def double(number: int) -> int:
        """Double it."""
        return number * 2

    mount(app, site)
    client = TestClient(app)
    assert client.post("/webmcp/call/double", json={"number": 2}).status_code == 403
    assert client.post("/webmcp/call/double", json={"number": 2}, headers={"X-Staff": "1"}).json() == 4
