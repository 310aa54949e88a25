"""A call from a tab that was loaded for one user, while the cookie is another's."""

import json

import pytest
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect, sync_playwright
from support.chromium import persons_browser

from pywebmcp.examples.serving import serve
from pywebmcp.site import Caller, Site, SqliteStore
from pywebmcp.site.fastapi import mount, publish

HEAD = """<!doctype html><script type=module>
  window.sync = (await import("/webmcp/tools.js")).sync;
  const context = document.modelContext;
  const find = async (name) => (await context.getTools()).find((tool) => tool.name === name);
  window.call = async (name, input = {}) => {
    while (!(await find(name)))
      await new Promise((done) => (context.addEventListener("toolchange", done), setTimeout(done, 50)));
    return context.executeTool(await find(name), context.executeTool.length > 1 ? JSON.stringify(input) : input);
  };
  window.changed = (act) => new Promise((done) => (addEventListener("webmcp:user", () => done()), act()));
  await sync();
  window.ready = true;
</script>"""
TOOLS = ["write", "read", "route", "form"]


def test_the_server_refuses_and_runs_nothing(web):
    site, ran = Site(authenticate=web.authenticate), []

    @site.tool(public=True)
    def pay(caller: Caller) -> None:
        """Pay."""
        ran.append(caller.user)

    app = web.serve(site)
    assert "webmcp-user" not in app.request("GET", "/webmcp/tools").headers
    for_mina = {"WebMCP-User": app.request("GET", "/webmcp/tools", "mina").headers["webmcp-user"]}
    refusal = app.call("pay", user="jun", headers=for_mina)
    assert (refusal.status_code, *refusal.json()["_meta"].values()) == (409, "refused", "other_user")
    assert ran == []
    for user, headers in ("mina", for_mina), (None, for_mina), ("jun", {}):
        assert app.call("pay", user=user, headers=headers).status_code == 200
    assert ran == ["mina", None, "jun"]


def test_a_call_authenticates_once(web):
    asked = []
    site = Site(authenticate=lambda request: asked.append(request) or "mina")

    @site.tool
    def pay() -> None:
        """Pay."""

    app = web.serve(site)
    user = {"webmcp-user": app.request("GET", "/webmcp/tools").headers["webmcp-user"]}
    asked.clear()
    assert app.call("pay", headers=user).status_code == 200
    assert len(asked) == 1
    form = app.request("POST", "/webmcp/form/pay", headers={"Sec-Fetch-Site": "same-origin"}, data=user)
    assert (form.status_code, len(asked)) == (200, 2)


@pytest.mark.parametrize("web", ["starlette"], indirect=True)
def test_users_with_no_id_still_get_their_list(web):
    app = web.serve(Site(authenticate=lambda request: object()))
    assert app.request("GET", "/webmcp/tools").json() == {"tools": []}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    store = SqliteStore(tmp_path_factory.mktemp("store") / "keys.db")
    site, app, ran = Site(lambda request: request.cookies.get("user"), store=store), FastAPI(), []

    def note(caller: Caller) -> str:
        """Say who ran it."""
        ran.append(caller.user)
        return caller.user

    for name in "write", "read", "form":
        site.tool(name=name, read_only=name == "read")(note)

    @app.post("/route")
    def route(request: Request) -> str:
        """Say who ran it."""
        ran.append(request.cookies["user"])
        return request.cookies["user"]

    @app.post("/sign-in")
    def sign_in(user: str, response: Response) -> None:
        """Sign in."""
        response.set_cookie("user", user, httponly=True)

    @app.get("/", response_class=HTMLResponse)
    def home() -> str:
        return HEAD + site.form("form", autosubmit=True)

    mount(app, site)
    publish(site, app, route)
    publish(site, app, sign_in, public=True)
    with serve(app) as url:
        yield url, ran


@pytest.fixture(scope="module", params=["native", "polyfill"])
def chromium(request):
    flag = "--disable-features=BackForwardCache"
    with persons_browser(flag, native=request.param == "native") as endpoint, sync_playwright() as playwright:
        yield playwright.chromium.connect_over_cdp(endpoint)


@pytest.fixture
def ran(shop):
    shop[1].clear()
    return shop[1]


@pytest.fixture
def context(chromium, shop):
    context = chromium.new_context(base_url=shop[0])
    yield context
    context.close()


def sign_in(context, user):
    context.request.post(f"/sign-in?user={user}")


def tab(context, user):
    sign_in(context, user)
    page = context.new_page()
    page.goto("/")
    page.wait_for_function("window.ready")
    return page


def call_each(page):
    """Who ran each tool, or why it was refused."""
    answers = [page.evaluate("(name) => call(name)", name) for name in TOOLS]
    return {json.loads(each)["_meta"]["pywebmcp/reason"] if "_meta" in each else each for each in answers}


def test_every_call_is_refused_until_a_reload(context, ran):
    page = tab(context, "mina")
    sign_in(context, "jun")
    assert call_each(page) == {"other_user"}
    page.evaluate("sync()")
    assert (call_each(page), ran) == ({"other_user"}, [])
    sign_in(context, "mina")
    assert call_each(page) == {"mina"}
    sign_in(context, "jun")
    page.reload()
    page.wait_for_function("window.ready")
    assert call_each(page) == {"jun"}


@pytest.mark.parametrize("notice", ["dispatchEvent(new Event('focus'))", "fetch('/news')", "sync()"])
def test_a_tab_does_not_take_over_a_sign_in_from_another_tab(context, ran, notice):
    page = tab(context, "mina")
    for user in "", "jun":
        tab(context, user)
        page.evaluate(f"changed(() => {notice.replace('news', f'news-{user}')})")
    assert (call_each(page), ran) == ({"other_user"}, [])


def test_polling_is_not_taken_for_a_sign_in(context, ran):
    page = tab(context, "mina")
    with page.expect_response("**/webmcp/tools?*"):
        page.evaluate("fetch('/news').then((response) => response.text())")
    assert page.evaluate("call('read')") == "mina"
    sign_in(context, "jun")
    page.evaluate("changed(() => fetch('/news').then((response) => response.text()))")
    assert (call_each(page), ran) == ({"other_user"}, ["mina"])


def test_a_page_from_the_http_cache_is_still_for_its_first_user(context, ran):
    page = tab(context, "mina")
    sign_in(context, "jun")
    page.goto("/?other")
    page.go_back()
    page.wait_for_function("window.ready")
    assert page.evaluate("performance.getEntriesByType('navigation')[0].transferSize") == 0
    assert (call_each(page), ran) == ({"other_user"}, [])


def test_a_form_that_a_person_submits(context, ran):
    stale, fresh = tab(context, "mina"), tab(context, "jun")
    stale.get_by_role("button").click()
    expect(stale.get_by_role("alert")).to_contain_text("nothing ran")
    fresh.get_by_role("button").click()
    expect(fresh.get_by_role("heading")).to_have_text("Form")
    assert ran == ["jun"]


@pytest.mark.parametrize("first", ["", "mina"])
@pytest.mark.parametrize(
    "how",
    [
        "call('sign_in', { user: 'jun' })",
        "changed(() => fetch('/sign-in?user=jun', { method: 'POST' }).then((response) => response.text()))",
        "fetch('/sign-in?user=jun', { method: 'POST' }).then(sync)",
    ],
)
def test_a_sign_in_by_the_page_itself_stops_no_call(context, first, how):
    page = tab(context, first)
    page.evaluate(how)
    assert call_each(page) == {"jun"}
    sign_in(context, "sora")
    assert call_each(page) == {"other_user"}


def test_a_visitor_may_sign_in_elsewhere(context):
    page = tab(context, "")
    tab(context, "jun")
    page.evaluate("changed(() => dispatchEvent(new Event('focus')))")
    assert call_each(page) == {"jun"}


def test_a_sign_in_between_the_two_requests_of_a_published_route(context, ran):
    page = tab(context, "mina")
    page.evaluate("""() => {
      const send = fetch;
      window.fetch = async (url, request) => {
        const response = await send(url, request);
        if (response.status === 300) await send("/sign-in?user=jun", { method: "POST" });
        return response;
      };
    }""")
    assert ("other_user" in page.evaluate("call('route')"), ran) == (True, [])
