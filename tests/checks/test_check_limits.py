"""The stated limits of `webmcp check`, each from both sides."""

import json

import pytest
from support.checking import READS, run

from pywebmcp.checks.contracts import load_contract
from pywebmcp.checks.rules import Location, finding
from pywebmcp.checks.sample_inputs import samples
from pywebmcp.checks.sarif import sarif
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Tool


@pytest.mark.parametrize(("limit", "skipped"), [(2, []), (1, ["--max-pages", "--max-probes"])])
def test_pages_and_probes(site, limit, skipped):
    reads = "".join(
        f"reads('{name}', () => 'x'.repeat({size}));" for name, size in [("a", 39_998), ("b", 39_999)]
    )
    site.page(script="tool('t')", path="/last")
    url = site.page("<a href=/></a>" * 5000 + "<a href=/last>last</a>", READS + reads)
    report = run(url, crawl=True, max_pages=limit, max_probes=limit)
    assert (len(report.pages), len(report.probed)) == (limit, limit)
    assert [text.split()[-1].rstrip(".") for text in report.skipped] == skipped
    assert [each.place.tool for each in report.findings if each.id == "result-large"] == ["b"][: limit - 1]


@pytest.mark.parametrize(("choices", "valid"), [(7, 7), (8, 8), (9, 8)])
def test_a_probe_has_up_to_eight_valid_inputs(choices, valid):
    fields = {"a": {"enum": list(range(choices))}, "b": {"enum": [0]}}
    made = samples(Tool("t", "", "", {"properties": fields, "required": ["a", "b"]}))
    assert [each.valid for each in made] == [True] * valid + [False] * 3


def test_a_contracts_size(tmp_path):
    (path := tmp_path / "c.json").write_bytes(b'{"version": 1, "pages": {}}'.ljust(100_000_000))
    assert load_contract(path) == {}
    with path.open("ab") as file:
        file.write(b" ")
    with pytest.raises(ConfigError, match="over 100,000,000 bytes"):
        load_contract(path)
    path.unlink()


def test_a_contracts_depth(tmp_path):
    def load(levels):
        schema = json.loads('{"a":' * levels + "1" + "}" * levels)
        (path := tmp_path / "c.json").write_text(
            json.dumps({"version": 1, "pages": {"/": {"t": {"inputSchema": schema}}}})
        )
        return load_contract(path)

    assert load(100)
    with pytest.raises(ConfigError, match="malformed"):
        load(101)


def test_sarif_keeps_25000_results_and_says_when_there_are_more():
    found = finding("text-missing", Location("https://a.example/"), "Blank.")
    for count in (25_000, 25_001):
        [written] = sarif([found] * count)["runs"]
        assert (len(written["results"]), "invocations" in written) == (25_000, count > 25_000)
