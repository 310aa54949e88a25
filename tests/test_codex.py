"""Whole tasks in the real Codex CLI."""

import re

import pytest
from support.codex import Codex

from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

FAULT_FORM = """<form action=/faults method=post><label>Title <input name=title></label>
<label>Team <select name=team><option>Kitchen<option>Network<option>Office</select></label>
<button>Report</button></form>"""


def find_room(url):
    """Knows only a URL. The tool and the room come from what Codex hands back."""
    page = yield "open_page", {"url": url}
    name = next(tool["name"] for tool in page["tools"] if "capacity" in tool["inputSchema"]["properties"])
    return (yield "call_page_tool", {"name": name, "input": {"capacity": 4}})


@pytest.mark.parametrize("code_mode", [False, True], ids=["direct calls", "code mode"])
def test_codex_finds_the_room_in_two_tool_calls(code_mode, tmp_path):
    codex = Codex(tmp_path)
    with serve(create_app()) as site, codex.model(find_room(url := f"{site}/login?user=mina"), code_mode):
        items = codex.exec("Find a room for 4 people.")

    calls = [
        (item["tool"], item["arguments"], item["status"]) for item in items if item["type"] == "mcp_tool_call"
    ]
    assert calls == [
        ("open_page", {"url": url}, "completed"),
        ("call_page_tool", {"name": "search_rooms", "input": {"capacity": 4}}, "completed"),
    ]
    assert "한라실" in items[-1]["text"]


def report_fault(url, title, team):
    """Calls the page's tool if there is one. Otherwise it fills in the form, and saves that."""
    values = {"title": title, "team": team}
    if tools := (yield "open_page", {"url": url})["tools"]:
        return (yield "call_page_tool", {"name": tools[0]["name"], "input": values})
    outline = (yield "read_page", {})["output"]
    refs = {name: ref for ref, name in re.findall(r'\[(\w+)\] \w+ "(\w+)"', outline)}
    then = [
        {"action": "select", "ref": refs["Team"], "text": team},
        {"action": "click", "ref": refs["Report"]},
    ]
    yield "act_on_page", {"action": "type", "ref": refs["Title"], "text": title, "then": then}
    return (
        yield "save_page_tool", {"name": "report_fault", "description": "Report a fault.", "values": values}
    )


@pytest.mark.slow
def test_codex_saves_a_task_and_after_a_restart_does_it_in_two_calls(site, tmp_path):
    codex, url = Codex(tmp_path), site.page(FAULT_FORM)
    site.page("<p role=status>The fault was reported.</p>", path="/faults")

    with codex.model(report_fault(url, "Printer jams", "Office")):
        calls, [question] = codex.attend("Report that the printer jams.")
    assert calls == ["open_page", "read_page", "act_on_page", "save_page_tool"]
    assert all(words in question for words in ("Keep this tool", "$title", "$team", "POST /faults"))

    with codex.model(report_fault(url, '"3층" 와이파이', "Network")):
        calls, [question] = codex.attend("Report that the Wi-Fi is down.")
    assert calls == ["open_page", "call_page_tool"]
    assert question.startswith('Run "report_fault"')
    assert site.requests["/faults"] == [
        {"title": ["Printer jams"], "team": ["Office"]},
        {"title": ['"3층" 와이파이'], "team": ["Network"]},
    ]
