import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote_plus

import pytest
from support.faces import outcome_of

import pywebmcp

TOOLS = """
const secret = {type: "string", format: "password", minLength: 12};
const schema = (properties) => ({inputSchema: {type: "object", properties}});
tool("book", () => hit("booked").then(() => "booked"), {annotations: {consequentialHint: true}});
tool("echo", (input) => ({seen: Object.values(input)}));
tool("throw", ({word}) => { throw new Error(`no ${word} at /?w=${encodeURIComponent(word)}`) }, schema({word: secret}));
tool("nested", (input) => JSON.stringify(input) + "!", schema({account: {type: "object", properties: {key: {anyOf: [secret, {type: "null"}]}}}}));
tool("odd", () => "fine", schema({status: secret, tool: secret}));
tool("arm", () => { setTimeout(() => tool("late", (input) => input.phrase, schema({phrase: secret})), 300) });
"""
FORM = """<form toolname=enter tooldescription=Enter toolautosubmit action=/in>
<input name=user><input type=password name=q><button>Go</button></form>"""


class Log:
    def __init__(self, path):
        self.path = path
        self.start = len(path.read_text())

    @property
    def text(self):
        return self.path.read_text()[self.start :]

    @property
    def records(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.text.splitlines()]


@pytest.fixture(scope="module")
def logged(private_home):
    path = private_home / "logs" / "calls.jsonl"
    with pywebmcp.launch(log=path) as browser:
        yield browser, path


@pytest.fixture
def page(logged, site):
    page = logged[0].open(site.page(FORM, TOOLS))
    yield page
    page.close()


@pytest.fixture
def log(logged):
    return Log(logged[1])


def test_calls_approvals_and_outcomes_go_to_a_private_file(page, site, log):
    for answer in (None, False, True):
        outcome_of(page.call, "book", {"room": "한라실"}, confirm=lambda request, answer=answer: answer)
    assert [each["event"] for each in log.records] == ["call", "approval", "outcome"] * 3
    calls, approvals, outcomes = (log.records[start::3] for start in range(3))
    assert [(each["origin"], each["input"]) for each in calls] == [(site.url, {"room": "한라실"})] * 3
    assert [(each["by"], each["approved"]) for each in approvals] == [("nobody", False), ("prompt", False), ("prompt", True)]  # fmt: skip
    assert ([each["status"] for each in outcomes], site.hits("booked")) == (["refused", "refused", "ok"], 1)
    assert (log.path.stat().st_mode & 0o777, log.path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(
    ("tool", "input", "status"),
    [
        ("echo", {"newPassword": "xyzzy-1", "userPin": 48213975, "비밀번호": ["xyzzy-2"]}, "ok"),
        ("throw", {"word": "xyzzy (한글) it's*~!"}, "failed"),
        ("throw", {"word": "xyzzy-3"}, "refused"),
        ("throw", '{"word": "xyzzy-4"}', "refused"),
        ("nested", {"account": {"key": 'xyzzy "5" \\ and more'}}, "ok"),
        ("enter", {"user": "mina", "q": "xyzzy 6*~한"}, "ok"),
        ("entr", {"code": "xyzzy-7"}, "refused"),
    ],
)
def test_a_password_is_masked_wherever_it_turns_up(page, site, log, tool, input, status):
    site.page("Welcome", path="/in")
    assert outcome_of(page.call, tool, input).status == log.records[-1]["status"] == status
    assert "xyzzy" not in unquote_plus(log.text) and "48213975" not in log.text


def test_the_password_of_a_tool_that_registers_late_is_masked(page, log):
    page.call("arm")
    assert page.call("late", {"phrase": "xyzzy-8 and more"}).output == "xyzzy-8 and more"
    assert "xyzzy" not in log.text


def test_secrets_in_a_url_that_no_call_sent_are_masked(page, site, log):
    page.goto(site.tools(TOOLS) + "?room=3&access_token=xyzzy-9")
    page.call("echo")
    assert log.records[0]["url"] == f"{site.url}/?room=3&access_token=********"


def test_the_rest_stays_readable(page, log):
    page.call("odd")
    assert (log.records[-1]["tool"], log.records[-1]["status"]) == ("odd", "ok")
    plain = {"passengers": 120, "max_tokens": 500, "shipping": "post"}
    page.call("echo", plain)
    assert log.records[-2]["input"] == plain
    assert outcome_of(page.call, "echo", {"n": float("nan")}).status == log.records[-1]["status"]


def test_a_broken_log_loses_no_outcome_but_stops_new_calls(site, tmp_path, caplog):
    path = tmp_path / "calls.jsonl"
    with pywebmcp.launch(log=path) as browser, ThreadPoolExecutor() as pool:
        page = browser.open(site.tools('tool("slow", () => gate("run").then(() => "done"))'))
        call = pool.submit(page.call, "slow")
        site.await_request("/gate/run")
        path.unlink()
        path.mkdir()
        site.open_gate("run")
        assert call.result().output == "done"
        assert "cannot be written" in caplog.text
        with pytest.raises(pywebmcp.ConfigError, match="cannot be written"):
            page.call("slow")
    assert len(site.requests["/gate/run"]) == 1
