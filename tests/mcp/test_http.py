"""Several callers of one HTTP server."""

import asyncio
import re
import threading

import httpx2
import mcp_types as types
import pytest
from support.faces import ERAS, parse_reply
from support.http_server import ANY_LOCAL_PORT, http_server, token
from support.site import DEADLINE

SCRIPT = """
tool("sign_in", ({user}) => { document.cookie = `user=${user}`; localStorage.user = user; return user });
tool("who", ({n}) => ({cookie: document.cookie, stored: localStorage.user ?? null, n}));
tool("long", () => ({ids: Array.from({length: 9000}, (_, i) => i)}));
tool("ask", () => String(confirm("Sure?")));
tool("pay", async () => (await hit("pay"), "paid"), {annotations: {consequentialHint: true}});
tool("slow", (input, {signal}) => { signal.onabort = () => hit("aborted"); hit("began"); return never() });
tool("popups", () => { for (let i = 0; i < 4; i++) open("/"); return "opened" });
"""
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


@pytest.fixture(scope="module")
def server(logs):
    with http_server(*ANY_LOCAL_PORT, "--max-tabs", "3", "--log", logs / "calls.jsonl", callers=20) as server:
        yield server


def post(server, body=HELLO, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx2.post(server.url, json=body, headers=headers, trust_env=False, verify=False)


def test_only_a_token_from_outside_a_web_page_gets_in(server, site):
    good = {"Authorization": f"Bearer {token(0)}"}
    assert '"listChanged":true' in post(server, **good).text
    for given in ("", "Bearer", f"Bearer {token(0)}x", f"Bearer {token(0)[:-1]}", f"Basic {token(0)}"):
        refused = post(server, Authorization=given)
        assert (refused.status_code, refused.headers["WWW-Authenticate"][:6]) == (401, "Bearer")
    for origin in (site.url, site.other, "null", "", server.url.removesuffix("/mcp")):
        assert post(server, Origin=origin, **good).status_code == 403
    for host in ("rooms.example", f"127.0.0.1:{site.port}", "localhost"):
        assert post(server, Host=host, **good).status_code == 421


def test_a_session_is_of_no_use_with_another_token(server):
    session = post(server, Authorization=f"Bearer {token(0)}").headers["mcp-session-id"]
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    replies = [post(server, ping, Authorization=f"Bearer {token(n)}", mcp_session_id=session) for n in (0, 1)]
    assert [reply.status_code for reply in replies] == [200, 404]


@pytest.mark.parametrize("era", ERAS)
def test_callers_reach_nothing_of_each_other(server, site, logs, era):
    with server.client(token(0), mode=era) as mina, server.client(token(1), mode=era) as jun:
        tab = mina("open_page", url=site.tools(SCRIPT))["tab"]
        mina.call("sign_in", user="mina")
        [mirrored] = [name for name in mina.list_tools() if name.endswith("__who")]
        kept, waiting = mina.call("long")["call_id"], mina.call("ask")["call_id"]
        assert jun("manage_tabs")["tabs"] == []
        assert mirrored not in jun.list_tools()
        assert jun(mirrored)["reason"] == "no_such_tool"
        assert jun("call_page_tool", name="who", tab=tab)["status"] == "refused"
        for call_id in (kept, waiting):
            assert jun("resume_call", call_id=call_id)["reason"] == "no_such_call"
        assert jun("open_page", url=site.other)["reason"] == "origin_not_allowed"
        jun("open_page", url=site.url)
        assert "mina" not in str(jun.call("who")["output"])
        assert mina("resume_call", call_id=waiting, action="dismiss")["output"] == "false"
        assert mina.call("who")["output"] == {"cookie": "user=mina", "stored": "mina"}
        mina.close_tabs()
        jun.close_tabs()
    assert ["mina" in (logs / f"calls.caller{n}.jsonl").read_text() for n in (1, 2)] == [True, False]


@pytest.mark.parametrize("era", ERAS)
def test_approval_and_cancellation(server, site, era):
    answers = [types.ElicitResult(action="accept", content={"approve": yes}) for yes in (True, False)]

    async def person(context, params):
        return answers.pop(0)

    with server.client(token(2), mode=era, elicitation_callback=person) as mcp:
        mcp("open_page", url=site.tools(SCRIPT))
        assert [mcp.call("pay")["reason"] for _ in range(2)] == ["completed", "declined"]
        assert site.hits("pay") == 1
        slow = mcp.start("call_page_tool", name="slow")
        site.await_hit("began")
        slow.cancel()  # a notification in the old era, and closing the stream in the new one
        site.await_hit("aborted")
        mcp.close_tabs()


def test_a_caller_can_neither_upload_the_servers_files_nor_save_a_tool(server, site, tmp_path):
    (file := tmp_path / "report.txt").write_text("The server's")
    html = "<input type=file aria-label=Report onchange=\"hit('chosen')\"><button>Next</button>"
    with server.client(token(19)) as mcp:
        mcp("open_page", url=site.page(html))
        field, button = re.findall(r"\[(\w+)\]", mcp("read_page")["output"])
        for path in (file, tmp_path / "missing.txt"):  # the answer does not tell which files exist
            reply = mcp("act_on_page", action="upload", ref=field, text=str(path))
            assert (reply["status"], reply["reason"]) == ("refused", "file_not_allowed")
        assert mcp("act_on_page", action="click", ref=button)["status"] == "ok"
        reply = mcp("save_page_tool", name="next", description="Go on.")
        assert (reply["status"], reply["reason"], site.hits("chosen")) == ("refused", "denied", 0)
        mcp.close_tabs()


def test_a_session_hears_of_changes_to_its_own_tools(server, site):
    heard = [threading.Event() for _ in range(3)]

    def listener(event):
        async def on_message(message):
            if isinstance(message, types.ToolListChangedNotification):
                event.set()

        return {"mode": "legacy", "message_handler": on_message}

    with (
        server.client(token(3), **listener(heard[0])) as first,
        server.client(token(3), **listener(heard[1])) as second,
        server.client(token(4), **listener(heard[2])) as other,
        server.client(token(3), mode=ERAS[1]) as modern,
        modern.portal.wrap_async_context_manager(modern.client.listen(tools_list_changed=True)) as stream,
    ):
        for client in (first, second, other):
            client.list_tools()
        modern("open_page", url=site.tools(SCRIPT))
        assert modern.portal.start_task_soon(stream.__anext__).result(DEADLINE)
        first("open_page", url=site.url)
        assert heard[0].wait(DEADLINE)
        assert len(second.list_tools()) == len(other.list_tools()) < len(first.list_tools())
        assert not (heard[1].is_set() or heard[2].is_set())
        modern.close_tabs()


def test_tabs_are_capped_with_popups_and_parallel_requests(server, site):
    url = site.tools(SCRIPT)
    with server.client(token(5)) as mcp:
        started = [mcp.start("open_page", url=url, tab="new") for _ in range(5)]
        replies = [parse_reply(each.result().content[0].text) for each in started]
        assert sorted(each.get("reason", "") for each in replies) == ["", "", "", *["too_many_tabs"] * 2]
        reply = mcp.call("popups")
        assert "A popup was closed" in str(reply["notices"])
        assert len(mcp("manage_tabs")["tabs"]) == 3
        mcp.close_tabs()


def test_open_requests_are_capped_for_each_caller(server, site):
    with server.client(token(8)) as greedy, server.client(token(9)) as other:
        greedy("open_page", url=site.tools(SCRIPT))
        calls = [greedy.start("call_page_tool", name="slow") for _ in range(64)]
        site.await_hit("began", 64)
        assert greedy("manage_tabs")["reason"] == "too_many_requests"
        assert other("manage_tabs")["status"] == "ok"
        for call in calls:
            call.cancel()
        site.await_hit("aborted", 64)
        greedy.close_tabs()


def test_an_endless_filter_is_stopped_and_stalls_nobody(server, site):
    with server.client(token(6)) as greedy, server.client(token(7)) as other:
        for client in (greedy, other):
            client("open_page", url=site.tools(SCRIPT))
        call_id = greedy.call("long")["call_id"]
        endless = greedy.start("resume_call", call_id=call_id, filter="|".join(["[@,@]"] * 60))
        assert [other.call("who", n=n)["output"]["n"] for n in range(3)] == [0, 1, 2]
        assert not endless.done()
        refused = parse_reply(endless.result().content[0].text)
        assert (refused["status"], refused["reason"]) == ("refused", "bad_filter")
        assert greedy("resume_call", call_id=call_id, filter="ids[-1]")["output"] == 8999
        greedy.close_tabs()
        other.close_tabs()


def test_twenty_callers_make_a_hundred_calls_each(server, site):
    url = site.tools(SCRIPT)

    async def caller(number, together):
        async with server.connect(token(number), mode=ERAS[number % 2]) as client:

            async def call(name, **input):
                result = await client.call_tool("call_page_tool", {"name": name, "input": input})
                assert not result.is_error, result
                return parse_reply(result.content[0].text)["output"]

            await client.call_tool("open_page", {"url": url})
            await call("sign_in", user=f"u{number}")
            await together.wait()
            return [await call("who", n=n) for n in range(100)]

    async def everyone():
        together = asyncio.Barrier(20)
        return await asyncio.gather(*(caller(number, together) for number in range(20)))

    for number, answers in enumerate(asyncio.run(everyone())):
        assert answers == [{"cookie": f"user=u{number}", "stored": f"u{number}", "n": n} for n in range(100)]
