"""Attaching to a browser that the test starts in the person's stead."""

import json
import os
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support.browsers import eventually, real_browser, running
from support.chromium import QUIET, persons_browser
from support.faces import mcp_client, webmcp
from support.screen import await_window, screen, xdotool
from websockets.sync.server import serve

import pywebmcp
from pywebmcp.bridge.settings import load_settings
from pywebmcp.browser.chromium.executable import announced_endpoints

SECRET = "t0ps3cret"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """So that `auto` finds only what the test has started."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "CHROME_CONFIG_HOME", "CHROME_USER_DATA_DIR", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def dead_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def announce(folder, port):
    folder.mkdir(parents=True)
    (folder / "DevToolsActivePort").write_text(f"{port}\r\n/devtools/browser/abc\r\n")


@contextmanager
def mock_browser(on_request):
    """Yields the port of an endpoint that has no tabs, and no `/json/version`."""

    def talk(connection):
        result = {"product": "Chrome/156.0.0.0", "userAgent": "", "targetInfos": []}
        for message in connection:
            connection.send(json.dumps({"id": json.loads(message)["id"], "result": result}))

    def route(connection, request):
        return (
            connection.respond(404, "")
            if "Upgrade" not in request.headers
            else on_request(connection, request)
        )

    with serve(talk, "127.0.0.1", 0, process_request=route, open_timeout=60) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("linux", ".config/microsoft-edge"),
        ("linux", "snap/chromium/common/chromium"),
        ("darwin", "Library/Application Support/Google/Chrome"),
        ("win32", "AppData/Local/BraveSoftware/Brave-Browser/User Data"),
    ],
)
def test_each_platforms_folders_are_read(home, platform, folder):
    announce(home / folder, 1234)
    assert announced_endpoints(platform) == ["ws://127.0.0.1:1234/devtools/browser/abc"]


def test_auto_passes_over_stale_files_and_says_what_to_switch_on(home, site, dead_port):
    announce(home / ".config/google-chrome", dead_port)
    announce(home / ".config/chromium", site.port)
    announce(home / ".config/microsoft-edge", "junk")
    with pytest.raises(pywebmcp.BrowserError, match="chrome://inspect/#remote-debugging"):
        pywebmcp.connect("auto")
    with mock_browser(lambda *request: None) as port:
        announce(home / ".config/BraveSoftware/Brave-Browser", port)
        with pywebmcp.connect("auto") as browser:
            assert browser.version == "Chrome/156.0.0.0"


def test_one_connection_waits_through_a_slow_handshake():
    allowed, asked = threading.Event(), []

    def prompt(connection, request):
        asked.append(request.path)
        allowed.wait(30)

    with (
        mock_browser(prompt) as port,
        mcp_client("--connect", f"http://127.0.0.1:{port}", "--wait", "0.3") as client,
    ):
        for reply in (client("manage_tabs"), client("open_page", url="about:blank")):
            assert reply["reason"] == "waiting_for_approval" and "waiting for approval" in reply["error"]
        allowed.set()
        eventually(lambda: client("manage_tabs")["status"] == "ok")
    assert asked == ["/devtools/browser"]


def test_headers_are_sent_and_secrets_never_shown(dead_port, site):
    seen = []

    def refuse(connection, request):
        seen.append((request.path, request.headers.get("X-Key"), request.headers.get("Authorization")))
        return connection.respond(403, SECRET)

    with mock_browser(refuse) as port:
        done = webmcp(
            "doctor", "--connect", f"http://a:b@127.0.0.1:{port}?t={SECRET}", "--header", f"X-Key: {SECRET}"
        )
        assert "refused the connection" in done.stdout and SECRET not in done.stdout + done.stderr
        site.respond("/moved", 302, Location=f"ws://127.0.0.1:{port}/")
        for endpoint in (
            f"ws://127.0.0.1:{dead_port}/{SECRET}",
            f"ws://127.0.0.1:{site.port}/moved?{SECRET}",
            f"http://a:{SECRET}@127.0.0.1:{dead_port}/a b{SECRET}",
            f"ws://127.0.0.1:{SECRET}",
            SECRET,
        ):
            with pytest.raises(pywebmcp.BrowserError) as caught:
                pywebmcp.connect(endpoint, headers={"X-Key": SECRET})
            assert SECRET not in str(caught.value) and caught.value.__cause__ is None
    assert seen == [(f"/devtools/browser?t={SECRET}", SECRET, "Basic YTpi")]


def test_headers_come_from_the_file_or_the_environment(home, monkeypatch):
    (home / "c.toml").write_text(f'headers = ["x-key:  {SECRET} "]')
    settings = load_settings({"config": home / "c.toml"})
    assert settings.headers == {"X-Key": SECRET} and SECRET not in repr(settings)
    monkeypatch.setenv("WEBMCP_HEADERS", "A: 1\r\nB: x:y")
    assert load_settings({}).headers == {"A": "1", "B": "x:y"}
    for wrong in ([SECRET], {"A": f"{SECRET}\r\nB: 2"}, ["A: 비밀"]):
        with pytest.raises(pywebmcp.ConfigError, match="Header 1 is malformed") as caught:
            load_settings({"headers": wrong})
        assert SECRET not in str(caught.value)


def switched_on(home, url):
    """Chromium on its everyday profile, with the switch of chrome://inspect on. It reuses the noted port."""
    folder = home / ".config/chromium"
    with socket.create_server(("127.0.0.1", 0)) as free:
        announce(folder, free.getsockname()[1])
    (folder / "Local State").write_text('{"devtools": {"remote_debugging": {"user-enabled": true}}}')
    flags = [*QUIET, "--disable-gpu", "--enable-blink-features=WebMCP", f"--user-data-dir={folder}"]
    flags += ["--window-size=1000,700", "--window-position=0,0"] + ["--no-sandbox"] * (os.geteuid() == 0)
    return running(real_browser(), *flags, url, stderr=subprocess.DEVNULL)


def test_auto_waits_for_the_real_prompt_and_leaves_the_persons_tab_alone(home, site):
    site.tools('tool("inner"); hit("framed")', "/frame")
    frame = f'<title>Mine</title><iframe src="{site.other}/frame" allow=tools></iframe>'
    url = site.page(frame, 'tool("outer"); onpagehide = () => hit("left")', "/mine")
    with screen(), switched_on(home, f"{url}?code={SECRET}") as theirs:
        site.await_hit("framed")
        eventually(lambda: "abc" not in Path(home, ".config/chromium/DevToolsActivePort").read_text())
        with mcp_client("--connect", "auto", "--wait", "2", "--yes") as client:
            assert client("manage_tabs")["reason"] == "waiting_for_approval"
            xdotool("mousemove", 500, 200, "key", "Tab", "space")  # from Cancel to Allow
            eventually(lambda: client("manage_tabs")["status"] == "ok")
            listed = client("manage_tabs")
            assert (listed["tabs"], listed["persons_tabs"]) == (
                [],
                [{"tab": "t1", "url": url, "title": "Mine"}],
            )
            assert client("manage_tabs", action="close", tab="t1")["reason"] == "persons_tab"
            tools = client("manage_tabs", action="select", tab="t1")["tools"]
            assert [tool["name"] for tool in tools] == ["outer", "inner"]
            assert client.call("inner")["output"] == "inner"
            assert client("open_page", url=site.tools('tool("ours")'))["tab"] == "t2"
            assert client("manage_tabs", action="close", tab="t1")["persons_tabs"][0]["tab"] == "t1"
        assert (theirs.poll(), site.hits("left"), len(site.requests["/mine"])) == (None, 0, 1)


def test_our_tab_opens_behind_the_persons_and_leaves_its_dialog_open(home, site):
    tell = 'const request = new XMLHttpRequest(); request.open("GET", "/hit/asking", false); request.send();'
    url = site.page("<title>Mine</title>", f'onload = () => {{ {tell} alert("hi"); hit("gone") }}', "/mine")
    site.tools('tool("ask", () => new Promise(requestAnimationFrame).then(() => String(confirm("Sure?"))))')
    with screen(), persons_browser(url, native=True, headless=False) as endpoint:
        site.await_hit("asking")
        with pywebmcp.connect(endpoint, confirm=lambda request: True) as browser:
            page = browser.open(site.other)
            assert page.resume(page.call("ask").call_id, "accept").output == "true"
        await_window("Mine")
        assert site.hits("gone") == 0


@pytest.mark.slow
def test_stuck_tabs_block_nothing_and_only_our_tabs_close_when_we_leave(site):
    tell = 'const request = new XMLHttpRequest(); request.open("GET", "/hit/stuck", false); request.send();'
    site.tools(f'tool("a"); {tell} for (;;);', "/spin")
    site.tools(f'tool("a"); {tell} alert("hello")', "/ask")
    site.tools(f'for (const path of ["/spin", "/ask"]) open("{site.url}" + path, "", "noopener")')
    site.tools('tool("b")', "/b")
    with persons_browser("--disable-popup-blocking", site.other, native=True) as endpoint:
        site.await_hit("stuck", 2)
        with pywebmcp.connect(endpoint, confirm=lambda request: True) as browser:
            before = {tab.url: tab.id for tab in browser.other_tabs()}
            with mcp_client("--connect", endpoint, "--yes") as client:
                ids = {tab["url"]: tab["tab"] for tab in client("manage_tabs")["persons_tabs"]}
                blocked = client("manage_tabs", action="select", tab=ids[site.url + "/ask"])
                assert blocked["diagnosis"]["code"] == "unresponsive"
                spinning = client.start("manage_tabs", action="select", tab=ids[site.url + "/spin"])
                tab = client("open_page", url=site.other + "/b")["tab"]
                assert client("call_page_tool", name="b", tab=tab)["output"] == "b"
                assert '"unresponsive"' in spinning.result().content[0].text
            eventually(lambda: {tab.url: tab.id for tab in browser.other_tabs()} == before)
            assert len(before) == 3


def test_playwright_and_we_drive_one_tab_at_once(site):
    script = 'tool("read", () => field.value); tool("write", () => { field.value = "ours" })'
    url = site.page("<input id=field>", script)
    with persons_browser(native=True) as endpoint, sync_playwright() as playwright:
        theirs = playwright.chromium.connect_over_cdp(endpoint).contexts[0].new_page()
        theirs.goto(url)
        with pywebmcp.connect(endpoint, confirm=lambda request: True) as browser:
            [tab] = browser.other_tabs()
            page = browser.attach(tab.id)
            theirs.fill("#field", "한라실")
            assert page.call("read").output == "한라실"
            theirs.reload()
            page.call("write")
            assert theirs.input_value("#field") == "ours"
            assert browser.open(url).call("read").status == "ok"
        theirs.fill("#field", "still here")
        assert theirs.input_value("#field") == "still here"


def test_a_scheduler_of_a_loaded_page_is_left_alone(site):
    url = site.tools("""var scheduler = {postTask(job) { job.title.trim() }};
        tool("add", () => { tool("late") }); hit("ready")""")
    with (
        persons_browser(url, native=True) as endpoint,
        pywebmcp.connect(endpoint, confirm=lambda request: True) as browser,
    ):
        site.await_hit("ready")
        page = browser.attach(browser.other_tabs()[0].id)
        page.call("add")
        assert page.call("late").output == "late"
