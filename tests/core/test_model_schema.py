import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pywebmcp.core.model_schema import (
    portable_schema,
    with_choices_once,
    with_page_names,
    with_safe_names,
    without_client_fields,
)
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.schema import InputCheck
from pywebmcp.core.tools import Tool

TEAMS = [f"team {letter}" for letter in "abcdefghijk"]


@given(
    st.lists(st.text(max_size=80) | st.sampled_from(["a[b]", "a(b)", "a_b", "a\n"]), unique=True, max_size=5)
)
def test_any_parameter_gets_a_name_that_providers_accept_and_comes_back(names):
    tool = Tool("t", "", "", {"properties": {name: {} for name in names}, "required": names})
    schema, input = portable_schema(tool, 100_000), {name: index for index, name in enumerate(names)}
    assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in schema["properties"])
    assert list(schema["properties"]) == schema["required"] == list(with_safe_names(input))
    assert with_page_names(with_safe_names(input), tool) == with_page_names(input, tool) == input


def test_a_renamed_parameter_keeps_its_meaning():
    tool = Tool("t", "", "", {"properties": {"이름": {"description": "In full"}, "plain": {}}})
    renamed, plain = portable_schema(tool, 1_000)["properties"].values()
    assert (renamed, plain) == ({"description": '"이름" on the page. In full'}, {})


def test_geminis_field_is_dropped_unless_the_tool_declares_it():
    arguments, declared = {"a": 1, "wait_for_previous": True}, {"properties": {"wait_for_previous": {}}}
    assert without_client_fields(arguments, {"properties": {"a": {}}}) == {"a": 1}
    for schema in (declared, {"$ref": "#/$defs/input", "$defs": {"input": declared}}):
        assert without_client_fields(arguments, schema) == arguments


@pytest.mark.parametrize(("label", "kept"), [(" 3\n", "enum"), ("", "enum"), ("Network", "anyOf")])
def test_choices_are_listed_once_with_the_labels_that_add_something(label, kept):
    field = {"anyOf": [{"type": "string", "const": "3", "title": label}], "enum": ["3"]}
    other = {"anyOf": [{"minLength": 1}], "enum": ["3"]}
    shown = with_choices_once({"properties": {"one": field, "many": {"items": field}, "other": other}})
    once = {kept: field[kept]}
    assert shown["properties"] == {"one": once, "many": {"items": once}, "other": other}


def refusal(field, value):
    with pytest.raises(Refusal) as refused:
        InputCheck(Tool("t", "", "", {"properties": {"team": field}}))(json.dumps({"team": value}))
    return refused.value.outcome.error


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"enum": TEAMS}, "x"),
        ({"items": {"enum": TEAMS}}, ["x", "y"]),
        ({"anyOf": [{"enum": TEAMS, "type": "string"}, {"type": "null"}]}, "x"),
        ({"oneOf": [{"const": team} for team in TEAMS]}, "x"),
        ({"enum": TEAMS, "anyOf": [{"const": team} for team in TEAMS]}, "x"),
    ],
)
def test_an_error_gives_every_choice_once(field, value):
    error = refusal(field, value)
    assert [error.count(f'"{team}"') for team in TEAMS] == [1] * 11


def test_a_list_too_long_for_an_error_says_how_many_are_left():
    assert "700 more in the tool's schema" in refusal({"enum": [f"{n:06}" for n in range(1_000)]}, "x")


@pytest.mark.parametrize("other", [{"type": "integer"}, {"properties": {"kind": {"const": "b"}}}])
def test_a_rule_that_allows_more_than_a_list_claims_no_list(other):
    assert "is not one of" not in refusal({"anyOf": [{"enum": TEAMS}, other]}, {"kind": "x"})
