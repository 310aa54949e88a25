import json
import subprocess

import pytest
from mcp_types import ElicitResult
from support.approval_window import Window, open_windows
from support.faces import WEBMCP, mcp_client, webmcp
from support.screen import screen, xdotool

from pywebmcp.bridge.settings import load_settings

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
def server(display):
    with mcp_client("--wait", "0.3") as client:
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


@pytest.mark.slow
def test_a_dialog_is_approved_under_its_calls_id(client, site):
    reply = client.call("ask")
    while reply["reason"] == "running":
        reply = client("resume_call", call_id=reply["call_id"])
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
