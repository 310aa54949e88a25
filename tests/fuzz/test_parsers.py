"""Damaged copies of good input. Each must give a result or a clear error, within a cap on time and memory.

`FUZZ_RUNS` is the number of inputs for each parser, and `FUZZ_SEED` picks another set.
"""

import asyncio
import json
import os
import random
import re
import resource
import signal
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from pywebmcp import ConfigError
from pywebmcp.adapters.loader import load_adapter
from pywebmcp.browser.cdp.connection import Connection, ProtocolError
from pywebmcp.browser.cdp.pipe import Pipe, encode
from pywebmcp.checks.contracts import compare, load_contract
from pywebmcp.config.file import read_config
from pywebmcp.evals.format import read_cases, read_tools

RUNS = int(os.environ.get("FUZZ_RUNS", 60))
SEED = int(os.environ.get("FUZZ_SEED", 1))
CPU_SECONDS, MORE_BYTES = 5, 2**29
SAMPLES = Path(__file__).parents[1] / "fixtures"

SCRAPS = [
    *"\0\t\r\n \"'\\#*&!$%:,.-=?@[]{}()|<>/",
    "\ufeff",
    "\u2028",
    "한",
    "²",
    "&a ",
    "*a",
    "${",
    "://",
    "9" * 5000,
]
VALUES = [
    *["null", "true", "0", "-1", "1.5", "1e999", "NaN", "[]", "{}", "[[]]", "[null]", "[{}]"],
    *map(
        json.dumps,
        ["", " ", "\0", "\ud800", "a\0.js", "x" * 300 + ".js", "~nobody/x", "(", "a[", "$x", "*", "http://["],
    ),
    *map(
        json.dumps,
        [{"$ref": "#"}, {"type": []}, {"enum": 1}, {"properties": 1}, {"$gt": {}}, 10**400, ["a", 1]],
    ),
    '"\\U99999999"',
    "[" * 90 + "]" * 90,
]
TOKEN = re.compile(r'"[^"\n]*"|[\w$./*-]+|\{[^{}]*\}|\[[^\[\]]*\]')


def damage(text, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        tokens = list(TOKEN.finditer(text))
        at, kind = rng.randrange(len(text) + 1), rng.randrange(8)
        if kind < 5 and tokens:
            old = rng.choice(tokens)
            new = rng.choice(VALUES) if kind else rng.choice(tokens)[0]
            text = text[: old.start()] + new + text[old.end() :]
        elif kind == 5:
            text = text[:at] + rng.choice(SCRAPS) * rng.choice([1, 1, 2, 50]) + text[at:]
        elif kind == 6:
            lines = text.split("\n")
            lines[rng.randrange(len(lines))] = rng.choice(["", rng.choice(lines)])
            text = "\n".join(lines)
        else:
            text = text[:at] + text[at + rng.choice([1, 5, 10_000]) :]
    return text.encode(rng.choices(["utf-8", "utf-8-sig", "utf-16", "cp949"], [30, 2, 1, 1])[0], "replace")


@contextmanager
def capped():
    """Processor time, which a busy machine does not stretch."""
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("The parser did not end"))
    limits = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MORE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, before)


def use_adapter(path):
    adapter = load_adapter(path)
    return (
        adapter.digest,
        adapter.tools_at("http://127.0.0.1/app"),
        [*map(adapter.input_schema, adapter.file.tools)],
    )


def use_contract(path):
    return list(
        compare(load_contract(path), load_contract(SAMPLES / "contract-v1.json"), "https://rooms.example")
    )


PARSERS = {
    "adapter-v1.yaml": use_adapter,
    "brave-v1.js": use_adapter,
    "config-v1.toml": read_config,
    "contract-v1.json": use_contract,
    "evals-v1.json": read_cases,
    "tools-v1.json": read_tools,
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_file_loads_or_is_named_in_an_error(name, tmp_path):
    rng, path, counts, crashes = random.Random(SEED), tmp_path / name, Counter(), {}
    sample = (SAMPLES / name).read_text(encoding="utf-8")
    for _ in range(RUNS):
        path.write_bytes(content := damage(sample, rng))
        try:
            with capped():
                PARSERS[name](path)
            counts["loaded"] += 1
        except ConfigError as error:
            assert name in str(error)
            counts["refused"] += 1
        except Exception as error:
            (kept := tmp_path / f"{len(crashes)}-{name}").write_bytes(content)
            crashes.setdefault(repr(error)[:100], str(kept))
    print(name, dict(counts))
    assert not crashes
    assert counts["refused"]


@pytest.mark.parametrize(
    ("name", "start", "piece", "times", "end"),
    [
        ("brave-v1.js", "", "// ==WebMCP==\n", 70_000, ""),
        ("brave-v1.js", "// ==WebMCP==\n// @name", " ", 900_000, "\n// ==/WebMCP=="),
        ("adapter-v1.yaml", f"[&a {'x' * 100_000}", ", *a", 10, "]"),
        ("config-v1.toml", "", "a.", 400_000, "a = 1"),
        ("evals-v1.json", "", "[", 900_000, ""),
        ("contract-v1.json", "", "[", 900_000, ""),
    ],
    ids=["headers", "spaces", "aliases", "dots", "deep cases", "deep contract"],
)
def test_a_long_run_of_one_thing_is_refused(name, start, piece, times, end, tmp_path):
    (path := tmp_path / name).write_text(start + piece * times + end)
    with capped(), pytest.raises(ConfigError, match=r"header|limit|dotted|deeper|not JSON"):
        PARSERS[name](path)


def feed(connection, stream, rng):
    pipe, cuts = Pipe(connection), sorted(rng.choices(range(len(stream)), k=rng.randrange(12)))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        pipe.data_received(stream[start:end])


def test_the_wire_gives_the_same_replies_however_the_stream_is_cut():
    rng = random.Random(SEED)
    for _ in range(RUNS):
        connection, heard = Connection(), []
        results = [{"text": "".join(rng.choices(SCRAPS, k=5))} for _ in range(4)]
        for _ in results:
            connection.browser.post("Ask", None, heard.append)
        feed(
            connection,
            b"".join(encode({"id": id, "result": each}) for id, each in enumerate(results, 1)),
            rng,
        )
        assert heard == results


def damaged_on_a_pipe(connection, message, rng):
    stream = bytearray(encode(message))
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(stream))
        stream[at : at + rng.choice([0, 1, 1, 3])] = rng.randbytes(rng.choice([0, 1, 1, 1, 9]))
    feed(connection, bytes(stream), rng)


def damaged_on_a_socket(connection, message, rng):
    connection.receive(damage(json.dumps(message), rng), json.loads)


@pytest.mark.parametrize("send", [damaged_on_a_pipe, damaged_on_a_socket])
def test_a_damaged_message_never_loses_a_waiting_command(send):
    async def run(rng):
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        for _ in range(RUNS):
            connection, heard = Connection(), []
            connection.browser.post("Ask", None, heard.append)
            body = rng.choice([{"result": {"a": [1, 0.5, "한"]}}, {"error": {"message": "no"}}])
            with capped():
                send(connection, {"id": 1, **body, "sessionId": None}, rng)
            connection.close()
            assert [isinstance(each, dict | ProtocolError) for each in heard] == [True]

    asyncio.run(run(random.Random(SEED)))
