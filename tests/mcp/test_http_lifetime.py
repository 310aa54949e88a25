"""Starting and ending the HTTP server, and a caller's place in it."""

import re

import pytest
from click.testing import CliRunner
from support.browsers import eventually
from support.faces import ERAS, parse_reply
from support.http_server import ANY_LOCAL_PORT, http_server, token

from pywebmcp.cli import main
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import OriginPattern
from pywebmcp.core.policy import Policy
from pywebmcp.mcp.http.auth import check_exposure, given_tokens

SCRIPT = """
tool("slow", async () => (hit("began"), await gate("end"), "done"));
tool("sign_in", () => (document.cookie = "user=mina"));
tool("cookie", () => `cookie:${document.cookie}`)"""


def test_a_made_token_is_shown_once_and_a_signal_answers_running_calls(site, tmp_path):
    with http_server(site.tools(SCRIPT), "--isolated", "--log", tmp_path / "log") as server:
        [made] = re.findall(r"Bearer (\S+)", server.said)
        with server.client(made, mode=ERAS[1]) as mcp:
            mcp.list_tools()
            slow = mcp.start("call_page_tool", name="slow")
            site.await_hit("began")
            assert server.stop() == (0, "")
            assert parse_reply(slow.result().content[0].text)["status"] == "unknown"
    assert made not in (tmp_path / "log").read_text()


def test_a_place_is_kept_while_a_call_runs_and_freed_when_idle(site):
    url = site.tools(SCRIPT)
    limits = ("--max-callers", "2", "--idle", "2", "--wait", "0.2")
    with (
        http_server(*ANY_LOCAL_PORT, *limits, callers=3) as server,
        server.client(token(0), mode="legacy") as busy,
        server.client(token(1), mode="legacy") as idle,
        server.client(token(2)) as late,
    ):
        busy("open_page", url=url)
        call_id = busy.call("slow")["call_id"]
        idle("open_page", url=url)
        idle.call("sign_in")
        refused = late("open_page", url=url)
        assert (refused["status"], refused["reason"]) == ("refused", "too_many_callers")
        eventually(lambda: late("open_page", url=url)["status"] == "ok")
        assert "closed after 2 s" in idle("manage_tabs")["notices"][0]
        site.open_gate("end")
        assert busy("resume_call", call_id=call_id)["output"] == "done"
        eventually(lambda: idle("open_page", url=url)["status"] == "ok")
        assert idle.call("cookie")["output"] == "cookie:"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "list of origins"),
        (["--origin", "*"], "list of origins"),
        (["--origin", "rooms"], "not an origin"),
        ([*ANY_LOCAL_PORT, "--profile", "default"], "cannot share the profile"),
        ([*ANY_LOCAL_PORT, "SITE"], "cannot share a URL"),
        ([*ANY_LOCAL_PORT, "--connect", "SITE"], "Selenium Grid"),
        ([*ANY_LOCAL_PORT, "--http", "PORT"], "--http 0"),
    ],
)
def test_several_callers_are_not_served_unsafely(site, args, said):
    args = [{"SITE": site.url, "PORT": str(site.port)}.get(each, each) for each in args]
    done = CliRunner().invoke(
        main, ["serve", "--http", "0", *args], env={"WEBMCP_TOKEN": f"{token(0)} {token(1)}"}
    )
    assert done.exit_code == 2
    assert said in done.stderr


def test_beyond_loopback_needs_origins_and_a_name():
    listed = Policy(origins=(OriginPattern.parse("https://rooms.example"),))
    for policy, host, names, said in (
        (Policy(), "0.0.0.0", ["mcp.example"], "list of origins"),
        (Policy(), "::", [], "list of origins"),
        (Policy(), "127.0.0.1", ["mcp.example"], "list of origins"),
        (listed, "0.0.0.0", [], "--allow-host"),
        (listed, "127.0.0.1", ["https://mcp.example/"], "not a host"),
    ):
        with pytest.raises(ConfigError, match=said):
            check_exposure(policy, 1, host, names)
    check_exposure(listed, 2, "0.0.0.0", ["mcp.example:8931"])


def test_token_files(tmp_path):
    file = tmp_path / "tokens"
    file.write_bytes(f"\ufeffversion 1\r\n# team\r\n 민아\t{token(0)} # lead\r\n\r\n{token(1)} ".encode())
    file.chmod(0o644)
    with pytest.raises(ConfigError, match="chmod 600"):
        given_tokens(str(file))
    file.chmod(0o600)
    tokens = given_tokens(str(file))
    assert [tokens.name_of(token(n)) for n in range(3)] == ["민아", "caller2", None]
    for text, said in (
        ("", "no token"),
        ("hunter2", "line 1: a token is 16"),
        (f"a {token(0)}\nb {token(0)}", "line 2: .* twice"),
        (f"../a {token(0)}", "one-word name"),
        ("version 2", "Upgrade"),
    ):
        file.write_text(text)
        with pytest.raises(ConfigError, match=said) as raised:
            given_tokens(str(file))
        assert token(0) not in str(raised.value) and "hunter2" not in str(raised.value)
