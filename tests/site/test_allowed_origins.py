"""A front end on a second origin, with a token or a cookie."""

import json
from contextlib import closing

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route
from support.drivers import Chromium, ScriptError

from pywebmcp import ConfigError
from pywebmcp.examples.serving import serve
from pywebmcp.site import Caller, Site
from pywebmcp.site.fastapi import publish

FRONT = "https://app.example"
HELPERS = """async (url) => {
  Object.assign(window, await import(`${url}/webmcp/tools.js`));
  const context = document.modelContext;
  window.listed = async (name, wanted = true) => {
    for (;;) {
      const changed = new Promise((resolve) => context.addEventListener("toolchange", resolve, { once: true }));
      const tool = (await context.getTools()).find((tool) => tool.name === name);
      if (!!tool === wanted) return tool;
      await changed;
    }
  };
  window.call = async (name, input = {}) => context.executeTool(await listed(name), input);
}"""


def make_site(web, **options):
    def authenticate(request):
        return request.headers.get("authorization", "").removeprefix("Bearer ") or web.authenticate(request)

    site = Site(authenticate, **options)

    @site.tool
    def whoami(caller: Caller) -> str:
        """Say who is calling."""
        caller.push_url("?by=한라;1")
        return caller.user

    return site


def answers(app, origin):
    sent = {"Origin": origin, "Sec-Fetch-Site": "same-site"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-team"}
    return [
        app.request("GET", "/webmcp/tools.js", headers=sent),
        app.request("OPTIONS", "/webmcp/call/whoami", headers=sent | asking),
        app.request("GET", "/webmcp/tools", "mina", sent),
        app.call("whoami", user="mina", headers=sent),
    ]


def test_only_an_allowed_origin_gains_anything(web):
    app = web.serve(make_site(web, allowed_origins=["https://App.example:443/"]))
    allowed = answers(app, FRONT)
    assert {(each.status_code, each.headers["access-control-allow-origin"]) for each in allowed} == {
        (200, FRONT)
    }
    assert allowed[1].headers["access-control-allow-headers"] == "x-team"
    assert allowed[3].json() == "mina"
    assert "Origin" in app.request("GET", "/webmcp/tools.js").headers["vary"]

    others = [(app, origin) for origin in (f"{FRONT}.example", f"{FRONT}:8443", "http://app.example", "null")]
    for served, origin in [*others, (web.serve(make_site(web)), FRONT)]:
        refused = answers(served, origin)
        assert [each.status_code for each in refused] == [200, 403, 403, 403]
        assert not [name for each in refused for name in each.headers if name.startswith("access-control")]


@pytest.mark.parametrize("origin", ["*", "null", "https://*.example", "http://app.example", f"{FRONT}/shop"])
def test_an_origin_is_exact_and_secure(origin):
    with pytest.raises(ConfigError, match="not a secure origin"):
        Site(allowed_origins=[origin])


@pytest.mark.parametrize("web", ["fastapi"], indirect=True)
def test_in_a_browser_with_no_cors_middleware(web):
    def run(body):
        return chromium.evaluate(f"async () => {{ {body} }}")

    def reason(body):
        return json.loads(run(body))["_meta"]["pywebmcp/reason"]

    def add_routes(api):
        @api.put("/notes/{id}")
        def write_note(id: int) -> int:
            """Write a note."""
            written.append(id)
            return id

        api.router.routes.insert(0, api.router.routes.pop())
        publish(site, api, write_note, public=True)

    written, page = [], Starlette(routes=[Route("/", HTMLResponse("<!doctype html><body>"))])
    with serve(page) as front, closing(Chromium()) as chromium:
        app = web.serve(site := make_site(web, allowed_origins=front), setup=add_routes)
        chromium.open(front)
        chromium.evaluate(HELPERS, app.url)
        with pytest.raises(ScriptError, match="must be a function"):
            run("configure({ headers: {} })")
        run("""await configure({ async headers() {
            if (!localStorage.token) throw new Error("Nobody is signed in.");
            return { Authorization: `Bearer ${localStorage.token}`, "X-Id": crypto.randomUUID(), "X-No": null };
        } })""")

        # A visitor may choose a key only if its id arrives.
        for _ in range(2):
            assert run("return call('write_note', { id: 7, idempotency_key: 'k' })") == "7"
        assert written == [7]

        # No request and no call of `sync` tells of these changes.
        assert run("localStorage.token = 'mina'; document.body.append('in'); return call('whoami')") == "mina"
        assert run("return new URLSearchParams(location.search).get('by')") == "한라;1"
        run("delete localStorage.token; document.body.append('out'); await listed('whoami', false)")
        assert run("localStorage.token = 'jun'; document.body.append('in'); return call('whoami')") == "jun"

        # The page's own change of user counts, even if another tab has seen that user first.
        digest = app.request("GET", "/webmcp/tools", "dan").headers["webmcp-user"]
        run(f"""localStorage['webmcp-user-1'] = '{digest}'; localStorage.token = 'dan';
            const noted = new Promise((resolve) => addEventListener("webmcp:user", resolve));
            await Promise.all([noted, sync()])""")
        assert run("return call('whoami')") == "dan"

        # A frame shares the storage, as another tab does.
        run("""const stored = new Promise((resolve) => addEventListener("storage", resolve));
            document.body.appendChild(document.createElement("iframe")).contentWindow.localStorage.token = "mina";
            await stored""")
        assert reason("return call('whoami')") == "other_user"
        assert reason("return call('write_note', { id: 8 })") == "other_user"

        chromium.open(app.login_url("sora"))
        chromium.open(front)
        chromium.evaluate(HELPERS, app.url)
        assert run("return call('whoami')") == "sora"
