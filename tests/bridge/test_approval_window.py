import asyncio
import json
import os
import re
import shutil
import subprocess

import pytest
from mcp_types import ElicitResult
from support.approval_window import Window, open_windows
from support.faces import WEBMCP, mcp_client, webmcp
from support.screen import screen, xdotool

from pywebmcp import aio
from pywebmcp.bridge.approval_window import ask_in_window
from pywebmcp.bridge.session import CallOptions, Session
from pywebmcp.bridge.settings import load_settings
from pywebmcp.core.policy import ApprovalRequest

SHOP = """tool("pay", async (input) => (await fetch(`/hit/pay?input=${JSON.stringify(input)}`), "paid"),
  {annotations: {consequentialHint: true}});
tool("ask", async () => confirm("Sure?") ? (await fetch("/hit/ask"), "yes") : "no");"""
ASKED = ("waiting", "waiting_for_approval")


def state(reply):
    return reply["status"], reply["reason"]


def until_over(client, reply):
    while reply["status"] == "waiting":
        reply = client("resume_call", call_id=reply["call_id"])
    return reply


@pytest.fixture(scope="module")
def display(private_home):
    with screen():
        yield


@pytest.fixture(scope="module")
def server(display, tmp_path_factory):
    with mcp_client(
        "--wait", "0.3", env={"XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("config"))}
    ) as client:
        yield client


@pytest.fixture
def client(server, site):
    server("open_page", url=site.tools(SHOP))
    yield server
    server.close_tabs()


def test_the_call_waits_through_stray_input_and_runs_once_when_approved(client, site):
    waiting = client.call("pay", to="<b>미나</b>")
    assert state(waiting) == ASKED
    window = Window()
    window.click("approve", times=9)
    xdotool("type", "yes y\nmake test\n")
    assert state(client("resume_call", call_id=waiting["call_id"], action="accept")) == ASKED
    again = client.call("pay", to="<b>미나</b>")
    assert (again["status"], again["call_id"]) == ("refused", waiting["call_id"])
    assert (len(client("manage_tabs")["tabs"]), len(open_windows()), site.hits("pay")) == (1, 1, 0)
    window.approve()
    assert (until_over(client, waiting)["output"], site.hits("pay")) == ("paid", 1)


def test_the_person_can_decline(client, site):
    waiting = client.call("pay")
    Window().decline()
    assert (state(until_over(client, waiting)), site.hits("pay")) == (("refused", "declined"), 0)


def test_a_cancel_closes_the_window(client, site):
    waiting = client.call("pay")
    Window()
    ended = client("resume_call", call_id=waiting["call_id"], action="cancel")
    assert (state(ended), site.hits("pay"), open_windows()) == (("refused", "cancelled"), 0, [])


@pytest.mark.slow
def test_an_approval_is_void_once_the_tab_has_moved_on(client, site):
    waiting = client.call("pay")
    client("open_page", url=site.tools(SHOP, "/other"), tab=waiting["tab"])
    Window().approve()
    assert (state(until_over(client, waiting)), site.hits("pay")) == (("refused", "approval_void"), 0)


KINDS_PAGE = """<button onclick="fetch('/hit/sent', {method: 'POST'})">Pay now</button>
<button onclick="fetch('/hit/sent', {method: 'POST'})">Blue</button>
<button onclick="fetch('/hit/later')">Green</button>
<input type=file aria-label=Photo onchange="fetch('/hit/sent')">
<form toolname=send tooldescription=Send method=post action=/hit/sent><input name=to><button>Go</button></form>"""


def ref(client, label):
    return re.search(rf"\[(\w+)\].*{label}", client("read_page")["output"])[1]


def past_running(client, reply):
    while reply["reason"] == "running":
        reply = client("resume_call", call_id=reply["call_id"])
    return reply


def begin(client, kind, file):
    """Start work that needs this kind of approval."""
    if kind == "form":
        return client("resume_call", call_id=past_running(client, client.call("send", to="a"))["call_id"])
    if kind == "upload":
        file.write_text("a")
        return client("act_on_page", action="upload", ref=ref(client, "Photo"), text=str(file))
    clicked = client("act_on_page", action="click", ref=ref(client, "Pay" if kind == "action" else "Blue"))
    return past_running(client, clicked)


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["approve", "cancel"])
@pytest.mark.parametrize("kind", ["form", "action", "write", "upload"])
def test_each_kind_of_approval(client, site, tmp_path, kind, answer):
    client("open_page", url=site.page(KINDS_PAGE, SHOP, "/kinds"))
    waiting = begin(client, kind, tmp_path / "photo.txt")
    assert state(waiting) == ASKED
    window = Window()
    assert site.hits("sent") == 0
    if answer == "cancel":
        ended = client("resume_call", call_id=waiting["call_id"], action="cancel")
        assert (state(ended), site.hits("sent"), open_windows()) == (("refused", "cancelled"), 0, [])
    else:
        window.approve()
        assert until_over(client, waiting)["status"] == "ok"
        site.await_hit("sent")
        assert site.hits("sent") == 1


@pytest.mark.slow
def test_a_tool_is_saved_only_by_the_persons_answer(client, site):
    script = "onclick = () => fetch('/hit/sent', {method: 'POST'}).then(() => document.body.append('Done'))"
    client("open_page", url=site.page("<button>Blue</button>", script, "/saved"))
    until_over(client, client("act_on_page", action="click", ref=ref(client, "Blue")))
    save = {"name": "blue", "description": "Press Blue."}
    waiting = client("save_page_tool", **save)
    assert (state(waiting), client("save_page_tool", **save)["status"]) == (ASKED, "refused")
    assert client("resume_call", call_id=waiting["call_id"], action="cancel")["status"] == "refused"
    waiting = client("save_page_tool", **save)
    Window().approve()
    assert "is kept for later runs" in until_over(client, waiting)["notices"][0]


@pytest.mark.slow
@pytest.mark.parametrize("label", ["Pay", "Blue"])
def test_a_batch_goes_on_after_an_approval_that_outlasts_the_wait(display, site, label):
    with mcp_client("--wait", "10") as client:
        client("open_page", url=site.page(KINDS_PAGE, SHOP))
        then = [{"action": "click", "ref": ref(client, "Green")}]
        waiting = client("act_on_page", action="click", ref=ref(client, label), then=then)
        assert state(waiting) == ASKED
        Window().approve()
        ended = until_over(client, waiting)
        assert (ended["status"], ended.get("notices")) == ("ok", None)
        site.await_hit("later")


@pytest.mark.slow
def test_the_window_keeps_its_tab_and_closes_with_it(client, site):
    waiting = client.call("pay")
    Window()
    assert client("open_page", url=site.tools(SHOP, "/other"))["tab"] != waiting["tab"]
    client("manage_tabs", action="close", tab=waiting["tab"])
    assert (state(until_over(client, waiting)), open_windows()) == (("refused", "approval_void"), [])


@pytest.mark.slow
def test_a_call_can_be_resumed_after_its_wait_was_interrupted(display, site):
    async def run():
        async with aio.launch() as browser:
            session, options = Session(browser), CallOptions(wait=0)
            await session.open(site.tools(SHOP))
            id = (await session.call_page_tool(options, "pay")).outcome.call_id
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(session.resume_call(CallOptions(wait=60), id), 0.1)
            return (await session.resume_call(options, id)).outcome

    assert (state(asyncio.run(run()).as_json()), open_windows()) == (("refused", "cancelled"), [])


@pytest.mark.slow
def test_the_window_closes_once_its_dialog_is_answered_elsewhere(display, site):
    async def run():
        async with aio.launch() as browser:
            session = Session(browser)
            page = await session.open(site.tools(SHOP))
            id = (await page.call("ask")).call_id
            assert (await session.resume_call(CallOptions(wait=0), id, "accept")).outcome.reason == ASKED[1]
            await page.resume(id, "accept", confirm=lambda request: True)
            return (await session.resume_call(CallOptions(), id)).outcome

    ended = asyncio.run(run())
    assert (ended.output, ended.notices, open_windows()) == ("yes", (), [])


@pytest.mark.slow
def test_the_window_closes_with_the_server(display, site):
    with mcp_client("--wait", "0.3") as client:
        client("open_page", url=site.tools(SHOP))
        client.call("pay")
        window = Window()
    window.await_closed()


@pytest.mark.slow
def test_a_browser_that_opens_no_window_is_passed_over(display, tmp_path, monkeypatch):
    (tmp_path / "google-chrome").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    async def run():
        asking = asyncio.create_task(ask_in_window(ApprovalRequest("https://a.example", "pay", {}), None))
        await asyncio.to_thread(lambda: Window().decline())
        return await asking

    assert asyncio.run(run()) is False


@pytest.mark.slow
def test_a_dialog_is_approved_under_its_calls_id(client, site):
    reply = past_running(client, client.call("ask"))
    waiting = client("resume_call", call_id=reply["call_id"], action="accept")
    assert (state(waiting), waiting["call_id"]) == (ASKED, reply["call_id"])
    Window().approve()
    assert (until_over(client, waiting)["output"], site.hits("ask")) == ("yes", 1)


@pytest.mark.slow
@pytest.mark.parametrize(("action", "reason"), [("cancel", "waiting_for_approval"), ("decline", "declined")])
def test_the_client_is_asked_first(display, site, action, reason):
    async def answer(context, params):
        return ElicitResult(action=action)

    with mcp_client("--wait", "0.3", elicitation_callback=answer) as client:
        client("open_page", url=site.tools(SHOP))
        assert client.call("pay")["reason"] == reason


@pytest.mark.slow
def test_a_shell_agent_resumes_the_call(display, site, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("run")))
    webmcp("open", site.tools(SHOP), "--headless", "--isolated")
    try:
        waiting = json.loads(webmcp("call", "pay", "--wait", "0.1", "--json").stdout)
        assert state(waiting) == ASKED
        Window().approve()
        assert (webmcp("resume", waiting["call_id"]).stdout, site.hits("pay")) == ("paid\n", 1)
    finally:
        webmcp("close")


@pytest.mark.slow
def test_a_one_shot_command_with_no_terminal_waits_for_the_window(display, site):
    command = [*WEBMCP, "call", "pay", "--url", site.tools(SHOP)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as call:
        Window().approve()
        assert (call.communicate()[0], site.hits("pay")) == ("paid\n", 1)


def test_a_window_that_cannot_open_refuses_the_call(site):
    with mcp_client(env={"DISPLAY": "/nonexistent:0"}) as client:
        client("open_page", url=site.tools(SHOP))
        assert (state(client.call("pay")), site.hits("pay")) == (("refused", "approval_needed"), 0)


@pytest.mark.parametrize(
    ("variables", "asks"),
    [
        ({"DISPLAY": ":9"}, True),
        ({"DISPLAY": ""}, False),
        ({"DISPLAY": "", "WEBMCP_APPROVAL_WINDOW": "1"}, False),
        ({"DISPLAY": ":9", "CI": "true"}, False),
        ({"DISPLAY": ":9", "CI": "true", "WEBMCP_APPROVAL_WINDOW": "1"}, True),
        ({"DISPLAY": ":9", "WEBMCP_APPROVAL_WINDOW": "0"}, False),
    ],
)
def test_where_the_window_is_used(monkeypatch, variables, asks):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert load_settings({}).approval_window is asks
