"""Stated limits that need no browser, each from both sides."""

import json

import pytest

from pywebmcp import ConfigError
from pywebmcp.adapters.loader import load_adapter
from pywebmcp.config.file import read_config
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.results import decode
from pywebmcp.core.schema import encode_input
from pywebmcp.evals.format import read_cases
from pywebmcp.mcp.http.auth import given_tokens

CALL = {"functionName": "f"}


def adapter(steps=({"click": "a"},), names="t", match="https://a.example/*"):
    tools = {name: {"description": "d", "steps": steps} for name in names}
    return json.dumps({"version": 1, "match": match, "tools": tools})


def cases(*nodes):
    return json.dumps([{"messages": [{"role": "user", "content": "Go"}], "expectedCall": nodes}])


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


FILES = {
    "adapter characters": (load_adapter, 1_000_000, lambda n: adapter().ljust(n)),
    "adapter levels": (
        load_adapter,
        40,
        lambda n: adapter([{"http": {"url": "/", "method": "POST", "json": nested(n - 5)}}]),
    ),
    "adapter tools": (load_adapter, 500, lambda n: adapter(names=[f"t{i}" for i in range(n)])),
    "adapter steps": (load_adapter, 200, lambda n: adapter([{"click": "a"}] * n)),
    "adapter tool name": (load_adapter, 128, lambda n: adapter(names=["t" * n])),
    "adapter timeout": (load_adapter, 3600, lambda n: adapter([{"click": "a", "timeout": n}])),
    "adapter wildcards": (load_adapter, 8, lambda n: adapter(match="https://a.example" + "/*" * n)),
    "config characters": (read_config, 1_000_000, lambda n: "#" * n),
    "eval characters": (read_cases, 1_000_000, lambda n: cases(CALL).ljust(n)),
    "eval levels": (read_cases, 100, lambda n: cases(CALL | {"result": nested(n - 4)})),
    "eval calls": (read_cases, 100, lambda n: cases(*[CALL] * n)),
    "eval groups": (read_cases, 15, lambda n: cases({"unordered": [{"ordered": [CALL]}] * n})),
    "token": (given_tokens, 1000, lambda n: "t" * n),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_loads_at_its_limit_and_is_refused_past_it(name, tmp_path):
    read, limit, make = FILES[name]
    (path := tmp_path / "file").touch(0o600)
    path.write_text(make(limit))
    assert read(path)
    path.write_text(make(limit + 1))
    with pytest.raises(ConfigError, match=f"{limit:,}|{limit}"):
        read(path)


def test_input_characters():
    overhead = len(encode_input({"a": ""}))
    assert len(encode_input({"a": "한" * (8_000_000 - overhead)})) == 8_000_000
    with pytest.raises(Refusal, match="8,000,000"):
        encode_input({"a": "한" * (8_000_001 - overhead)})


def test_a_result_past_100_levels_stays_text():
    assert decode(json.dumps(nested(100))) == nested(100)
    assert decode(text := json.dumps(nested(101))) == text
