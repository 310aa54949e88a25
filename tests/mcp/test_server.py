"""The server as a whole, in both eras of the protocol."""

import json
import os
import re
import signal
from contextlib import contextmanager
from queue import SimpleQueue

import pytest
from support.faces import ERAS, mcp_client, parse_reply
from support.site import DEADLINE

from pywebmcp.browser.chromium.executable import find_browser

FIXED = [
    "open_page",
    "list_page_tools",
    "call_page_tool",
    "resume_call",
    "read_page",
    "act_on_page",
    "save_page_tool",
    "manage_tabs",
]
SLOW = """tool("quick"); tool("slow", async (input, {signal}) => {
  signal.onabort = () => hit("aborted"); await hit("began"); await gate("end"); return "done" })"""
ODD = """
const deep = (n) => n ? {type: "object", properties: {a: deep(n - 1)}} : {};
[{}, {type: "array"}, {type: "string"}, {properties: []}, {properties: {a: true, b: false}},
 {properties: {a: 5}}, {required: "a"}, {required: [1]}, {properties: {a: {$ref: "#/nowhere"}}},
 {properties: {a: {$ref: "#"}}}, {oneOf: [{required: ["a"]}, {}]}, {properties: {a: {type: "text"}}},
 {properties: {"\\ud800": {description: "\\udc00"}}}, {properties: {a: {"x-mcp-header": "a b"}}},
 {properties: {a: {pattern: "("}}}, {properties: {a: {type: ["array", "null"]}}}, deep(45), deep(200),
 {properties: {a: {description: "x".repeat(50000)}}}, {properties: {a: {maximum: 1e308}}},
].forEach((inputSchema, n) => tool(`odd${n}`, undefined, {inputSchema, description: "\\ud800\\x1b"}));
for (const name of ["a.b", "a-b", "a_b", "open_page", "x".repeat(128), "x".repeat(127)]) tool(name)"""


@pytest.fixture(scope="module", params=ERAS)
def server(request, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "config.toml"
    config.write_text('trusted = ["http://localhost:*"]')
    notices = SimpleQueue()

    async def on_message(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            notices.put(message)

    options = {"mode": request.param, "message_handler": on_message}
    with mcp_client("--yes", "--wait", "2.5", "--config", str(config), **options) as client:
        client.notices, client.era = notices, request.param
        yield client


@pytest.fixture
def mcp(server):
    yield server
    server.close_tabs()


@contextmanager
def listening(mcp):
    if mcp.era == "legacy":
        yield
    else:
        with mcp.portal.wrap_async_context_manager(mcp.client.listen(tools_list_changed=True)):
            yield


def mirrored(mcp):
    return {name: tool for name, tool in mcp.list_tools().items() if name not in FIXED}


def test_the_fixed_list_is_small_and_needs_no_browser(tmp_path):
    with mcp_client("--browser", str(tmp_path / "missing")) as mcp:
        tools = mcp.list_tools()
        listed = [tool.model_dump(by_alias=True, exclude_unset=True) for tool in tools.values()]
        assert list(tools) == FIXED
        assert len(json.dumps(listed, separators=(",", ":"))) < 5000
        read_only = [name for name, tool in tools.items() if tool.annotations.read_only_hint]
        assert read_only == ["list_page_tools", "read_page"]
        assert mcp.call("a")["reason"] == "no_page"
        reply = mcp("open_page", url="about:blank")
        assert (reply["status"], reply["reason"]) == ("refused", "no_browser")
        assert "Install" in reply["error"]


def test_odd_names_and_schemas_never_break_the_list(mcp, site):
    mcp("open_page", url=site.tools(ODD))
    tools = mirrored(mcp)
    assert len(tools) == 26
    for name, tool in tools.items():
        assert re.fullmatch(r"[a-z0-9]+_[0-9a-f]{6}__\w+", name, re.ASCII)
        assert len(name) <= 48
        assert tool.input_schema["type"] == "object"
        for field in tool.input_schema["properties"].values():
            assert isinstance(field, dict)
            assert "array" not in field.get("type", "") or "items" in field
    reached = {mcp(name)["output"] for name in tools if "__odd" not in name}
    assert reached == {"a.b", "a-b", "a_b", "open_page", "x" * 128, "x" * 127}


def test_changes_to_the_mirrored_tools_are_announced(mcp, site):
    with listening(mcp):
        mcp("open_page", url=site.tools('tool("first"); gate("add").then(() => tool("late"))'))
        mcp.notices.get(timeout=DEADLINE)
        site.open_gate("add")
        for _ in range(5):  # earlier tests may have left notices behind
            mcp.notices.get(timeout=DEADLINE)
            if len(mirrored(mcp)) == 2:
                break
        assert [name.partition("__")[2] for name in mirrored(mcp)] == ["first", "late"]


def test_a_mirrored_name_keeps_to_its_origin_and_read_only_needs_trust(mcp, site):
    site.tools(
        'tool("look", async () => (await hit(location.hostname), 1), {annotations: {readOnlyHint: true}})'
    )
    mcp("open_page", url=site.url)
    [(name, untrusted)] = mirrored(mcp).items()
    mcp("open_page", url=site.other)
    [(other_name, trusted)] = mirrored(mcp).items()
    assert (untrusted.annotations.read_only_hint, trusted.annotations.read_only_hint) == (False, True)
    assert (mcp(name)["reason"], site.hits("localhost")) == ("origin_changed", 0)
    mcp("open_page", url=site.url, tab="new")
    assert mcp(name)["status"] == mcp(other_name)["status"] == "ok"
    assert (site.hits("127.0.0.1"), site.hits("localhost")) == (1, 1)


def test_a_form_is_shown_and_called_in_a_shape_that_every_client_takes(mcp, site):
    site.page("<p role=status>Welcome.</p>", path="/users")
    form = """<form toolname=join tooldescription=Join toolautosubmit action=/users method=post>
        <select name="user[team]"><option>Kitchen<option>Office</select></form>"""
    [listed] = mcp("open_page", url=site.page(form), wait_for_previous=True)["tools"]
    [(name, tool)] = mirrored(mcp).items()
    assert str(listed).count("Kitchen") == str(tool.input_schema).count("Kitchen") == 1
    [field] = tool.input_schema["properties"]
    assert field.isidentifier()
    assert mcp(name, **{field: "Office"}, wait_for_previous=True)["status"] == "ok"
    assert site.requests["/users"] == [{"user[team]": ["Office"]}]


def test_a_slow_tool_reports_progress_then_waits(mcp, site):
    mcp("open_page", url=site.tools(SLOW))
    progress = []

    async def on_progress(done, total, message):
        progress.append(message)

    result = mcp.portal.call(mcp.client.call_tool, "call_page_tool", {"name": "slow"}, None, on_progress)
    waiting = parse_reply(result.content[0].text)
    assert (waiting["status"], waiting["reason"], result.is_error) == ("waiting", "running", False)
    assert progress[0] == "Still running after 2 s"
    site.open_gate("end")
    assert mcp("resume_call", call_id=waiting["call_id"])["output"] == "done"
    assert (site.hits("began"), site.hits("aborted")) == (1, 0)


def test_cancelling_the_request_aborts_the_signal(mcp, site):
    mcp("open_page", url=site.tools(SLOW))
    call = mcp.start("call_page_tool", name="slow")
    site.await_hit("began")
    call.cancel()
    site.await_hit("aborted")
    assert (mcp.call("quick")["output"], site.hits("began")) == ("quick", 1)


def test_a_url_is_opened_at_the_start_and_the_browser_comes_back_after_a_crash(site, tmp_path):
    launcher, pid = tmp_path / "browser", tmp_path / "pid"
    real = find_browser(os.environ.get("WEBMCP_BROWSER"))
    launcher.write_text(f'#!/bin/sh\necho $$ > "{pid}"\nexec "{real}" "$@"\n')
    launcher.chmod(0o700)
    with mcp_client(site.tools(SLOW), "--yes", "--browser", str(launcher)) as mcp:
        call = mcp.start("call_page_tool", name="slow")
        site.await_hit("began")
        os.kill(int(pid.read_text()), signal.SIGKILL)
        reply = parse_reply(call.result(DEADLINE).content[0].text)
        assert (reply["status"], reply["reason"]) == ("unknown", "browser_lost")
        assert "started anew" in mcp("open_page", url=site.url)["notices"][0]
        assert (mcp.call("quick")["output"], site.hits("began")) == ("quick", 1)
