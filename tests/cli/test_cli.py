import json
import os
import signal
import subprocess

import pytest
from support.faces import WEBMCP, webmcp
from support.site import DEADLINE

from pywebmcp.cli.output import show_value, table

ECHO = """tool("echo", (input) => input, {inputSchema: {type: "object",
  allOf: [{properties: {floor: {type: "string"}}}], $defs: {seats: {type: "integer"}},
  properties: {seats: {$ref: "#/$defs/seats"}, code: {type: "string"}, word: {type: "string"},
    quiet: {type: "boolean"}, price: {type: "number"}, room: {type: "string"}, where: {type: "object"},
    ids: {type: "array", items: {type: "integer"}}, tags: {type: "array", items: {type: "string"}}}}})"""
FORM = """<form toolname=order tooldescription=Order action=/hit/order method=post>
<input name=dish required><button>Send</button></form>"""
REMOVE = 'tool("remove", async () => confirm("Delete?") ? (await hit("deleted"), "deleted") : "kept")'


def call(url, *words):
    done = webmcp("call", *words, "--url", url, "--json")
    outcome = json.loads(done.stdout)
    assert "call_id" not in done.stdout
    return done.returncode, outcome


def test_values_are_typed_by_the_schema_even_behind_dialogs(site):
    words = "seats=4 code=007 word=true floor=12 quiet=false price=1.5 room=한라실=😀 ids=1 ids=2 tags=7"
    url = site.tools(f'alert("Hello"); confirm("Cookies?"); {ECHO}')
    code, outcome = call(url, "echo", *words.split(), 'where={"a":1}', "--input", '{"seats":1,"more":null}')
    assert (code, len(outcome["notices"])) == (0, 2)
    assert outcome["output"] == {
        "seats": 4,
        "code": "007",
        "word": "true",
        "floor": "12",
        "quiet": False,
        "price": 1.5,
        "room": "한라실=😀",
        "ids": [1, 2],
        "tags": ["7"],
        "where": {"a": 1},
        "more": None,
    }


def test_tools_are_listed_as_json_past_a_dialog(site):
    done = webmcp("tools", site.tools('alert("Hello"); tool("a")'), "--json")
    [tool] = json.loads(done.stdout)
    assert list(tool) == ["name", "description", "inputSchema", "annotations", "origin"]
    assert (done.returncode, "Hello" in done.stderr) == (0, True)


def test_bad_input_is_refused_and_a_thrown_error_fails(site):
    url = site.tools("""tool("book", async () => { await hit("book"); throw new Error("room taken") },
      {inputSchema: {type: "object", properties: {seats: {type: "integer"}}}})""")
    done = webmcp("call", "book", "seats=four", "--url", url)
    assert (done.returncode, done.stdout, site.hits("book")) == (3, "", 0)
    assert done.stderr.startswith("refused: Invalid input: seats")
    done = webmcp("call", "book", "seats=4", "--url", url)
    assert (done.returncode, "room taken" in done.stderr, site.hits("book")) == (1, True, 1)


@pytest.mark.parametrize("words", [["seats"], ["--input", "{"], ["--input", "[]"], ["--timeout", "0"]])
def test_a_wrong_command_line_opens_nothing(site, words):
    done = webmcp("call", "a", *words, "--url", site.url)
    assert (done.returncode, "Traceback" in done.stderr, site.requests) == (2, False, {})


def test_errors_before_the_call_are_json_too(site, tmp_path):
    missing = str(tmp_path / "missing")
    for url, options, expected in (
        (site.url, ["--browser", missing], (6, "no_browser")),
        (site.url, ["--config", missing], (2, "bad_config")),
        (site.respond("/down", None), [], (6, "unreachable")),
        (tmp_path.as_uri(), [], (6, "url_not_allowed")),
    ):
        code, outcome = call(url, "a", *options)
        assert (code, outcome["reason"], outcome["status"]) == (*expected, "refused")
    done = webmcp("tools", site.url, "--browser", missing, env=os.environ | {"WEBMCP_JSON": "1"})
    assert (done.returncode, "Install" in json.loads(done.stdout)["error"]) == (6, True)


def test_doctor_gives_a_bad_configuration_as_json(tmp_path):
    done = webmcp("doctor", "--json", "--config", str(tmp_path / "missing"))
    assert (done.returncode, json.loads(done.stdout)["reason"]) == (2, "bad_config")


def test_a_large_table_and_large_json_are_printed_plainly(capsys):
    for past in (0, 1):
        table(("a", "b"), [("1", "2")] * (500 + past))
        assert ("1\t2" in capsys.readouterr().out) == past
        show_value(["x" * (2_000_000 - len('[""]') + past)])
        assert capsys.readouterr().out.count("\n") == (1 if past else 3)


def test_a_form_is_sent_only_with_approval(site):
    url = site.page(FORM)
    code, outcome = call(url, "order", "dish=rice")
    assert (code, outcome["reason"], outcome["form"]) == (3, "approval_needed", {"dish": "rice"})
    assert (call(url, "order", "--yes")[0], site.hits("order")) == (3, 0)
    assert call(url, "order", "dish=rice", "--yes")[0] == 0
    assert site.requests["/hit/order"] == [{"dish": ["rice"]}]


def test_a_dialog_is_accepted_only_with_approval(site):
    url = site.tools(REMOVE)
    code, outcome = call(url, "remove")
    assert (code, outcome["reason"], site.hits("deleted")) == (5, "dialog_unanswered", 0)
    code, outcome = call(url, "remove", "--yes")
    assert (code, outcome["output"], site.hits("deleted")) == (0, "deleted", 1)


def test_endless_dialogs_end_the_command(site):
    code, outcome = call(site.tools('tool("a", () => hit("a")); for (;;) alert("Again")'), "a")
    assert (code, outcome["reason"], site.hits("a")) == (3, "dialog_open", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_aborts_the_signal_and_reports_unknown(site, number):
    # The request is synchronous because the browser ends as soon as the tool has heard the abort.
    url = site.tools("""tool("slow", (input, {signal}) => {
      signal.onabort = () => { const request = new XMLHttpRequest(); request.open("POST", "/hit/aborted", false); request.send() };
      hit("began"); return never() })""")
    command = [*WEBMCP, "call", "slow", "--url", url, "--json", "--yes"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        site.await_hit("began")
        os.killpg(process.pid, number)  # as a terminal does
        outcome = json.loads(process.communicate(timeout=DEADLINE)[0])
    assert (process.returncode, outcome["reason"], site.hits("aborted")) == (5, "cancelled", 1)
