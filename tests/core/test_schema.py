import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.results import decode, read_result
from pywebmcp.core.schema import InputCheck, from_text
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Tool

WORDS = st.sampled_from(
    ["type", "object", "array", "string", "properties", "items", "required", "$ref", "#", "#/a", "a", "enum",
     "anyOf", "pattern", "(", "$schema", "minimum", "content", "text", "image", "isError", "_meta", "data"]
)  # fmt: skip
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=4)


@settings(max_examples=300)
@given(OBJECTS, OBJECTS, st.sampled_from([None, "auto"]))
def test_any_schema_accepts_or_refuses(schema, input, form):
    with suppress(Refusal):
        assert InputCheck(Tool("t", "", "", schema, form=form))(json.dumps(input)) is None
    assert from_text("{", schema, schema) in ("{", ["{"])


@given(OBJECTS)
def test_any_result_gives_an_outcome(result):
    assert read_result(json.dumps(result)).status in ("ok", "failed")


@given(st.text(st.characters(codec=None)))
def test_json_for_terminals_is_exact_and_inert(text):
    encoded = to_json([text])
    assert json.loads(encoded) == json.loads(json.dumps([text]))
    assert not set(encoded.encode()) & {0x1B, 0x0A, 0x0D, 0x7F}


@pytest.mark.parametrize("text", ["[NaN]", "[1e999]", "[" * 101 + "]" * 101, "[" * 100_000, "[1] x"])
def test_what_json_cannot_hold_exactly_stays_text(text):
    assert decode(text) == text


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "integer"}, "007", 7),
        ({"type": "integer"}, "four", "four"),
        ({"anyOf": [{"type": "number"}, {"type": "null"}]}, "1.5", 1.5),
        ({"$ref": "#/$defs/flag"}, "True", True),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"type": "array", "items": {"type": "integer"}}, "3", [3]),
    ],
)
def test_text_is_typed_by_its_field(field, text, value):
    assert from_text(text, field, {"$defs": {"flag": {"type": "boolean"}}}) == value


@pytest.mark.parametrize("claim", ["refused", "unknown", "failed", "ok", "waiting"])
def test_a_page_may_claim_only_an_error_status(claim):
    result = {
        "content": [{"type": "text", "text": "no"}],
        "isError": True,
        "_meta": {"pywebmcp/status": claim},
    }
    outcome = read_result(json.dumps(result))
    believed = claim not in ("ok", "waiting")
    assert (outcome.status, outcome.claimed) == (claim if believed else "failed", believed)
