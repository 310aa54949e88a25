"""The eval file and its matcher, with no browser. Every case goes through a file."""

import json
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pywebmcp import ConfigError, Outcome, Tool
from pywebmcp.evals.arguments import CannotMake, make_arguments
from pywebmcp.evals.format import read_cases
from pywebmcp.evals.matching import ActualCall, ExpectedCall, Group, judge

ASK = [{"role": "user", "type": "message", "content": "방을 찾아줘"}]


@pytest.fixture
def load(tmp_path):
    def load(expected=None, text=None, messages=ASK):
        text = text or json.dumps([{"messages": messages, "expectedCall": expected}], indent=1)
        (tmp_path / "evals.json").write_bytes(text.encode())
        return read_cases(tmp_path / "evals.json")[0]

    return load


def node(name, **more):
    return {"functionName": name, **more}


def made(name, arguments=None, output=None):
    return ActualCall(name, arguments or {}, Outcome("ok", "completed", output), read_only=name == "r")


A, B, C = map(node, "abc")
MAYBE_A = node("a", optional=True)


@pytest.mark.parametrize(
    ("expected", "good", "bad"),
    [
        (1, [1, 1.0], [True, "1", 2, [1]]),
        (True, [True], [1, "true"]),
        (False, [False], [0, None]),
        (None, [None], [0, "", False]),
        ({"a": [1]}, [{"a": [1], "b": 2}], [{}, {"a": [True]}, [1]]),
        ({}, [{}, {"a": 1}], [[], None]),
        ([1, {"$gt": 1}], [[1, 2]], [[2, 1], [1], [1, 2, 3]]),
        ({"$pattern": "b.d"}, ["abcde"], ["BCD", 1, ["bcd"]]),
        ({"$pattern": "(?i)^한라 hall$"}, ["한라 HALL"], ["한라 hall\n", "a 한라 hall"]),
        ({"$pattern": r"^(?<n>\d+)(?!x)"}, ["12"], ["٣", "1x", "\ud800"]),
        ({"$contains": "a.c"}, ["xa.cx"], ["abc", "A.C", ["a.c"]]),
        ({"$gt": 0}, [0.5], [0, True, "1"]),
        ({"$gte": 1}, [1], [0.9, True]),
        ({"$lt": 1}, [0], [1, False]),
        ({"$lte": 1}, [1], [1.1, None]),
        ({"$gt": 1, "$lt": 3}, [2], [1, 3]),
        ({"$type": "number"}, [1, 1.5], [True, "1"]),
        ({"$type": "string"}, [""], [1]),
        ({"$type": "boolean"}, [False], [0]),
        ({"$type": "array"}, [[]], [{}]),
        ({"$type": "object"}, [{}], [[], None]),
        ({"$type": "null"}, [None], [0]),
        ({"$any": True}, [None, 0], []),
    ],
)
def test_values(load, expected, good, bad):
    group = load([node("a", arguments={"x": expected})]).expected
    assert [judge(group, [made("a", {"x": each})]) for each in good] == [None] * len(good)
    assert all("a: arguments.x" in judge(group, [made("a", {"x": each})]) for each in bad)
    assert "arguments.x is missing" in judge(group, [made("a")])


@pytest.mark.parametrize(
    ("result", "good", "bad"),
    [
        (42, "42", "43"),
        (None, None, "x"),
        ({"$contains": "한라"}, {"room": "한라실"}, {}),
        ({"$type": "string"}, "a", {}),
    ],
)
def test_results(load, result, good, bad):
    group = load([node("a", result=result)]).expected
    assert judge(group, [made("a", output=good)]) is None
    assert "a: result is" in judge(group, [made("a", output=bad)])


@pytest.mark.parametrize(
    ("expected", "good", "bad"),
    [
        (None, [""], ["a", "r"]),
        ([A, B], ["ab"], ["ba", "a", "abb", "arb", ""]),
        ([MAYBE_A, B], ["ab", "b"], ["ba", "aab"]),
        ([MAYBE_A, A], ["a", "aa"], ["", "aaa"]),
        ([{"unordered": [A, B]}, C], ["abc", "bac"], ["acb", "aac"]),
        ([{"unordered": [MAYBE_A, B]}, A], ["ba", "aba", "baa"], ["ab"]),
        ([{"unordered": [{"ordered": [A, B]}, C]}], ["abc", "cab"], ["bac", "acb"]),
    ],
)
def test_order(load, expected, good, bad):
    group = load(expected).expected
    assert [each for each in good + bad if judge(group, [*map(made, each)]) is None] == good


def test_unordered_calls_are_not_paired_greedily(load):
    group = load([{"unordered": [node("a", arguments={"n": {"$gte": n}}) for n in range(40)]}]).expected
    assert judge(group, [made("a", {"n": n}) for n in reversed(range(40))]) is None
    assert "arguments.n is 0" in judge(group, [made("a", {"n": n}) for n in [0, *range(39)]])


def test_extra_reads(load):
    group = load([A, {"unordered": [B, node("r")]}]).expected
    verdicts = {
        each: judge(group, [*map(made, each)], allow_reads=True) for each in ("rarrbr", "rab", "arbc")
    }
    assert verdicts == {
        "rarrbr": None,
        "rab": "The calls came in the wrong order: r, a, b",
        "arbc": "c {} was not expected",
    }


def spellings(part):
    if isinstance(part, ExpectedCall):
        return {part.name, ""} if part.optional else {part.name}
    found = set()
    for order in [part.nodes] if part.ordered else permutations(part.nodes):
        words = {""}
        for child in order:
            words = {word + more for word in words for more in spellings(child)}
        found |= words
    return found


LEAVES = st.builds(ExpectedCall, st.sampled_from("ar"), optional=st.booleans())
TREES = st.recursive(
    LEAVES,
    lambda inner: st.builds(Group, st.lists(inner, max_size=3).map(tuple), st.booleans()),
    max_leaves=5,
)


@settings(max_examples=150)
@given(TREES, st.text("ar", max_size=4), st.booleans())
def test_it_agrees_with_trying_everything(tree, calls, allow_reads):
    kept = {""}
    for name in calls:
        kept = {each + name for each in kept} | (kept if allow_reads and name == "r" else set())
    assert (judge(Group((tree,)), [*map(made, calls)], allow_reads=allow_reads) is None) == bool(
        kept & spellings(tree)
    )


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        (
            [A, node("b", arguments={"x": [{"$gtee": 1}]})],
            "line 19, at [0].expectedCall[1].arguments.x[0].$gtee: unknown operator '$gtee'. Did you mean '$gte'?",
        ),
        ([node("a", result={"$eq": 1})], "unknown operator '$eq'"),
        ([node("a", args={})], "unknown key 'args'. Did you mean 'arguments'?"),
        ([node("a", result={"$gt": "1"})], '"1" is not a number'),
        ([node("a", result={"$gt": 1, "lt": 2})], "beside a plain key"),
        ([node("a", result={"$type": "integer"})], "unknown type 'integer'"),
        ([node("a", result={"$pattern": "("})], "not a regular expression"),
        ([node("a", optional="yes")], "not true or false"),
        ([{"ordered": [], "optional": True}], "must be the only key"),
        ([{}], "'functionName' is missing"),
        (A, "is not a list"),
        ([A] * 101, "up to 100 calls"),
    ],
)
def test_mistakes_have_a_place(load, expected, words):
    with pytest.raises(ConfigError, match=r"evals\.json, line \d+, at \[0\]") as error:
        load(expected)
    assert words in str(error.value)


def test_files_as_people_save_them(load):
    text = json.dumps([{"messages": ASK, "expectedCall": None}], indent="\t", ensure_ascii=False)
    assert load(text="\ufeff" + text.replace("\n", "\r\n")).name == "방을 찾아줘"
    for wrong, words in [
        (text.replace("null", "null,"), "line 1[01], column"),
        (text.replace("expectedCall", "expectedCalls"), "Rename 'expectedCalls'"),
        (text.replace("null", 'null, "expectedCall": []'), "a second time"),
        (text.replace('"user"', '"system"'), "unknown role"),
        ('{"tools": []}', "Give it with --tools"),
        ("[" * 5000 + "]" * 5000, "nests deeper"),
    ]:
        with pytest.raises(ConfigError, match=words):
            load(text=wrong)


@pytest.mark.parametrize(
    ("constraint", "field", "value"),
    [
        ({"$gt": 4}, {"type": "integer"}, 5),
        ({"$gt": 0, "$lt": 1}, {"type": "number"}, 0.5),
        ({"$lt": 99}, {"type": "integer", "maximum": 17}, 17),
        ({"$contains": "라"}, {"enum": ["남산실", "한라실"]}, "한라실"),
        ({"$pattern": "(?i)^(red|blue)$"}, {"type": "string"}, "red"),
        ({"$any": True}, {"type": "boolean"}, False),
        ({"$gt": 0, "$lt": 1}, {"type": "integer"}, CannotMake),
        ({"$pattern": r"^\d{4}$"}, {"type": "string"}, CannotMake),
        ({"$type": "string"}, {"type": "string", "format": "date"}, CannotMake),
    ],
)
def test_arguments_for_a_replay_are_honest(constraint, field, value):
    tool = Tool("a", "", "", {"properties": {"x": field}})
    if value is CannotMake:
        with pytest.raises(CannotMake, match=r"arguments\.x"):
            make_arguments({"x": constraint}, tool)
    else:
        assert json.dumps(make_arguments({"x": constraint}, tool)) == json.dumps({"x": value})
