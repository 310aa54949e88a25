"""A real hub with two nodes. The tests share it in order, since the last one takes a node away."""

import json

import pytest
from support.faces import parse_reply, webmcp
from support.grid import LOGIN, SESSION_TIMEOUT, Grid
from support.http_server import ANY_LOCAL_PORT, http_server, token

import pywebmcp

pytestmark = [pytest.mark.slow, pytest.mark.timeout(240)]

SCRIPT = """
tool("sign_in", ({user}) => (document.cookie = `user=${user}`));
tool("who", () => `cookie:${document.cookie}`);
tool("native", () => ({on: `${Object.getOwnPropertyDescriptor(Document.prototype, "modelContext").get}`.includes("[native")}));
tool("big", () => "x".repeat(3e6));
tool("ask", () => String(confirm("Sure?")));
tool("popup", ({url}) => (open(url), "opened"));
tool("slow", () => (hit("began"), never()));
tool("after", ({seconds}) => new Promise((done) => setTimeout(done, seconds * 1000, "done")));
"""


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    with Grid(tmp_path_factory.mktemp("grid")) as grid:
        grid.start(nodes=2)
        yield grid


def test_a_command_borrows_a_browser_with_webmcp_on_and_gives_it_back(grid, site):
    url = site.tools(SCRIPT)
    for endpoint, native in ((grid.url, True), (f"{grid.url}/wd/hub", False)):
        flag = "--native" if native else "--no-native"
        done = webmcp("call", "native", "--url", url, "--connect", endpoint, "--json", flag)
        assert json.loads(done.stdout or "{}").get("output") == {"on": native}, done.stderr
        grid.await_free()


def test_a_wrong_password_is_explained_and_not_shown(grid, site):
    done = webmcp("tools", site.url, "--connect", grid.url.replace(LOGIN[1], "hunter2"))
    assert done.returncode == 6
    assert "HTTP 401" in done.stderr and "hunter2" not in done.stderr


def test_a_quiet_session_outlives_the_nodes_timeout(grid, site):
    with pywebmcp.connect(grid.url) as browser:
        page = browser.open(site.tools(SCRIPT))
        assert browser.pages == [page]
        assert len(page.call("big").output) == 3_000_000
        # A node looks for quiet sessions every 30 seconds.
        assert page.call("after", {"seconds": SESSION_TIMEOUT + 32}).output == "done"
        assert len(grid.busy()) == 1
    grid.await_free()


def test_an_idle_caller_gives_its_browser_back(grid, site):
    with (
        http_server(*ANY_LOCAL_PORT, "--connect", grid.url, "--idle", "2", callers=2) as server,
        server.client(token(0)) as mcp,
    ):
        assert mcp("open_page", url=site.tools(SCRIPT))["status"] == "ok"
        assert len(grid.busy()) == 1
        grid.await_free()


def test_losing_a_node_costs_only_its_caller(grid, site):
    url = site.tools(SCRIPT)
    with (
        http_server(*ANY_LOCAL_PORT, "--connect", grid.url, callers=2) as server,
        server.client(token(0), mode="legacy") as mina,
        server.client(token(1)) as jun,
    ):
        mina("open_page", url=url)
        [minas_node] = grid.busy()
        jun("open_page", url=url)
        assert len(grid.busy()) == 2
        jun.call("sign_in", user="jun")
        assert mina.call("who")["output"] == "cookie:"
        assert jun("resume_call", call_id=jun.call("ask")["call_id"], action="dismiss")["output"] == "false"
        mina.call("popup", url=f"{site.other}/hit/forbidden")

        slow = mina.start("call_page_tool", name="slow", tab="t1")
        site.await_hit("began")
        grid.kill(minas_node)
        lost = parse_reply(slow.result().content[0].text)
        assert (lost["status"], lost["reason"]) == ("unknown", "browser_lost")
        assert jun.call("who")["output"] == "cookie:user=jun"
        assert (site.hits("began"), site.hits("forbidden")) == (1, 0)
    assert server.process.returncode == 0
    grid.await_free()
