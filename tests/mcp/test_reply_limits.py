"""Stated limits on what a model or the inspector is shown, each from both sides."""

from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from pywebmcp.agent.chat.relay import ChatRequest
from pywebmcp.agent.messages import for_model
from pywebmcp.agent.offering import offer
from pywebmcp.bridge.quota import Quota
from pywebmcp.core.actions import check_act
from pywebmcp.core.model_output import Reply, about
from pywebmcp.core.outcome import Image, Outcome, Refusal
from pywebmcp.core.policy import Policy
from pywebmcp.core.snapshot import MAX_PART, part
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Changes, Tool
from pywebmcp.inspector.timeline import Timeline
from pywebmcp.mcp.mirrored_tools import Mirror
from pywebmcp.mcp.results import Results, add_changes, add_tools, describe

ORIGIN = "https://a.example"


def tools(count):
    return [Tool(f"t{n}", "d", ORIGIN) for n in range(count)]


def with_schema(size):
    schema = {"type": "object", "properties": {"a": {"type": "string", "description": ""}}}
    schema["properties"]["a"]["description"] = "x" * (size - len(to_json(schema)))
    return Tool("t", "d", ORIGIN, schema)


def listed_as(size):
    return with_schema(size - (len(to_json(describe(with_schema(1000)))) - 1000))


def ok(output=None, **details):
    return Outcome("ok", "completed", output, **details)


def output_is_whole(size):
    return Results().reply(ok("한" * size)).pages.get("output") == "한" * size


def first_result_is_kept(*sizes):
    results = Results()
    ids = [results.reply(ok("x" * size)).ours["call_id"] for size in sizes]
    assert ids[-1] in results
    return ids[0] in results


def images_are_sent(*sizes):
    reply = Results().reply(ok(images=tuple(Image("image/png", "A" * size) for size in sizes)))
    sent = len(reply.images) == len(sizes)
    assert sent != ("too large or too many" in reply.ours.get("next", ""))
    return sent


def list_has_schemas(size):
    add_tools(reply := Reply({}), [listed_as(size)], 0)
    return "inputSchema" in reply.pages["tools"][0]


def changes(**parts):
    add_changes(reply := Reply({}), Changes(**parts))
    return reply.pages["changes"]


def error_is_whole(size):
    return not about(Outcome("failed", "tool_error", cause="x" * size)).pages["error"].endswith("[cut]")


def all_are_mirrored(count):
    return len(Mirror(Policy()).of([SimpleNamespace(known_tools=tools(count))])) == count


def mirrored_name_is_whole(size):
    tool = Tool("t" * (size - len("a_123456__")), "d", ORIGIN)
    [name] = Mirror(Policy()).of([SimpleNamespace(known_tools=[tool])])
    assert len(name) == 48
    return name.endswith(tool.name)


def mirror_has_schema(size):
    return "a" in Mirror(Policy()).definition("t", with_schema(size))["inputSchema"].get("properties", {})


def offered(tool):
    return offer([tool])["t"][1]


def timeline_keeps_calls(count):
    timeline = Timeline(lambda: None)
    for _ in range(count):
        timeline.show_input(timeline.add("t1", ORIGIN, "t", ours=True), {})
    return timeline.since(0)[0]["id"] == 1


def timeline_keeps_result(size):
    timeline = Timeline(lambda: None)
    timeline.show_outcome(record := timeline.add("t1", ORIGIN, "t", ours=True), ok("x" * size))
    return record.shown["result"] == "x" * size


CUT = {
    "output": (20_000, output_is_whole),
    "kept results": (20, lambda n: first_result_is_kept(*[20_001] * n)),
    "kept characters": (20_000_000, lambda n: first_result_is_kept(n - 30_000, 30_000)),
    "images": (10, lambda n: images_are_sent(*[4] * n)),
    "image characters": (5_000_000, images_are_sent),
    "list": (12_000, list_has_schemas),
    "added": (6_000, lambda n: "inputSchema" in changes(added=(listed_as(n),))["added"][0]),
    "changed": (6_000, lambda n: "inputSchema" in changes(changed=(listed_as(n),))["changed"][0]),
    "removed": (50, lambda n: "more_removed" not in changes(removed=("t",) * n)),
    "error": (4_000, error_is_whole),
    "mirrored tools": (40, all_are_mirrored),
    "mirrored name": (48, mirrored_name_is_whole),
    "mirrored schema": (4_000, mirror_has_schema),
    "agent tools": (120, lambda n: len(offer(tools(n))) == n),
    "agent description": (2_000, lambda n: "x" * n in offered(Tool("t", "x" * n, ORIGIN)).description),
    "agent schema": (
        8_000,
        lambda n: "a" in offered(with_schema(n)).parameters_json_schema.get("properties", {}),
    ),
    "agent result": (20_000, lambda n: "CUT" not in for_model(ok("x" * n))),
    "timeline calls": (200, timeline_keeps_calls),
    "timeline result": (10_000, timeline_keeps_result),
    "outline with its line ends": (12_000, lambda n: part(["a", "x" * (n - 3)], 0, MAX_PART)[1] is None),
}


@pytest.mark.parametrize("name", CUT)
def test_whole_at_the_limit_and_cut_past_it(name):
    limit, is_whole = CUT[name]
    assert is_whole(limit)
    assert not is_whole(limit + 1)


def chat(messages=1, tools=0):
    said = {"role": "user", "text": "Hi"}
    ChatRequest.model_validate({"messages": [said] * messages, "tools": [{"name": "t"}] * tools})


def acquire(callers):
    quota = Quota(browsers=20, tabs=10, idle_timeout=1)
    for caller in range(callers):
        quota.acquire(caller)


REFUSED = {
    "chat messages": (200, lambda n: chat(messages=n), ValidationError),
    "chat tools": (120, lambda n: chat(tools=n), ValidationError),
    "callers": (20, acquire, Refusal),
    "typed text": (100_000, lambda n: check_act("type", "a1", "x" * n), Refusal),
}


@pytest.mark.parametrize("name", REFUSED)
def test_taken_at_the_limit_and_refused_past_it(name):
    limit, attempt, error = REFUSED[name]
    attempt(limit)
    with pytest.raises(error, match=f"{limit:,}"):
        attempt(limit + 1)
