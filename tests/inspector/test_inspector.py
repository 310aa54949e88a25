"""`webmcp inspect`, used through a real browser. The model is a scripted fake."""

import json
import os
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from support.browsers import program, running
from support.faces import WEBMCP, webmcp
from support.inspector import ends, inspecting, pick, press, viewing
from support.model import ScriptedModel, call
from support.site import DEADLINE, Site
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.tools import Tool
from pywebmcp.inspector.server import listen
from pywebmcp.inspector.suggestions import by_keywords
from pywebmcp.inspector.timeline import Timeline

HOSTILE = "<img src=x onerror=alert(1)>"
SCHEMA = {
    "type": "object",
    "required": ["note"],
    "properties": {
        "note": {"type": "string", "description": HOSTILE},
        "size": {"enum": [1, "1", None]},
        "urgent": {"type": "boolean"},
        "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "guest": {"$ref": "#/$defs/guest"},
    },
    "$defs": {"guest": {"properties": {"age": {"type": "number"}, "friend": {"$ref": "#/$defs/guest"}}}},
}
FORM = """<form toolname=send tooldescription="Send it" onsubmit="event.preventDefault(); event.respondWith(hit('sent').then(() => 'sent'))">
<input name=to><input name=word type=password><button>Send</button></form>"""
TOOLS = f"""
tool("echo", (input) => JSON.stringify(input), {{inputSchema: {json.dumps(SCHEMA)}, description: {json.dumps(HOSTILE)}}});
tool("pay", () => hit("paid").then(() => "paid"), {{annotations: {{consequentialHint: true}}}});
tool("greet", () => "Hello " + prompt("Who?"));
tool("slow", (input, {{signal}}) => (signal.onabort = () => hit("aborted"), never()));
tool("relay", async () => {{
  const echo = (await document.modelContext.getTools()).find((each) => each.name === "echo");
  await document.modelContext.executeTool(echo, {{note: "is hunter22", password: "hunter22"}});
  for (let n = 0; n < 2000; n++) tool(`many_${{n}}`, never, {{description: "Too short"}});
}});"""


@pytest.fixture(scope="module")
def site():
    site = Site()
    site.tools('tool("echo")', "/frame")
    site.page(f'{FORM}<iframe allow=tools src="{site.other}/frame"></iframe>', TOOLS)
    yield site
    site.close()


@pytest.fixture(scope="module")
def link(site):
    with inspecting(site.url, "--no-open") as link:
        yield link


@pytest.fixture(scope="module")
def ui(viewer, link):
    with viewing(viewer, link) as page:
        expect(page.locator("#tool-count")).to_have_text("7")
        yield page


def test_tools_show_by_frame_with_a_picture_and_findings(ui, site):
    expect(ui.get_by_role("group", name=f"frame · localhost:{site.port}")).to_contain_text("echo@")
    expect(ui.get_by_role("option", name="pay")).to_contain_text("consequential")
    expect(ui.locator("#thumbnail")).not_to_have_js_property("naturalWidth", 0)
    expect(ui.locator("#findings")).to_contain_text("name-duplicate")
    expect(ui.locator("#about")).to_contain_text(HOSTILE)
    assert ui.locator("img[src=x]").count() == 0


def test_the_form_sends_exact_values(ui):
    pick(ui, "echo")
    ui.get_by_label("note", exact=True).fill(" 007 ")
    ui.get_by_label("size", exact=True).select_option(label='"1"')
    ui.get_by_label("urgent", exact=True).select_option(label="false")
    press(ui, "Add item to tags")
    ui.keyboard.type("방")
    ui.get_by_label("Send guest").press("Space")
    ui.get_by_label("age", exact=True).fill("0.1")
    ui.keyboard.press("Enter")
    ends(ui, "completed")
    sent = {"note": " 007 ", "size": "1", "urgent": False, "tags": ["방"], "guest": {"age": 0.1}}
    assert json.loads(ui.inner_text("#outcome pre")) == sent

    ui.get_by_label("count", exact=True).fill("four")
    ui.keyboard.press("Enter")
    expect(ui.locator(".field .problem")).to_contain_text("count is not a number")
    ui.get_by_label("count", exact=True).fill("9007199254740993")
    ui.keyboard.press("Enter")
    ends(ui, "refused")
    expect(ui.locator("#timeline li").first).to_contain_text("9007199254740993")


def test_json_survives_the_form(ui):
    odd = {"note": "a\r\nb", "size": None, "count": None, "tags": [], "guest": {}, "extra": [{"a": ""}]}
    pick(ui, "echo", json.dumps(odd))
    pick(ui, "echo")
    press(ui, "Call")
    ends(ui, "extra")
    assert json.loads(ui.inner_text("#outcome pre")) == odd


def test_nothing_consequential_runs_before_approval(ui, site):
    pick(ui, "pay")
    for answer, end, hits in ("Decline", "declined", 0), ("Approve", "paid", 1):
        press(ui, "Call")
        expect(ui.locator(".question")).to_be_focused()
        expect(ui.locator("#timeline .badge").first).to_have_text("waiting")
        assert site.hits("paid") == 0
        press(ui, answer)
        ends(ui, end)
        assert site.hits("paid") == hits
        expect(ui.locator(".question")).to_have_count(0)


def test_the_person_submits_a_form_answers_a_dialog_and_cancels(ui, site):
    pick(ui, "send")
    ui.get_by_label("to", exact=True).fill("mina")
    ui.locator("#fields [type=password]").fill("open-sesame")
    press(ui, "Call")
    expect(ui.locator(".question")).to_contain_text("mina")
    assert site.hits("sent") == 0
    assert "open-sesame" not in ui.text_content("body")
    press(ui, "Approve")
    ends(ui, "sent")

    pick(ui, "greet")
    press(ui, "Call")
    ui.get_by_label("Your answer").fill("Jun")
    press(ui, "OK")
    ends(ui, "Hello Jun")

    pick(ui, "slow")
    press(ui, "Call")
    press(ui, "Cancel call")
    ends(ui, "cancelled")
    site.await_hit("aborted")
    expect(ui.locator("#timeline")).not_to_contain_text("page or agent")


def test_what_is_copied_runs(ui, site, tmp_path):
    input = {"note": 'it\'s $(echo no) `x` "한" \\ !\n', "urgent": True, "size": None}
    pick(ui, "echo", json.dumps(input))
    copied = {}
    for kind, sign in {"Python": "import", "CLI": "webmcp call", "Eval case": "expectedCall"}.items():
        press(ui, kind)
        expect(ui.locator("#snippet")).to_contain_text(sign)
        copied[kind] = ui.evaluate("navigator.clipboard.readText()")
    (tmp_path / "case.json").write_text(copied["Eval case"])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (
        running(sys.executable, "-c", copied["Python"], text=True) as python,
        running("sh", "-c", copied["CLI"], env=environment) as shell,
    ):
        replay = webmcp("eval", str(tmp_path / "case.json"), "--url", site.url, "--no-model")
        assert python.stdout.read().strip() == str(input)
        assert json.loads(shell.stdout.read()) == input
    assert replay.returncode == 0, replay.stdout + replay.stderr


def test_without_a_model_the_box_ranks_by_keywords(ui):
    ui.fill("#request", "Greet my guests")
    ui.keyboard.press("Enter")
    expect(ui.locator("#choices")).to_contain_text("Keyword ranking, not a model's choice")
    expect(ui.locator("#choices button")).to_have_text(["greet", "echo"])
    tools = [Tool("a", "날씨를 알려 줍니다", ""), Tool("b", "회의실을 찾습니다", "")]
    assert [each["name"] for each in by_keywords("회의실 있나요", tools)["choices"]] == ["b"]


def test_the_token_leaves_the_address_bar_and_is_needed(ui, viewer, link):
    assert ui.url == link.partition("#")[0]
    assert viewer.cookies() == []
    ui.reload()
    expect(ui.locator("#link")).to_have_text("Live")
    with viewer.new_page() as other:
        other.goto(ui.url)
        expect(other.locator("#trouble")).to_contain_text("no valid token")


def greeting(link, origin=None):
    url = urlsplit(link)
    with connect(f"ws://{url.netloc}/", origin=origin or f"http://{url.netloc}", proxy=None) as line:
        line.send(url.fragment)
        return json.loads(line.recv(DEADLINE))["hello"]


def test_small_messages_are_not_held_back():
    with (
        listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as line,
    ):
        assert line.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_the_timeline_keeps_200_calls_and_10000_characters():
    timeline = Timeline(lambda: None)
    for number in range(1, 202):
        record, text = timeline.add("t1", "", "tool", ours=True), "한" * (9800 + number)
        timeline.show_input(record, text)
        timeline.show_outcome(record, Outcome("ok", "completed", text))
        assert len(timeline.since(0)) == min(number, 200)
    oldest, *_, whole, cut = timeline.since(0)
    assert (oldest["id"], whole["input"], whole["result"]) == (2, "한" * 10_000, "한" * 10_000)
    assert cut["input"] == cut["result"] == "한" * 9999 + "…"


def test_a_form_has_1000_fields_and_8_levels_and_then_json(ui):
    def controls(schema, values):
        return ui.evaluate(
            """async ([schema, values]) => {
              const form = (await import("/fields.js")).formFor(schema, [], values);
              return [form.node.querySelectorAll("textarea:not(.line)").length, form.read()];
            }""",
            [schema, values],
        )

    for past in (0, 1):
        values = {f"f{n}": "x" for n in range(1000 + past)}
        fields = {name: {"type": "string"} for name in values}
        assert controls({"properties": fields}, values) == [past, values]
        schema, values = {"type": "string"}, "x"
        for _ in range(8 + past):
            schema, values = {"properties": {"a": schema}, "required": ["a"]}, {"a": values}
        assert controls(schema, values) == [past, values]


def test_the_limits_of_input_and_outcome_leave_the_connection_up(ui, site):
    def call(name, before, character, times, after):
        return ui.evaluate(
            """async ([name, origin, before, character, times, after]) => {
              const {ask} = await import("/link.js"), input = before + character.repeat(times) + after;
              return ask("call", {tab: "t1", name, origin, input}).catch((error) => error.message);
            }""",
            [name, site.url, before, character, times, after],
        )

    around = len('{\n  "note": ""\n}')
    whole, cut = (call("echo", '{"note":"', "x", n - around, '"}') for n in (200_000, 200_001))
    assert (len(whole["parts"][0][1]), whole["notes"]) == (200_000, [])
    assert (len(cut["parts"][0][1]), "Only 200,000" in cut["notes"][0]) == (200_000, True)
    # Three bytes a character, and short of 16 MB only as characters.
    assert call("echo", "[", "한", 7_999_999, "").startswith("The input is not JSON")
    assert "8,000,000" in call("echo", "[", "한", 8_000_000, "")
    expect(ui.locator("#link")).to_have_text("Live")


def test_other_hosts_origins_and_tokens_are_refused(link, site):
    def get(path="/", **headers):
        connection = HTTPConnection(urlsplit(link).netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            connection.close()
            return response

    assert "frame-ancestors 'none'" in get().headers["Content-Security-Policy"]
    assert get().headers["Referrer-Policy"] == "no-referrer"
    assert (get(Host="rooms.example").status, get(Origin=site.url).status) == (421, 403)
    assert get("/../server.py").status == 404
    with pytest.raises(InvalidStatus, match="403"):
        greeting(link, site.url)
    with pytest.raises(ConnectionClosed, match="4401"):
        greeting(link + "한")


def test_a_taken_port_is_explained(site):
    done = subprocess.run([*WEBMCP, "inspect", site.url, "--port", str(site.port)], capture_output=True)
    assert b"Cannot listen on port" in done.stderr


def test_a_model_chooses_and_the_opened_link_works_once(viewer, site, tmp_path):
    opener = program(tmp_path / "opener", f'#!/bin/sh\necho "$1" > {tmp_path}/link\n')
    os.mkfifo(tmp_path / "link")
    environment = os.environ | {"BROWSER": opener, "DISPLAY": "unused"}
    with (
        ScriptedModel() as model,
        inspecting(site.url, "--no-native", *model.options, env=environment) as link,
        viewer.new_page() as ui,
    ):
        ui.goto(once := (tmp_path / "link").read_text().strip())
        expect(ui.locator("#name")).to_have_text("echo")
        with pytest.raises(ConnectionClosed, match="4401"):
            greeting(once)
        assert greeting(link)["model"] == "scripted"

        model.script(call("send", to="jun"))
        ui.fill("#request", "Write to Jun")
        press(ui, "Ask the model")
        press(ui, "send")
        expect(ui.get_by_label("to", exact=True)).to_have_value("jun")
        expect(ui.locator("#timeline li")).to_have_count(0)
        press(ui, "Ask the model")
        expect(ui.locator("#choices")).to_contain_text("gave no answer")


def test_the_pages_own_call_shows_masked_and_2000_tools_arrive_live(ui, site):
    pick(ui, "relay")
    press(ui, "Call")
    overheard = ui.locator("#timeline li", has_text="page or agent")
    expect(overheard.locator(".badge")).to_have_text("ok")
    expect(overheard).to_contain_text("is ********")
    assert "hunter22" not in ui.text_content("body")
    ui.fill("#filter", "")
    expect(ui.locator("#tool-count")).to_have_text("2007")
    ui.press("#tools", "End")
    expect(ui.locator("#name")).to_contain_text("echo@")
    pick(ui, "many_1999")
    expect(ui.locator("#findings > *")).to_have_count(200 + 1)
    expect(ui.locator("#findings > *").last).to_contain_text("lists the rest")

    ui.fill("#url", site.respond("/gone", 404, "Gone"))
    ui.keyboard.press("Enter")
    expect(ui.locator("#findings")).to_contain_text("http_error")
    expect(ui.locator("#no-tool")).to_be_visible()
