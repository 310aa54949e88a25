"""Adapters that are edited, added and removed while the browser is open."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.faces import mcp_client, outcome_of, webmcp

import pywebmcp
from pywebmcp import aio
from pywebmcp.adapters.loader import load_adapter, parse_adapter, set_trust
from pywebmcp.config.adapter_specs import user_folder

PAGE = "<p id=a>A<p id=b>B<p id=state></p><script>state.textContent = Math.random()</script>"


def adapter(site, body, name="get"):
    return f"version: 1\nurl: {site.url}\ntools:\n  {name}:\n    description: d\n    {body}\n"


def reads(site, id, name="get"):
    return adapter(site, f"steps: [extract: '#{id}']", name)


@pytest.fixture
def file(tmp_path, monkeypatch, site):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    user_folder().mkdir(parents=True)
    site.page(PAGE)
    return user_folder() / "mine.yaml"


@pytest.mark.usefixtures("mode")
def test_an_open_tab_follows_the_folder(site, file):
    with pywebmcp.launch() as browser:
        page = browser.open(site.url)
        file.write_text(reads(site, "state"))
        state = page.call("get").output
        file.write_text(reads(site, "b"))
        assert page.call("get").output == "B"
        file.write_text(reads(site, "a").replace("extract", "extrct"))
        outcome = page.call("get")
        assert outcome.output == "B"
        assert "mine.yaml, line 6" in outcome.notices[0]
        assert not page.call("get").notices
        file.write_text(reads(site, "state", "other"))
        assert [tool.name for tool in page.tools()] == ["other"]
        assert page.call("other").output == state
        page.goto(site.url + "/?again")
        assert page.call("other").output != state
        file.unlink()
        assert page.changes().removed == ("other",)


def test_an_edited_script_waits_for_trust(site, file):
    file.write_text(adapter(site, "consequential: false\n    script: s.js"))
    (script := file.with_name("s.js")).write_text("return 'one'")
    set_trust(load_adapter(file), trusted=True)
    with pywebmcp.launch() as browser:
        page = browser.open(site.url)
        script.write_text("return 'two'")
        outcome = page.call("get")
        assert outcome.output == "one"
        assert "not trusted" in outcome.notices[0]
        set_trust(load_adapter(file), trusted=True)
        assert page.call("get").output == "two"
        set_trust(load_adapter(file), trusted=False)
        assert page.changes().removed == ("get",)


def test_a_call_under_way_keeps_its_version_across_a_page_load(site, file):
    file.write_text(
        adapter(site, "read_only: true\n    steps: [http: /gate/g, navigate: '/?2', extract: '#a']")
    )
    with pywebmcp.launch() as browser, ThreadPoolExecutor() as pool:
        page = browser.open(site.url)
        first = pool.submit(page.call, "get")
        site.await_request("/gate/g")
        file.write_text(reads(site, "b"))
        assert "earlier call" in outcome_of(page.call, "get").error
        site.open_gate("g")
        assert first.result().output == "A"
        assert page.call("get").output == "B"


def test_a_page_from_the_history_gets_the_edit(site, file):
    site.tools("tool('back', () => history.back())", "/second")
    file.write_text(reads(site, "a"))
    with pywebmcp.launch() as browser:
        page = browser.open(site.url)
        page.goto(site.url + "/second")
        file.write_text(reads(site, "b"))
        outcome_of(page.call, "back")
        assert page.call("get").output == "B"


@pytest.mark.usefixtures("mode")
def test_an_edit_voids_an_approval(site, file):
    def edit(request):
        file.write_text(file.read_text().replace("old", "new"))
        return True

    file.write_text(adapter(site, "steps: [http: {method: POST, url: /hit/old}]"))
    with pywebmcp.launch(confirm=edit) as browser:
        page = browser.open(site.url)
        assert outcome_of(page.call, "get").reason == "approval_void"
        assert (site.hits("old"), site.hits("new")) == (0, 0)
        page.call("get")
        assert (site.hits("old"), site.hits("new")) == (0, 1)


@pytest.mark.anyio
async def test_adding_to_a_browser_that_had_none(site, file, tmp_path):
    async with aio.launch() as browser:
        page = await browser.open(site.url)
        for id in "ab":
            browser.add_adapter(parse_adapter(reads(site, id), tmp_path / "unsaved.yaml"))
            assert (await page.call("get")).output == id.upper()
        (saved := tmp_path / "saved.yaml").write_text(reads(site, "a"))
        browser.add_adapter(str(saved))
        assert (await page.call("get")).output == "A"
        with pytest.raises(pywebmcp.ConfigError):
            browser.add_adapter(str(tmp_path / "missing.yaml"))


def test_mcp(site, file):
    file.write_text(reads(site, "a"))
    with mcp_client("--adapter", str(file)) as client:
        client("open_page", url=site.url)
        file.write_text(reads(site, "b", "other"))
        assert [tool["name"] for tool in client("list_page_tools")["tools"]] == ["other"]


def test_the_cli_drafts_the_signed_in_page_and_uses_the_draft_at_once(site, file):
    form = "<form action=/found role=search><input name=q aria-label=Words><button>Search</button></form>"
    site.respond("/enter", 303, Location="/in", Set_Cookie="user=mina")
    site.handle(
        "/in", lambda request: (200, {}, form.encode()) if request.headers["Cookie"] else (401, {}, b"")
    )
    site.page("<main>Dune</main>", path="/found")
    name = "--name", f"edit{site.port}"
    try:
        assert webmcp("open", site.url + "/enter", "--headless", "--isolated", *name).returncode == 0
        drafted = webmcp("adapter", "new", "-o", str(file), *name)
        assert drafted.returncode == 0, drafted.stderr
        (tool,) = json.loads(webmcp("tools", "--json", *name).stdout)
        (parameter,) = tool["inputSchema"]["properties"]
        assert "Dune" in webmcp("call", tool["name"], f"{parameter}=dune", *name).stdout
        assert "Drop one" in webmcp("adapter", "new", site.url, "--tab", "t1").stderr
    finally:
        webmcp("close", *name)
