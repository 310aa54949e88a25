import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.browsers import eventually, real_browser, running, session_of, wrapper
from support.faces import WEBMCP, mcp_client, outcome_of
from support.screen import screen

import pywebmcp
from pywebmcp.browser.chromium.process import command_line
from pywebmcp.browser.chromium.profiles import Profile, claim_profile

TOOLS = """hit("loaded"); tool("hang", () => hit("began").then(never));
tool("sign_in", () => { document.cookie = "user=mina; max-age=999" }); tool("who", () => document.cookie)"""
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
LASTING = {"WEBMCP_ISOLATED": ""}


class Watched:
    """The real browser, noting its process and its profile each time that it starts."""

    def __init__(self, folder):
        self._notes = folder / "started"
        self.path = wrapper(folder / "browser", before=f'echo $$ "$@" > {self._notes}')

    @property
    def pid(self):
        return int(self._notes.read_text().split()[0])

    @property
    def profile(self):
        return Path(re.search(r"--user-data-dir=(\S+)", self._notes.read_text())[1])

    def await_gone(self):
        eventually(lambda: not session_of(self.pid) and not self.profile.exists())


@pytest.fixture
def watched(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return Watched(tmp_path)


@pytest.mark.parametrize(
    ("ending", "launcher"),
    [(None, False), (signal.SIGTERM, False), (signal.SIGKILL, False), (signal.SIGKILL, True)],
)
def test_the_browser_ends_with_the_server(site, watched, ending, launcher):
    command = [*WEBMCP, "serve", site.tools(TOOLS), "--headless", "--isolated", "--browser", watched.path]
    with running(*(["sh", "-c", '"$@"; exit', "sh"] if launcher else []), *command) as server:
        site.await_hit("loaded")
        assert session_of(watched.pid) and watched.profile.stat().st_mode & 0o777 == 0o700
        server.send_signal(ending) if ending else server.stdin.close()
        watched.await_gone()
        eventually(lambda: not session_of(server.pid))


FORKING = """import os, sys, pywebmcp
with pywebmcp.launch(browser=sys.argv[1], profile=sys.argv[3] or None) as browser:
    page = browser.open(sys.argv[2])
    page.call("sign_in")
    if not os.fork():
        with pywebmcp.launch() as own:
            print("child", len(own.open(sys.argv[2]).tools()))
        try:
            page.tools()
        except pywebmcp.BrowserError:
            sys.exit()
    print("parent", os.wait()[1], page.call("who").output)
    if sys.argv[3]:
        with pywebmcp.launch(profile=sys.argv[3]) as second:
            assert "in use" in second.take_notices()[0]
    if not os.fork():
        print("waiting", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("profile", ["", "work"])
def test_a_forked_child_has_its_own_browser_and_no_hold_on_its_parents(site, watched, profile):
    command = [sys.executable, "-uWignore", "-c", FORKING, watched.path, site.tools(TOOLS), profile]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as parent:
        said = [parent.stdout.readline().strip() for _ in range(3)]
        parent.kill()
        assert said == ["child 3", "parent 0 user=mina", "waiting"]
        eventually(lambda: not session_of(watched.pid))
        if profile:
            with pywebmcp.launch(profile=profile) as browser:
                assert browser.take_notices() == ()
        assert parent.communicate()[1] == ""


def test_the_browser_ends_with_a_script_that_never_closes_it(site, watched):
    script = "import pywebmcp, sys; pywebmcp.launch(browser=sys.argv[1]).open(sys.argv[2])"
    done = subprocess.run(
        [sys.executable, "-c", script, watched.path, site.tools(TOOLS)], capture_output=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, b"")
    watched.await_gone()


def interrupted(page, site, interrupt):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(outcome_of, page.call, "hang", timeout=20)
        site.await_hit("began")
        interrupt()
        return call.result().status, call.result().reason, site.hits("began")


def test_a_killed_browser_is_unknown_and_the_next_open_works(site, watched):
    with pywebmcp.launch(browser=watched.path, confirm=lambda request: True) as browser:
        page, first = browser.open(site.tools(TOOLS)), watched.profile
        assert interrupted(page, site, lambda: os.kill(watched.pid, signal.SIGKILL)) == (
            "unknown",
            "browser_lost",
            1,
        )
        assert "started anew" in browser.open(site.url).call("who").notices[0]
        assert not first.exists()
    watched.await_gone()


def test_an_attached_browser_is_left_running_and_its_loss_is_unknown(site, tmp_path):
    command = command_line(real_browser(), Profile(tmp_path, throwaway=True), headless=True)
    command[command.index("--remote-debugging-pipe=cbor")] = "--remote-debugging-port=0"
    with running(*command, stderr=subprocess.PIPE, text=True) as theirs:
        port = next(match[1] for line in theirs.stderr if (match := re.search(r"ws://127.0.0.1:(\d+)", line)))
        with pywebmcp.connect(f"http://127.0.0.1:{port}", confirm=lambda request: True) as browser:
            browser.open(site.tools(TOOLS)).call("sign_in")
        with pywebmcp.connect(f"http://127.0.0.1:{port}", confirm=lambda request: True) as browser:
            page = browser.open(site.url)
            assert page.call("who").output == "user=mina"
            assert interrupted(page, site, theirs.kill) == ("unknown", "browser_lost", 1)


def test_nothing_listens_on_a_port(site, watched):
    with pywebmcp.launch(browser=watched.path) as browser:
        browser.open(site.tools(TOOLS))
        held = set()
        for descriptor in Path(f"/proc/{watched.pid}/fd").iterdir():
            with suppress(OSError):
                held.add(os.readlink(descriptor))
        rows = [
            line.split()
            for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()
        ]
    listening = {f"socket:[{row[9]}]" for row in rows if row[3] == "0A"}
    assert held and listening and not held & listening


@pytest.mark.parametrize("user", [0, 1000])
def test_the_sandbox_is_off_only_for_root(monkeypatch, tmp_path, user):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    flags = command_line("chromium", Profile(tmp_path, throwaway=True), headless=True)
    assert ("--no-sandbox" in flags) == (user == 0)


@pytest.mark.parametrize(
    ("free", "chosen", "in_memory"), [(2**32, False, True), (2**26, False, False), (2**32, True, False)]
)
def test_a_throwaway_profile_is_in_memory_only_where_there_is_room(free, chosen, in_memory, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=free))
    monkeypatch.setattr("os.path.isdir", lambda path: False)
    monkeypatch.delenv("TMPDIR", raising=False)
    if chosen:
        monkeypatch.setenv("TMPDIR", "/tmp")
    folder = asyncio.run(claim_profile(None)).folder
    shutil.rmtree(folder)
    assert folder.is_relative_to("/dev/shm") == in_memory


def test_a_second_default_server_works_and_is_told_that_it_is_signed_out(site, watched):
    with mcp_client("--yes", env=LASTING) as first, mcp_client("--yes", env=LASTING) as second:
        assert "notices" not in first("open_page", url=site.tools(TOOLS))
        first("call_page_tool", name="sign_in")
        assert "signed out" in second("open_page", url=site.url)["notices"][0]
        seen = [client("call_page_tool", name="who").get("output") or "" for client in (first, second)]
    assert seen == ["user=mina", ""]


def test_a_sign_in_survives_a_killed_server(site, watched):
    url = site.tools('document.cookie = "user=mina; max-age=999"; document.cookie && hit("in")', "/in")
    with running(*WEBMCP, "serve", url, "--headless", "--browser", watched.path) as server:
        site.await_hit("in")
        server.kill()
    with pywebmcp.launch(profile="default", confirm=lambda request: True) as browser:
        outcome = browser.open(site.tools(TOOLS)).call("who")
    assert (outcome.output, outcome.notices) == ("user=mina", ())


@pytest.mark.parametrize("headless", [True, False])
@screen()
def test_the_browser_calls_nobody_else(site, tmp_path, headless):
    log = tmp_path / "net.json"
    form = """<form toolname=enter tooldescription=Enter toolautosubmit method=post action=/in>
    <input name=user autocomplete=username><input type=password name=password><button>Go</button></form>"""
    site.tools('tool("linger", () => new Promise((done) => setTimeout(done, 4000)))', "/in")
    executable = wrapper(tmp_path / "browser", OFFLINE, f"--log-net-log={log}")
    # A lasting profile, since its browser is asked to quit and so finishes the log.
    with pywebmcp.launch(
        browser=executable, headless=headless, profile=tmp_path.name, confirm=lambda request: True
    ) as browser:
        page = browser.open(site.page(form))
        page.call("enter", {"user": "mina@rooms.example", "password": "correct horse"})
        page.call("linger")
    assert set(re.findall(r'"url":"(?:http|ws)s?://([^/:"]+)', log.read_text())) == {"127.0.0.1"}


@screen()
def test_in_a_window_a_form_waits_for_its_button(site):
    form = "<form toolname=book tooldescription=Book method=post action=/booked><input name=room><button>Book</button></form>"
    site.page("<main>Booked</main>", path="/booked")
    url = site.page(form, 'gate("press").then(() => document.querySelector("button").click())')
    with pywebmcp.launch(headless=False, confirm=pytest.fail) as browser, ThreadPoolExecutor() as pool:
        page = browser.open(url)
        waiting = page.call("book", {"room": "한라실"})
        assert (waiting.status, waiting.form) == ("waiting", {"room": "한라실"})
        assert (page.resume(waiting.call_id, wait=0.2).status, site.requests["/booked"]) == ("waiting", [])
        resumed = pool.submit(page.resume, waiting.call_id, wait=20)
        site.open_gate("press")
        assert (resumed.result().status, resumed.result().output) == ("ok", "Booked")
    assert site.requests["/booked"] == [{"room": ["한라실"]}]
