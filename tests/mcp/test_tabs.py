import pytest
from support.faces import parse_reply


def tabs(mcp):
    return {tab["tab"]: tab["url"] for tab in mcp("manage_tabs")["tabs"]}


def test_tabs_are_listed_selected_and_closed(mcp, site):
    urls = [site.tools(f'tool("who", () => "{name}")', f"/{name}") for name in "ab"]
    a, b = (mcp("open_page", url=url, tab="new")["tab"] for url in urls)
    assert tabs(mcp) == {a: urls[0], b: urls[1]}
    assert mcp("call_page_tool", name="who", tab=a)["output"] == "a"
    assert mcp("call_page_tool", name="who", tab="", input=None)["output"] == "b"
    assert mcp("manage_tabs", action="select", tab=a)["tools"][0]["name"] == "who"
    assert mcp.call("who")["output"] == "a"
    assert mcp("manage_tabs", action="close")["tab"] == b
    assert mcp("call_page_tool", name="who", tab=a)["status"] == "refused"
    assert mcp("call_page_tool", name="who", tab="t0")["reason"] == "no_such_tab"
    assert mcp("manage_tabs", action="close") == {"status": "ok", "tabs": []}


def test_a_popup_that_a_call_opens_becomes_current_until_it_closes(mcp, site):
    site.tools('tool("pay", async () => { await hit("pay"); close(); await never() })', "/popup")
    opener = mcp("open_page", url=site.tools('tool("checkout", () => { open("/popup") })'))["tab"]
    reply = mcp.call("checkout")
    assert reply["tab"] == reply["new_tab"] != opener
    assert [tool["name"] for tool in reply["changes"]["added"]] == ["pay"]
    reply = mcp.call("pay")
    assert (reply["status"], site.hits("pay")) == ("unknown", 1)
    assert mcp("list_page_tools", tab=opener)["tools"][0]["name"] == "checkout"
    assert mcp("manage_tabs")["tab"] == opener


def test_a_popup_that_comes_later_is_announced_once(mcp, site):
    site.tools('hit("popup")', "/popup")
    script = 'tool("a"); tool("later", () => { gate("open").then(() => open("/popup")) })'
    opener = mcp("open_page", url=site.tools(script))["tab"]
    mcp.call("later")
    site.open_gate("open")
    site.await_hit("popup")
    reply = mcp.call("a")
    assert (reply["tab"], [tab["url"] for tab in reply["new_tabs"]]) == (opener, [f"{site.url}/popup"])
    assert "new_tabs" not in mcp.call("a")


def test_opening_a_page_cuts_off_neither_a_call_nor_another_opening(mcp, site):
    slow = site.tools('tool("slow", async () => (await gate("end"), "done"))')
    mcp("open_page", url=slow)
    call = mcp.start("call_page_tool", name="slow")
    site.await_request("/gate/end")
    mcp("open_page", url=site.tools('tool("b")', "/b"))
    loading = mcp.start("open_page", url=site.page('<img src="/gate/end">', 'tool("c")', "/c"))
    site.await_request("/c")
    assert mcp("open_page", url=site.tools('tool("d")', "/d"))["tools"][0]["name"] == "d"
    site.open_gate("end")
    assert parse_reply(call.result(20).content[0].text)["output"] == "done"
    assert parse_reply(loading.result(20).content[0].text)["tools"][0]["name"] == "c"


@pytest.mark.parametrize(
    "url", ["file://{tmp}", "chrome://version", " JavaScript:hit('ran')", "data:,x", "view-source:{site}"]
)
def test_only_web_pages_can_be_opened(mcp, site, tmp_path, url):
    here = mcp("open_page", url=site.tools('tool("a")'))["url"]
    reply = mcp("open_page", url=url.format(tmp=tmp_path, site=site.url))
    assert (reply["status"], reply["reason"], reply["url"]) == ("refused", "url_not_allowed", here)
    assert (mcp.call("a")["status"], site.hits("ran")) == ("ok", 0)


def test_a_page_that_does_not_answer_is_an_error_and_the_tab_lives_on(mcp, site):
    mcp("open_page", url=site.tools('tool("a")'))
    reply = mcp("open_page", url=site.respond("/down", None))
    assert (reply["status"], reply["reason"]) == ("failed", "unreachable")
    assert mcp("open_page", url=site.url)["tools"][0]["name"] == "a"


def test_a_dialog_during_load_is_answered_through_resume(mcp, site):
    reply = mcp("open_page", url=site.tools('alert("Welcome"); tool("a")'))
    assert (reply["status"], reply["dialog"]["message"]) == ("waiting", "Welcome")
    assert mcp("resume_call", call_id=reply["call_id"], action="dismiss")["status"] == "ok"
    assert mcp.call("a")["output"] == "a"
