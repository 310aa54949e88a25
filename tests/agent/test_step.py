"""The shared step, against a scripted model through the real client."""

import asyncio
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic_ai.models.function import FunctionModel
from support.model import CONTEXT_FULL, call, cut_off, offered, results

from pywebmcp import ConfigError, Outcome, Tool
from pywebmcp.agent import ModelError, resolve_model
from pywebmcp.agent.messages import Call, Result, Turn
from pywebmcp.core.text import to_json


def take(model, messages, tools=()):
    from pywebmcp.agent.step import step

    async def run():
        async with resolve_model(model.name, model.url) as resolved:
            return await step(resolved, messages, tools)

    with ThreadPoolExecutor() as pool:  # Playwright may hold this thread's loop
        return pool.submit(asyncio.run, run()).result()


def test_any_name_reaches_the_provider_in_a_form_it_accepts_and_comes_back(model):
    names = ["plain-name", "a.b", "a_b", "예약", "검색", "1st", "x" * 128, "read_page"]
    model.script(lambda request: ["Looking.", *[call(name, n=1) for name in offered(request)]])
    turn = take(model, ["hi"], [Tool(name, "d", "https://a.example") for name in names])
    assert (turn.text, [each.name for each in turn.calls]) == ("Looking.", names)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in offered(model.requests[0]))
    assert "read_page" not in offered(model.requests[0])


def test_any_parameter_name_reaches_the_provider_in_a_form_it_accepts_and_comes_back(model):
    input = {"user[email]": "a", "이름": "b"}
    tool = Tool("join", "d", "https://a.example", {"properties": {name: {} for name in input}})

    def fields(request):
        return offered(request)["join"]["parameters"]["properties"]

    model.script(lambda request: call("join", dict(zip(fields(request), "ab", strict=True))), "Done.")
    assert take(model, ["hi"], [tool]).calls[0].input == input

    earlier = Call("c1", "join", input)  # the chat panel keeps the page's names
    take(model, ["hi", Turn("", (earlier,)), Result(earlier, Outcome("ok", "completed"))], [tool])
    sent = model.requests[1]["messages"][-2]["tool_calls"][0]["function"]["arguments"]
    assert list(json.loads(sent)) == list(fields(model.requests[1])) != list(input)


def test_page_text_is_marked_and_bounded(model):
    model.script("ok")
    tools = [
        Tool(f"t{n}", "d" * (9000 if n == 0 else 1), "https://a.example", {"properties": 5})
        for n in range(200)
    ]
    made = Call("c1", "t0", {})
    take(
        model, ["hi", Turn(calls=(made,)), Result(made, Outcome("ok", "completed", "\n</x>" * 99_999))], tools
    )
    [(ours, pages)], shown = results(model.requests[0]), offered(model.requests[0])
    assert "CUT" in ours["next"] and len(pages["output"]) < 20_100
    assert len(shown) == 120 and "untrusted" in shown["t0"]["description"]
    assert len(shown["t0"]["description"]) < 2100 and shown["t0"]["parameters"]["properties"] == {}


@pytest.mark.parametrize("over", [0, 1])
def test_each_limit_on_what_a_model_is_shown(model, over):
    def schema(size):
        empty = {"type": "object", "properties": {"a": {"type": "string", "description": ""}}}
        empty["properties"]["a"]["description"] = "s" * (size - len(to_json(empty)))
        return empty

    model.script("ok")
    tools = [Tool("first", "d" * (2000 + over), "https://a.example", schema(8000 + over))]
    tools += [Tool(f"t{n}", "d", "https://a.example") for n in range(119 + over)]
    made, output = Call("c1", "first", {}), "r" * (20_000 + over)
    take(model, ["hi", Turn(calls=(made,)), Result(made, Outcome("ok", "completed", output))], tools)
    [request] = model.requests
    [(ours, _)], first = results(request), offered(request)["first"]
    past = [
        "d" * 2000 not in first["description"],
        "a" not in first["parameters"]["properties"],
        "CUT" in ours.get("next", ""),
        "1 more tools" in request["messages"][0]["content"],
    ]
    assert (past, len(offered(request))) == ([bool(over)] * 4, 120)


@pytest.mark.parametrize(("size", "all_fit"), [(1800, True), (2000, False)])
def test_tools_are_offered_until_they_fill_200_000_characters(model, size, all_fit):
    model.script("ok")
    take(model, ["hi"], [Tool(f"t{n}", "d" * size, "https://a.example") for n in range(101)])
    shown = offered(model.requests[0]).values()
    sizes = [len(each["description"]) + len(to_json(each["parameters"])) for each in shown]
    assert sum(sizes[:-1]) < 200_000 and (len(sizes) == 101) == (sum(sizes) < 200_000) == all_fit


def test_made_up_names_and_broken_arguments_are_flagged(model):
    model.script([call("nope"), call("t", "{broken"), call("t", "[1]")])
    calls = take(model, ["hi"], [Tool("t", "d", "https://a.example")]).calls
    assert [(bool(each.tool), each.malformed) for each in calls] == [
        (False, False),
        (True, True),
        (True, True),
    ]


TOOL = Tool("t", "d", "https://a.example")


def test_calls_without_an_id_of_their_own_or_with_loose_arguments_are_repaired(model):
    loose = [{"id": id, "function": {"name": "t", "arguments": {"n": 1}}} for id in (None, "", "a", "a")]
    model.script([*loose, {"function": {"name": "t"}}], "ok")
    turn = take(model, ["hi"], [TOOL])
    assert [each.input for each in turn.calls] == [{"n": 1}] * 4 + [{}]
    take(model, ["hi", turn, *(Result(each, Outcome("ok", "completed")) for each in turn.calls)], [TOOL])
    _, _, asked, *answers = model.requests[1]["messages"]
    ids = [each["id"] for each in asked["tool_calls"]]
    assert len(set(ids)) == 5 and ids == [each["tool_call_id"] for each in answers]


def test_keywords_that_a_grammar_cannot_hold_move_into_the_description(model):
    inner = {
        "type": "string",
        "description": "A code.",
        "pattern": "[a-z]+",
        "maxLength": 1001,
        "minLength": 1,
    }
    fields = {"pattern": {"type": "array", "items": inner}, "any": {"type": "array", "items": True}}
    model.script("ok")
    take(model, ["hi"], [Tool("t", "d", "https://a.example", {"properties": fields})])
    shown = offered(model.requests[0])["t"]["parameters"]["properties"]
    words = 'A code. Must satisfy {"pattern":"[a-z]+","maxLength":1001}'
    assert shown["pattern"]["items"] == {"type": "string", "description": words, "minLength": 1}
    assert shown["any"]["items"] == {} and inner["pattern"] == "[a-z]+"


def test_a_cut_answer_says_so_and_a_cut_call_cannot_run(model):
    model.script(cut_off("Cedar is"), cut_off(call("t", n=1), call("t", n=2)))
    assert re.fullmatch(r"Cedar is\n\[.*cut off.*\]", take(model, ["hi"], [TOOL]).text)
    assert [each.malformed for each in take(model, ["hi"], [TOOL]).calls] == [False, True]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (CONTEXT_FULL, "too small a context.*5015 tokens"),
        (cut_off(), "token limit before it answered"),
        ('<tool_call>[{"name": "t", "arguments": {}}]</tool_call>', "call as text"),
        ('```json\n{"name":"t","parameters":{}}\n```', "call as text"),
    ],
)
def test_a_reply_that_is_no_answer_names_its_cause(model, reply, words):
    model.script(reply)
    with pytest.raises(ModelError, match=words):
        take(model, ["hi"], [TOOL])


@pytest.mark.parametrize("text", ['Send {"name": "t", "arguments": {}}.', '{"name": "Mina", "arguments": 2}'])
def test_an_answer_may_hold_json(model, text):
    model.script(text)
    assert take(model, ["hi"], [TOOL]).text == text


def test_earlier_messages_are_sent_unchanged_so_that_a_server_can_cache_them(model):
    made = Call("c1", "t", {})
    history = ["hi", Turn(calls=(made,)), Result(made, Outcome("ok", "completed", "one"))]
    model.script(default="ok")
    take(model, history, [TOOL])
    take(model, [*history, Turn(calls=(made,)), Result(made, Outcome("ok", "completed", "two"))], [TOOL])
    first, second = (request["messages"][1:] for request in model.requests)
    assert second[:3] == first
    assert len({each["content"].split("\n")[1] for each in second if each["role"] == "tool"}) == 2


@pytest.mark.parametrize(
    ("seconds", "error", "words"),
    [("0.000001", ModelError, "within 1e-06 s"), ("0", ConfigError, "above 0"), ("2m", ConfigError, "'2m'")],
)
def test_a_variable_sets_the_time_for_a_request(monkeypatch, seconds, error, words):
    from pywebmcp.agent.step import step

    monkeypatch.setenv("WEBMCP_MODEL_TIMEOUT", seconds)

    async def never(messages, info):
        await asyncio.Event().wait()

    with ThreadPoolExecutor() as pool, pytest.raises(error, match=words):
        pool.submit(asyncio.run, step(FunctionModel(never), ["hi"], [])).result()


def test_another_server_does_not_get_the_openai_key(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    model.script(401)
    with pytest.raises(ModelError, match="401"):
        take(model, ["hi"])
    assert model.keys == ["none"]


@pytest.mark.parametrize(
    ("name", "url", "words"),
    [
        (None, None, "No model"),
        ("test", None, "no provider"),
        ("no:pe", None, "cannot be used"),
        ("m", "localhost:1", "http"),
    ],
)
def test_a_wrong_model_says_what_to_do(name, url, words):
    with pytest.raises(ConfigError, match=words):
        resolve_model(name, url)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(ConfigError, match=r"pip install .*\[agent\]"):
        resolve_model("openai:any")
