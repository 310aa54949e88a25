"""The sign-in hand-off, and lasting profiles."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import sync_playwright
from support.browsers import eventually, real_browser, session_of, wrapper
from support.faces import WEBMCP, mcp_client, outcome_of, webmcp
from support.screen import await_window, screen, xdotool

import pywebmcp

PASSWORD, COOKIE = "correct-horse", "s3ss10n-0f-m1na"
WALL = """<title>Sign in</title><form method=post action=/enter>
<input type=password name=password style="position: fixed; inset: 0; width: 100%; height: 100%"></form>"""
REPORT = """hit(`automated-${navigator.webdriver}`); onclick = () => hit("clicked")"""
APP = """if (document.cookie) { hit("inside"); tool("who", () => "mina") } else location.replace("/login")"""


@pytest.fixture(autouse=True)
def profiles(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "pywebmcp/profiles"


@pytest.fixture
def app(site):
    """A site whose session cookie has no expiry."""
    site.page(WALL, REPORT, "/login")
    site.respond("/enter", 303, Location="/app", Set_Cookie=f"session={COOKIE}")
    return site.tools(APP, "/app")


def sign_in(site):
    await_window("Sign in")
    eventually(lambda: xdotool("mousemove", 400, 400, "click", 1) or site.hits("clicked"))
    xdotool("type", PASSWORD + "\n")
    site.await_hit("inside")
    assert site.requests["/enter"] == [{"password": [PASSWORD]}]


@pytest.mark.parametrize("ending", ["enter", "window"])
def test_login_signs_later_headless_runs_in(site, app, profiles, ending):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with screen(), subprocess.Popen([*WEBMCP, "login", app], text=True, **pipes) as login:
        try:
            if ending == "window":
                login.stdin.close()
            sign_in(site)
            if ending == "window":
                xdotool("key", "ctrl+w")
            else:
                print(file=login.stdin, flush=True)
            assert login.wait(20) == 0
        finally:
            login.terminate()
        assert "--profile default" in login.stdout.read()
    assert (site.hits("automated-false"), site.hits("automated-true")) == (1, 0)
    for run in (1, 2):
        with pywebmcp.launch(profile="default", confirm=lambda request: True) as browser:
            assert browser.open(app).call("who").output == "mina"
            assert len(browser.pages) == 1
        assert len(site.requests["/app"]) == 2 + run  # no old tab came back
    files = [file for file in profiles.rglob("*") if file.is_file()]
    assert files and not [file for file in files if COOKIE.encode() in file.read_bytes()]


@pytest.mark.slow
def test_login_writes_a_private_storage_state_that_playwright_reads(site, app, profiles, tmp_path):
    """The app is on another origin than the one that `login` was given, as after a single sign-on."""
    site.respond("/start", 303, Location=app)
    site.tools(f"if (document.cookie) localStorage.token ??= '토큰'; {APP}", "/app")
    (file := tmp_path / "state.json").touch(0o644)
    command = [*WEBMCP, "login", f"{site.other}/start", "--storage-state", file]
    with screen(), subprocess.Popen(command, text=True, stdin=subprocess.PIPE) as login:
        try:
            sign_in(site)
            print(file=login.stdin, flush=True)
            assert login.wait(60) == 0
        finally:
            login.terminate()
    assert (file.stat().st_mode & 0o777, list(profiles.iterdir())) == (0o600, [])
    saved = json.loads(file.read_text())
    assert saved["origins"] == [{"origin": site.url, "localStorage": [{"name": "token", "value": "토큰"}]}]
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=real_browser()).new_context(storage_state=file)
        (page := context.new_page()).goto(site.page())
        assert page.evaluate("[document.cookie, localStorage.token]") == [f"session={COOKIE}", "토큰"]
        assert context.storage_state() == saved


def test_in_a_window_the_tab_is_handed_over_and_the_agent_carries_on(site, app, tmp_path):
    site.tools('tool("book", () => { location = "/login" })', "/rooms")
    log = tmp_path / "log"
    with (
        screen(),
        pywebmcp.launch(headless=False, profile="work", log=log, confirm=lambda request: True) as browser,
    ):
        page = browser.open(site.url + "/rooms")
        browser.open(site.page("<title>Elsewhere</title>"))
        await_window("Elsewhere")
        walled = outcome_of(page.call, "book")
        assert walled.reason == "sign_in_required" and "carry on in this tab" in walled.advice
        assert "carry on in this tab" in page.tools().diagnosis.remedy
        sign_in(site)
        done = page.call("who")
        xdotool("key", "ctrl+shift+w")
        eventually(lambda: not browser.pages)
        assert browser.open(app).call("who").output == "mina"
        assert (len(browser.pages), len(site.requests["/app"])) == (1, 2)
    assert done.output == "mina"
    said = f"{walled.as_json()} {done.as_json()} {log.read_text()}"
    assert PASSWORD not in said and COOKIE not in said


def test_without_a_window_the_agent_is_told_of_login_and_can_free_the_profile(site, app, profiles):
    with mcp_client("--yes", "--profile", "work") as client:
        advice = client("open_page", url=f"{site.url}/login?token=abc")["next"]
        assert f"`webmcp login {site.url}/login --profile work`" in advice and "close all tabs" in advice
        with screen():
            busy = webmcp("login", app, "--profile", "work")
        assert busy.returncode == 6 and "is in use" in busy.stderr
        client.close_tabs()
        site.respond("/empty", 204)
        assert client("open_page", url=site.url + "/empty")["status"] == "failed"
        with pywebmcp.launch(profile="work") as browser:
            browser.open(site.url + "/enter")
            assert not browser.take_notices()
        reply = client("open_page", url=app)
    assert ([tool["name"] for tool in reply["tools"]], reply.get("notices")) == (["who"], None)


def test_a_throwaway_profile_is_told_to_take_a_lasting_one(site, app, browser):
    site.page(WALL, path="/login")
    page = browser.open(site.tools('tool("book", () => { location = "/login" })'))
    advice = outcome_of(page.call, "book").advice
    assert f"`webmcp login {site.url}/`" in advice and "--profile default" in advice


@pytest.mark.parametrize(
    ("arguments", "variables", "code", "words"),
    [
        ([], {}, 6, "no display"),
        ([], {"WEBMCP_ISOLATED": "1"}, 2, "--profile NAME"),
        (["--profile", "~/.config/google-chrome"], {}, 2, "dedicated profile"),
        (["--browser", "false"], {"DISPLAY": "none"}, 6, "ended with code 1"),
    ],
)
def test_login_explains_what_stops_it(site, arguments, variables, code, words):
    environment = os.environ | {"DISPLAY": "", "WAYLAND_DISPLAY": ""} | variables
    done = webmcp("login", site.url, *arguments, env=environment)
    assert (done.returncode, words in done.stderr) == (code, True), done.stderr


def test_a_lock_left_under_another_host_name_is_cleared(site, app, profiles):
    (profiles / "work").mkdir(parents=True)
    (profiles / "work/SingletonLock").symlink_to("an-old-container-4242")
    (profiles / "work/SingletonSocket").symlink_to(profiles / "gone/SingletonSocket")
    with pywebmcp.launch(profile="work") as browser:
        assert browser.open(site.url + "/enter").tools() and not browser.take_notices()


def test_a_crashed_runs_browser_is_waited_for(site, app, tmp_path):
    program = wrapper(tmp_path / "browser", before=f"echo $$ > {tmp_path}/pid")
    command = [*WEBMCP, "serve", site.url + "/enter", "--headless", "--browser", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as server, ThreadPoolExecutor() as pool:
        site.await_hit("inside")
        old = int((tmp_path / "pid").read_text())
        os.kill(old, signal.SIGSTOP)
        server.kill()
        server.wait()
        launching = pool.submit(pywebmcp.launch, profile="default")
        with pytest.raises(TimeoutError):
            launching.result(0.5)
        os.kill(old, signal.SIGCONT)
        with launching.result() as browser:
            assert browser.open(app).tools() and not browser.take_notices()
    eventually(lambda: not session_of(old))
