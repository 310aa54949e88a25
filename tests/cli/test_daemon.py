"""`webmcp open` and the commands that use its browser, each as a process of its own."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock
from support.chromium import persons_browser
from support.faces import WEBMCP, webmcp
from support.site import DEADLINE

import pywebmcp
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.rooms.directory import USERS
from pywebmcp.examples.serving import serve

TOOLS = """let count = 0;
tool("count", ({by}) => ({count: count += by}), {inputSchema: {properties: {by: {type: "integer"}}}});
tool("big", () => "한".repeat(1e6));
tool("broken", () => { throw new Error("room taken") });
tool("pay", () => hit("pay").then(() => "paid"), {annotations: {consequentialHint: true}});
tool("ask", () => prompt("Name?"));
tool("slow", (input, {signal}) => { signal.onabort = () => hit("aborted"); hit("began"); return never() })"""


@pytest.fixture(scope="module", autouse=True)
def folder():
    """Keeps the developer's own background browser out of reach. pytest's paths are too long for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_RUNTIME_DIR", runtime)
        patch.setenv("WEBMCP_HEADLESS", "1")
        folder = Path(runtime, f"pywebmcp-{os.getuid()}")
        yield folder
        for file in folder.glob("*.json"):
            if "address" in json.loads(file.read_text()):
                webmcp("close", "--name", file.stem)
        assert [log.read_text() for log in folder.glob("*.log") if log.stat().st_size] == []


def run(*words, **options):
    done = webmcp(*words, "--json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def card(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def await_end(folder, name):
    with FileLock(folder / f"{name}.lock", timeout=DEADLINE):
        pass


@pytest.fixture
def page(site):
    code, page = run("open", site.tools(TOOLS), "--isolated", "--tab", "new")
    assert code == 0
    return page


@pytest.fixture
def name(request, monkeypatch):
    """A browser of the test's own."""
    monkeypatch.setenv("WEBMCP_NAME", name := request.node.name[5:30])
    monkeypatch.setenv("WEBMCP_ISOLATED", "1")
    return name


def test_the_page_lasts_and_results_are_whole(page):
    assert run("tools")[1] == page["tools"]
    assert [run("call", "count", "by=2")[1]["output"] for _ in range(2)] == [{"count": 2}, {"count": 4}]
    assert webmcp("call", "big").stdout == "한" * 1_000_000 + "\n"
    done = webmcp("call", "broken")
    assert (done.returncode, "room taken" in done.stderr) == (1, True)
    assert run("call", "count", "by=two")[0] == 3


def test_yes_holds_for_one_command(page, site):
    assert run("call", "pay", "--yes")[1]["output"] == "paid"
    code, outcome = run("call", "pay")
    assert (code, outcome["reason"], site.hits("pay")) == (3, "approval_needed", 1)


def test_a_terminal_is_asked(page, site):
    ours, theirs = os.openpty()
    with subprocess.Popen([*WEBMCP, "call", "pay"], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        seen = b""
        while b"[y/N]" not in seen:
            seen += os.read(ours, 4096)
        assert (site.url.encode() in seen, site.hits("pay")) == (True, 0)
        os.write(ours, b"y\n")
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, site.hits("pay")) == (0, 1)


def test_a_dialog_waits_for_another_command(page):
    done = webmcp("call", "ask")
    call_id = re.search(r"`webmcp resume (\S+) accept`", done.stderr)[1]
    assert (done.returncode, "Name?" in done.stderr) == (4, True)
    assert run("resume", call_id, "accept", "--text", "미나", "--yes")[1]["output"] == "미나"
    assert run("resume", "c0")[1]["reason"] == "no_such_call"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_cancels_the_call_in_the_page(page, site, number):
    with subprocess.Popen([*WEBMCP, "call", "slow", "--json"], stdout=subprocess.PIPE) as process:
        site.await_hit("began")
        process.send_signal(number)
        printed = process.communicate(timeout=DEADLINE)[0]
    site.await_hit("aborted")
    if number == signal.SIGINT:
        assert (process.returncode, json.loads(printed)["reason"]) == (5, "cancelled")


def test_tabs_are_named_selected_and_closed(page, site):
    first = page["tab"]
    second = run("open", site.tools('tool("other")', "/other"), "--tab", "new")[1]["tab"]
    assert run("call", "count", "by=1", "--tab", first)[1]["tab"] == first
    assert f"* {second} " in webmcp("tabs").stdout
    assert [tab["tab"] for tab in run("tabs", first)[1] if tab["current"]] == [first]
    assert f"Tab {second} is now current" in webmcp("close", "--tab", first).stderr
    assert run("tools", "--tab", "t999")[1]["reason"] == "no_such_tab"


def test_other_options_are_refused_and_a_timeout_is_the_commands(page):
    code, outcome = run("call", "count", "by=1", "--profile", "work")
    assert (code, "settings for: profile" in outcome["error"]) == (2, True)
    assert run("call", "slow", "--timeout", "0.05")[1]["reason"] == "timeout"


def test_tool_names_complete_and_a_warm_call_loads_little(page):
    asked = {"_WEBMCP_COMPLETE": "bash_complete", "COMP_WORDS": "webmcp call b", "COMP_CWORD": "2"}
    script = Path(sys.executable).with_name("webmcp")
    offered = subprocess.check_output([script], env=os.environ | asked, text=True)
    assert sorted(offered.split()) == ["plain,big", "plain,broken"]
    assert "_WEBMCP_COMPLETE=bash_complete" in webmcp("completion", "bash").stdout
    done = webmcp("call", "count", "by=1", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(done.stderr.split())
    assert (done.returncode, loaded & {"click", "asyncio", "rich", "pywebmcp.core.outcome"}) == (0, {"click"})


def test_the_socket_is_private_and_needs_the_secret(page, folder):
    assert (folder.stat().st_mode & 0o777, (folder / "default.json").stat().st_mode & 0o777) == (0o700, 0o600)
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(card(folder, "default")["address"])
        line.sendall(b'"wrong"\n')
        assert line.recv(100) == b""
    folder.chmod(0o755)
    code, outcome = run("tabs")
    folder.chmod(0o700)
    assert (code, "only you can use" in outcome["error"]) == (2, True)


def test_mistakes_leave_nothing_running(name, folder, site):
    code, outcome = run("call", "a")
    assert (code, f"`webmcp open URL --name {name}`" in outcome["error"]) == (6, True)
    assert run("open", site.url, "--browser", str(folder / "missing"))[1]["reason"] == "no_browser"
    await_end(folder, name)
    assert run("close") == (0, {"status": "ok", "closed": False})
    assert webmcp("tabs", "--name", "../a").returncode == 2
    assert webmcp("tools", site.url, "--tab", "t1").returncode == 2


def test_two_first_commands_share_a_browser_and_a_killed_one_is_replaced(name, folder, site):
    url = site.tools(TOOLS)
    with ThreadPoolExecutor() as pool:
        opened = list(pool.map(lambda _: run("open", url, "--tab", "new"), range(2)))
        assert sorted(page["tab"] for _, page in opened) == ["t1", "t2"]
        calling = pool.submit(run, "call", "slow")
        site.await_hit("began")
        os.kill((stale := card(folder, name))["pid"], signal.SIGKILL)
        assert (calling.result()[0], calling.result()[1]["reason"]) == (5, "browser_lost")
    done = webmcp("open", url)
    assert (done.returncode, "tabs are lost" in done.stderr, site.hits("began")) == (0, True, 1)
    assert not os.path.exists(stale["address"])


def test_it_ends_when_idle_but_not_under_a_call(name, folder, site):
    run("open", url := site.tools(TOOLS))
    code, waiting = run("call", "slow", "--wait", "0.01")
    run("open", url, "--idle", "0.1")
    with pytest.raises(TimeoutError):
        FileLock(folder / f"{name}.lock").acquire(timeout=0.6)
    assert (code, run("resume", waiting["call_id"], "cancel")[0]) == (4, 5)
    await_end(folder, name)
    assert "closed itself" in run("tabs")[1]["error"]


def test_it_stays_while_someone_types_in_it(name, folder, site):
    url = site.page("<input autofocus>", 'tool("t"); onkeydown = () => hit("key")')
    run("open", url)
    run("act", "press", "a")
    started = time.monotonic()
    run("open", url, "--tab", "new", "--idle", "1")
    await_end(folder, name)
    # The key counts as pressed in the first period, which earns another. Load can only add to that.
    assert time.monotonic() - started > 2
    assert site.hits("key") == 1


def test_an_upgrade_runs_nothing_in_the_old_browser(name, site, tmp_path):
    shutil.copytree(Path(pywebmcp.__file__).parent, tmp_path / "pywebmcp")
    upgraded = os.environ | {"PYTHONPATH": str(tmp_path)}
    run("open", url := site.tools(TOOLS))
    code, outcome = run("call", "pay", "--yes", env=upgraded)
    assert (code, "upgraded" in outcome["error"], site.hits("pay")) == (6, True, 0)
    assert "tabs are lost" in webmcp("open", url, env=upgraded).stderr
    assert (run("call", "pay", "--yes", env=upgraded)[0], site.hits("pay")) == (0, 1)
    assert run("close")[1]["closed"]


def test_a_changed_configuration_holds_at_once(name, site, tmp_path):
    (config := tmp_path / "config.toml").touch()
    run("open", site.tools(TOOLS), "--config", "config.toml", cwd=tmp_path)
    config.write_text(f'[[rule]]\naction = "deny"\norigin = "{site.url}"\n')
    assert run("call", "pay", "--yes")[1]["reason"] == "denied"
    config.write_text('origins = ["https://rooms.example"]')
    assert "settings for: origins" in run("call", "pay", "--yes")[1]["error"]
    config.write_text("[")
    assert (run("tools")[0], run("close")[0], site.hits("pay")) == (2, 0, 0)


def test_the_persons_tab_is_listed_taken_and_left_open(name, site):
    url = site.tools(f'{TOOLS}; hit("loaded")')
    with persons_browser(url, native=True) as endpoint:
        site.await_hit("loaded")
        for count in (1, 2):
            [tab] = run("tabs", "--connect", endpoint)[1]
            assert (tab["url"], tab["persons"], tab["current"]) == (url, True, False)
            assert [each["current"] for each in run("tabs", tab["tab"])[1]] == [True]
            assert run("call", "count", "by=1", "--yes")[1]["output"] == {"count": count}
            assert run("close")[1]["closed"]


def follow(text, language, url):
    """Run a document's commands in order, one for each step. A comment gives an exit code other than 0."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    lines, call_id = re.findall(r"^(?:\$ )?webmcp (.*)", "".join(blocks), re.MULTILINE), ""
    session = ""
    for line in lines:
        words = shlex.split(line.replace("https://rooms.example", url).replace("CALL_ID", call_id), True)
        done = webmcp(*[session if word == "SESSION" else word for word in words])
        assert done.returncode == int(line.partition("# exit code")[2] or 0), (line, done)
        call_id = json.loads(done.stdout)["call_id"] if done.returncode == 4 else ""
        session = json.loads(done.stdout)["session"] if "--session new" in line else session
        yield line


@pytest.mark.parametrize(
    "document", ["docs/quickstart.md", pytest.param("docs/quickstart.ko.md", marks=pytest.mark.slow)]
)
def test_the_quick_start_saves_a_task_that_a_later_run_can_call(document, name, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / document).read_text(encoding="utf-8")
    [session] = re.findall(r"^```sh\nwebmcp open .*?^```", text, re.DOTALL | re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    with serve(app := create_app()) as url:
        list(follow(session, "sh", url))
        later = ["--adapter", "reserve.yaml", "--url", f"{url}/login?user=mina", "--yes"]
        assert run("call", "reserve", "room=남산실", "time=17:00", *later)[0] == 0
    booked = [(slot.room, slot.hour) for slot in app.state.bookings.of(USERS["mina"])]
    assert booked == [("한라실", 10), ("남산실", 15), ("남산실", 17)]


@pytest.mark.slow
def test_save_writes_where_the_command_runs_and_keeps_only_with_yes(name, site, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    run("open", site.page("<input aria-label=Note><button onclick=\"hit('note')\">Add</button>"))
    field, button = re.findall(r"\[(\w+)\]", run("read")[1]["output"])

    def save(tool, *options):
        actions = ["press", "Tab", "--then", "type", field, "Milk", "--then", "click", button]
        assert run("act", *actions, "--yes")[0] == 0
        code, saved = run(
            "save", tool, "note=Milk", "--description", "Add.", "--skip", "1", *options, cwd=tmp_path
        )
        assert (code, "$note" in saved["output"], "Tab" in saved["output"]) == (0, True, False)
        return {file.name for file in tmp_path.rglob("*.yaml")}

    assert run("save", "early", "--description", "Nothing was done.")[0] == 3
    assert save("for_now") == set()
    assert save("in_file", "-o", "notes.yaml") == {"notes.yaml"}
    assert len(save("kept", "--yes")) == 2
    assert {tool["name"] for tool in run("tools")[1]} == {"for_now", "in_file", "kept"}
    run("close")
    assert [tool["name"] for tool in run("tools", site.url)[1]] == ["kept"]
    assert site.hits("note") == 3


def test_two_agents_follow_the_skill_in_turns(name, folder, site):
    script = """tool("search_rooms", () => ["Halla"]); document.cookie = "WHO=1; path=/";
      tool("book_room", () => confirm("Book?") && hit("WHO-" + document.cookie.split(";").length).then(() => "booked"),
        {annotations: {consequentialHint: true}})"""
    skill = webmcp("setup", "codex", "--skill").stdout
    urls = [site.tools(script.replace("WHO", who), f"/{who}/").rstrip("/") for who in "ab"]
    assert len(list(zip(*(follow(skill, "sh", url) for url in urls), strict=True))) > 5
    assert (site.hits("a-2"), site.hits("b-2")) == (1, 1)  # each has both cookies
    await_end(folder, name)


@pytest.fixture
def orders(site):
    return [site.tools(f'tool("archive", () => "order {n}")', f"/order/{n}") for n in (1, 2, 3)]


def test_a_call_that_fits_two_unused_pages_must_name_its_tab(name, orders):
    tabs = [run("open", url)[1]["tab"] for url in orders[:2]]
    code, outcome = run("call", "archive")
    assert (code, outcome["reason"]) == (3, "tab_needed")
    assert run("act", "press", "Enter")[1]["reason"] == "tab_needed"
    assert [run("call", "archive", "--tab", tab)[1]["output"] for tab in tabs] == ["order 1", "order 2"]
    run("tabs", tabs[1])
    assert run("call", "archive")[1]["output"] == "order 2"
    assert run("open", orders[2])[1]["tab"] == tabs[1]
    assert run("call", "archive")[1]["output"] == "order 3"
    run("close")


@contextmanager
def agent():
    """A program that runs each command in a new shell."""
    script = """import subprocess, sys
for line in sys.stdin:
    subprocess.run(line.strip() + "; true", shell=True, stdin=subprocess.DEVNULL, start_new_session=True)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:

        def command(*words):
            print(shlex.join([*WEBMCP, *words, "--json"]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield command


def test_agent_programs_have_their_own_current_tab_without_a_session(name, orders):
    with agent() as first, agent() as second:
        tab = first("open", orders[0])["tab"]
        assert first("call", "archive")["output"] == "order 1"
        assert run("call", "archive")[1]["output"] == "order 1"  # the only page
        second("open", orders[1])
        assert [each("call", "archive")["output"] for each in (first, second)] == ["order 1", "order 2"]
        assert run("call", "archive")[1]["reason"] == "tab_needed"
        assert first("open", orders[2])["tab"] == tab
        assert [each("call", "archive")["output"] for each in (first, second)] == ["order 3", "order 2"]
    run("close")


def test_a_shell_does_not_act_on_the_page_of_an_agent_that_it_started(name, orders):
    run("open", orders[0])
    run("call", "archive")
    with agent() as started:
        started("open", orders[1])
        assert run("call", "archive")[1]["reason"] == "tab_needed"
    run("close")


def test_the_manuals_session_runs(name):
    with serve(create_app()) as url:
        manual = (Path(__file__).parents[2] / "docs/cli.md").read_text("utf-8")
        assert len(list(follow(manual, "console", url))) > 3


def test_closing_the_last_tab_frees_the_profile_that_a_second_browser_is_told_of(site):
    url, named = site.page("<title>Sign in</title><input type=password>", path="/login"), ("--name", "holder")
    assert "close all tabs to free" in run("open", url, "--profile", "held", *named)[1]["diagnosis"]["remedy"]
    with pywebmcp.launch(profile="held") as second:
        page = second.open(url)
        assert "other program that holds the profile" in page.tools().diagnosis.remedy
        assert "is in use" in second.take_notices()[0]
        assert run("close", "--tab", "t1", *named)[0] == 0
        page.close()
        second.open(url)
        assert second.take_notices() == ()
    run("close", *named)
