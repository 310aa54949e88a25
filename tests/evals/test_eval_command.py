"""`webmcp eval` on a real page. The model is a fake: a scripted server behind the real client."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from support.model import ScriptedModel, call, results

import pywebmcp
from pywebmcp.cli import main
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

HOSTILE = "<img src=x> | `@all` ]]> \x1b[31m\uffff"
PAGE = f"""
tool("count", (input) => ({{...input, count: localStorage.n = +(localStorage.n ?? 0) + 1}}), {{annotations: {{readOnlyHint: true}}}});
tool("pay", () => hit("pay").then(() => "paid"), {{annotations: {{consequentialHint: true}}}});
tool("broken", () => {{ throw new Error({json.dumps(HOSTILE)}); }});
"""
TOOLS = [
    {"name": "find", "description": "Find", "annotations": {"readOnlyHint": True}},
    {
        "name": "book",
        "inputSchema": {"properties": {"id": {"type": "integer"}}, "required": ["id"]},
        "outputSchema": None,
    },
]


def case(*expected, before=()):
    return {
        "messages": [*before, {"role": "user", "type": "message", "content": "Do it"}],
        "expectedCall": list(expected) or None,
    }


def node(name, **more):
    return {"functionName": name, **more}


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tools.json").write_text(json.dumps({"tools": TOOLS}))

    def evaluate(cases, *options):
        (tmp_path / "evals.json").write_text(json.dumps(cases))
        done = CliRunner().invoke(
            main, ["eval", "evals.json", "--junit", "out/r.xml", *options], catch_exceptions=False
        )
        if "Cases:" in done.output:
            found = ElementTree.parse("out/r.xml").iter("testcase")
            done.cases = [(each[0].tag.replace("system-out", "pass"), each[0].text) for each in found]
            done.verdicts = [verdict for verdict, _ in done.cases]
        return done

    return evaluate


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model:
        yield model


def test_reports_mask_secrets(evaluate, site, tmp_path):
    url = site.tools("""tool("login", ({password}) => { throw new Error(`${password} is wrong`); });
      tool("session", () => ({user: "mina", token: "hunter2".repeat(99)}));""")
    cases = [
        case(node("login", arguments={"password": "hunter2"})),
        case(node("session", result={"token": {"$type": "number"}})),
        case(node("session", result=[])),
        case(node("session", result={"user": "jun"})),
    ]
    done = evaluate(cases, "--url", url, "--no-model", "--markdown", "r.md")
    written = done.output + (tmp_path / "r.md").read_text() + (tmp_path / "out/r.xml").read_text()
    assert (done.verdicts, "hunter2" in written) == (["failure"] * 4, False)
    assert 'result.user is "mina"' in done.cases[3][1]


def test_a_replay_and_its_reports(evaluate, site, tmp_path):
    cases = [
        case(
            node("count", arguments={"n": {"$gt": 4}}, result={"n": 5, "count": 1}),
            node("pay", optional=True),
        ),
        case(node("count", result={"count": 2})),
        case(node("pay")),
        case(node("broken"), node("pay")),
        case(node("count", arguments={"n": {"$pattern": r"\d{4}"}})),
    ]
    done = evaluate(cases, "--url", site.tools(PAGE), "--no-model", "--markdown", "r.md")
    assert (done.exit_code, done.verdicts) == (1, ["pass", "failure", "failure", "failure", "skipped"])
    assert done.cases[1][1] == "count: result.count is 1, expected 2"
    assert "approval" in done.cases[2][1] and site.hits("pay") == 0
    assert "<img src=x> | `@all` ]]> \\u001b" in done.cases[3][1] and "\x1b" not in done.output
    assert 'Made up for count: {"n":5}' in done.output and "1 passed, 3 failed, 1 skipped" in done.output
    row = (tmp_path / "r.md").read_text(encoding="utf-8").splitlines()[-2]
    assert re.fullmatch(
        r"\| 4 \| ` Do it ` \| FAIL \| 0/1 \| `` [^|]*<img src=x> \\\| `@all` [^|]* `` \|", row
    )


def test_the_manuals_example(evaluate, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/testing.md").read_text(encoding="utf-8")
    cases = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    with serve(create_app()) as url:
        done = evaluate(cases, "--url", f"{url}/login?user=mina", "--no-model")
    assert (done.exit_code, done.verdicts) == (0, ["pass", "skipped"])


def test_a_profiles_sign_in_holds_and_yes_approves(evaluate, site):
    with pywebmcp.launch(profile="evals") as browser:
        browser.open(site.respond("/login", body="Welcome", Set_Cookie="user=mina; Max-Age=600"))
    url = site.tools(PAGE + 'tool("me", () => document.cookie)')
    cases = [case(node("me", result="user=mina"), node("pay", result="paid"))]
    done = evaluate(cases, "--url", url, "--no-model", "--profile", "evals", "--yes")
    assert (done.exit_code, site.hits("pay")) == (0, 1)


def test_a_model_on_a_page(evaluate, site, model):
    model.script(call("count"), call("pay"), "Done", call("count"), "Done")
    done = evaluate(
        [case(node("count", result={"count": 1}), node("pay"))],
        "--url",
        site.tools(PAGE),
        "--runs",
        "2",
        *model.options,
    )
    assert (done.exit_code, site.hits("pay")) == (1, 0)
    assert "Runs: 1 of 2 passed (50%)" in done.output
    assert "pay was refused (approval_needed)" in done.cases[0][1] and "pay was expected" in done.cases[0][1]
    assert results(model.requests[-1])[0][1]["output"] == {"count": 1}


@pytest.mark.parametrize(("options", "code"), [([], 1), (["--allow-reads"], 0), (["--pass-rate", "0.5"], 0)])
def test_a_model_on_a_tools_file(evaluate, model, options, code):
    def book_it(request):
        return call("book", id=results(request)[-1][1]["output"]["id"])

    before = [
        {"role": "user", "type": "message", "content": "Look"},
        *[{"role": "model", "type": "functioncall", "name": "old", "arguments": {}}] * 2,
        *[{"role": "user", "type": "functionresponse", "name": "old", "response": {"id": 1}}] * 2,
    ]
    cases = [case(node("find", mockOutput={"id": 7}), node("book", arguments={"id": 7}), before=before)]
    model.script(call("find"), book_it, "Done", call("find"), book_it, call("find"), "Done")
    done = evaluate(
        cases, "--tools", "tools.json", "--runs", "2", "--today", "2026-01-19", *model.options, *options
    )
    assert done.exit_code == code, done.output
    sent = model.requests[0]["messages"]
    assert [each["role"] for each in sent] == ["system", "user", "assistant", "tool", "tool", "user"]
    assert "Monday 2026-01-19" in sent[0]["content"]
    assert sent[0]["content"].lower().count("today is") == 1


def test_a_model_that_goes_wrong(evaluate, model):
    model.script("No.", call("book", id="x"), "Done", call("book", "{"), "Done", 500, default=call("find"))
    done = evaluate(
        [case(), *[case(node("book"))] * 4], "--tools", "tools.json", "--runs", "1", *model.options
    )
    assert done.verdicts == ["pass", "failure", "failure", "error", "failure"]
    assert "stopped after 11 calls" in done.cases[4][1]
    model.script(401)
    done = evaluate([case()] * 3, "--tools", "tools.json", *model.options)
    assert (done.exit_code, len(model.requests)) == (1, 1) and "gave no answer" in done.output


def test_a_file_is_held_against_a_tools_file(evaluate):
    cases = [
        case(node("book", arguments={"id": 1})),
        case(node("book", arguments={"id": "1"})),
        case(node("gone")),
        case(node("book")),
    ]
    assert evaluate(cases, "--tools", "tools.json", "--no-model").verdicts == [
        "pass",
        "failure",
        "failure",
        "skipped",
    ]
    assert evaluate(cases[3:], "--tools", "tools.json", "--no-model").exit_code == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--no-model", "either --url URL or --tools FILE"),
        ("--tools tools.json", "Give --no-model"),
        ("--tools tools.json --no-model --runs 2", "--runs is for a model"),
        ("--tools evals.json --no-model", "this is a case"),
        ("--tools tools.json --no-model --case zzz", "No case has"),
        ("--tools tools.json --no-model --markdown evals.json", "would overwrite"),
    ],
)
def test_a_wrong_command_line(evaluate, options, words):
    done = evaluate([case()], *options.split())
    assert done.exit_code == 2 and words in done.output


def test_a_replay_needs_neither_the_extra_nor_utf_8(evaluate, monkeypatch):
    evaluate([case(node("find")) | {"name": "찾기"}])
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    code = "import sys; sys.modules['pydantic_ai'] = None; from pywebmcp.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "eval", "evals.json", "--tools", "tools.json", "--no-model"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_a_call_written_as_text_fails_its_run_and_the_others_go_on(evaluate, model):
    model.script('{"name": "find", "arguments": {}}', "No tool fits.")
    done = evaluate([case(), case()], "--tools", "tools.json", "--runs", "1", *model.options)
    assert done.verdicts == ["failure", "pass"] and "call as text" in done.cases[0][1]
