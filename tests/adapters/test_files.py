"""Adapter files, how they are found and trusted, and the commands that need no draft."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
from click.testing import CliRunner

import pywebmcp
from pywebmcp.adapters.format import json_schema
from pywebmcp.adapters.loader import load_adapter, parse_adapter
from pywebmcp.adapters.url_patterns import Pattern
from pywebmcp.adapters.yaml_source import YamlSource
from pywebmcp.cli import main

ROOT = Path(__file__).parents[2]
MANUAL = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/adapters.md").read_text(), re.DOTALL)[1]
BRAVE = """// ==WebMCP==
// @name twice
// @match http://127.0.0.1*
// @description Double
// @description a number.
// @schema {"type": "object", "properties": {"n": {"type": "integer"}}}
// ==/WebMCP==
return input.n * window.factor; // the page's own global"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library.yaml").write_text(MANUAL)
    (folder := tmp_path / "config/pywebmcp/adapters").mkdir(parents=True)
    return folder


def webmcp(*args):
    return CliRunner().invoke(main, ["adapter", *args])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version: 1", "version: 2", "line 1: this release reads version 1"),
        ("version: 1", "```yaml\nversion: 1", "line 1: .* Markdown"),
        ("read_only", "readonly", "line 6: unknown key 'readonly'. Did you mean 'read_only'"),
        ("read_only: true", "read_only: no", "line 6: read_only must be true or false"),
        ("read_only: true", "description: x", "line 6: 'description' is already on line 5"),
        ("$title", "$titel", r"line 10: \$titel is neither"),
        ("$title", "{{title}}", "line 10: a key must be text"),
        ("{role: button, label: Search}", "", "line 11: a step has exactly one"),
        ("{role: button, label: Search}", "#go", "line 11: YAML drops '#go'"),
        ("{role: button, label: Search}", "form #go", "line 11: YAML drops .* 'form #go'"),
        ("{role: button, label: Search}", "form  #go  # it", "line 11: YAML drops .* 'form #go'"),
        ("{role: button, label: Search}", "{css: form #go}", "line 11: YAML drops '#go"),
        ("{role: button, label: Search}", "{css: a, b}", "line 11: .* a comma .* 'a, b'"),
        ("{role: button, label: Search}", "{css:a}", "line 11: 'css:a' has no value"),
        ("contains: Dune", "contains: Order #12", "line 20: .* 'Order #12'"),
        ("contains: Dune", "contains: Order # 12", "line 20: .* 'Order # 12'"),
        ("contains: Dune", "contains: #12", "line 20: YAML drops '#12'"),
        ("{title: dune}", "{title: 1,000}", "line 19: .* '1,000', or write the number"),
        ("{title: dune}", "{title: [1,000]}", "line 19: .* 1,000 became two"),
        ("{title: dune}", "{title: [1,500, 2,500]}", "line 19: .* 1,500 became two"),
        ("{title: dune}", "{<<: {title: dune}}", "line 19: `<<` does not merge"),
        (
            "click: {role: button, label: Search}",
            "http: {url: a, method: POST}",
            "line 11: this step sends a POST",
        ),
        ("      - click", "\t- click", "line 11: .* Indent with spaces"),
        ("contains: Dune", "expect: a[", "line 20: .* is not JMESPath"),
        ("role: button", "role: buton", "line 11: .* Did you mean button"),
        ("title: Words of the title", "title: {type: integer, default: x}", "line 8: title:"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, said):
    with pytest.raises(pywebmcp.ConfigError, match=said):
        parse_adapter(MANUAL.replace(old, new), Path("a.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        "a: &a [*a]",
        "[" * 5000,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
    ],
    ids=["cycle", "deep", "bomb"],
)
def test_a_file_cannot_grow_without_bound(text):
    with pytest.raises(pywebmcp.ConfigError, match="levels"):
        parse_adapter(text, Path("a.yaml"))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("click: form  # the first one", "form"),
        ("click: form # the first one", "form"),
        ("click: form  #the first one", "form"),
        ("click: 'form #go' #it", "form #go"),
        ("click: form#go", "form#go"),
        ("timeout: 5 #seconds", 5),
        ("method: POST #always", "POST"),
        ("steps: #all\n  - a", ["a"]),
        ("enum: [50,100,200]", [50, 100, 200]),
        ("accept: [400,404, 409]", [400, 404, 409]),
        ("json: {a: 1,b: , c: null}", {"a": 1, "b": None, "c": None}),
        ("value: 1,000", "1,000"),
    ],
)
def test_comments_and_commas_that_lose_nothing(line, value):
    assert list(YamlSource(line, ROOT).data.values()) == [value]


def test_the_limit_on_values():
    """The file itself counts as one, and so does each use of an alias."""
    text = f"a: &a [{'x, ' * 999}]\nb: [{'*a, ' * 98}%s]"
    assert len(YamlSource(text % ("x, " * 998), ROOT).data["b"]) == 98 + 998
    with pytest.raises(pywebmcp.ConfigError, match="100,000 values"):
        YamlSource(text % ("x, " * 999), ROOT)


@pytest.mark.parametrize("value", ["no", "on", "007", "1.10", "12:30", "2027-01-02", "true", "한글"])
def test_text_stays_as_it_was_typed(tmp_path, value):
    (path := tmp_path / "a.yaml").write_text(MANUAL.replace("$title", value), "utf-8-sig", newline="\r\n")
    assert load_adapter(path).file.tools["find_books"].steps[0].fill.value == value


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("https://*.a.example/*", "https://x.a.example/y", "https://b.example/.a.example/"),
        ("https://a.example*", "https://a.example:8/", "https://a.example.b.example/"),
        ("책/*", "https://a.example/app/%EC%B1%85/1", "https://a.example/책/1"),
        ("/help", "https://a.example/help?x#y", "https://a.example/helper"),
    ],
)
def test_patterns(pattern, good, bad):
    parsed = Pattern.parse(pattern, "https://a.example/app/")
    assert (parsed.matches(good), parsed.matches(bad)) == (True, False)


def test_the_published_schema_is_current():
    assert (ROOT / "docs/adapter.schema.json").read_text() == json_schema(), "Run `webmcp adapter schema`."
    for text in (MANUAL, Path(__file__).with_name("steps.yaml").read_text()):
        jsonschema_rs.validate(json.loads(json_schema()), json.loads(json.dumps(YamlSource(text, ROOT).data)))


def test_list_needs_no_browser_and_never_reads_the_current_folder(folder, monkeypatch):
    monkeypatch.setenv("WEBMCP_BROWSER", "/nonexistent")

    def listed(url="https://library.example/a"):
        return [(each["name"], each["live"]) for each in json.loads(webmcp("list", url, "--json").stdout)]

    assert listed() == []
    assert "No adapter is called" in webmcp("list", "--adapter", "library").stderr
    (folder / "books.yaml").write_text(MANUAL)
    (folder / "broken.yaml").write_text("version: 1")
    assert (listed(), listed("https://b.example/")) == ([("find_books", False)], [])
    assert "broken.yaml, line 1" in webmcp("list").stderr
    folder.with_name("config.toml").write_text('adapter = ["../../library.yaml=https://b.example"]')
    assert listed("https://b.example/") == [("find_books", False)]
    monkeypatch.setenv("WEBMCP_ADAPTER", "books=https://c.example/x")
    assert listed("https://c.example/x/y") == [("find_books", False)]


def test_nothing_of_adapters_is_imported_without_one(folder):
    code = "import sys, pywebmcp\nwith pywebmcp.launch(): print([m for m in sys.modules if 'adapters' in m or 'yaml' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_script_runs_only_as_trusted_and_under_a_strict_policy(folder, site):
    (script := folder / "twice.js").write_text(BRAVE)
    (folder / "bad.js").write_text(BRAVE.replace("twice", "bad").replace("return", "return )"))
    with pytest.raises(pywebmcp.ConfigError, match="not trusted"):
        pywebmcp.launch(adapter=script)
    assert webmcp("trust", str(folder)).exit_code == 3
    assert webmcp("trust", str(folder), "--yes").exit_code == 0
    policy = "script-src 'nonce-n'; require-trusted-types-for 'script'"
    url = site.respond("/", body="<script nonce=n>factor = 2</script>", Content_Security_Policy=policy)
    with pywebmcp.launch(confirm=lambda request: True) as browser:
        page = browser.open(url)
        assert page.call("twice", {"n": 4}).output == "8"
        with pytest.raises(pywebmcp.CallError, match=r"refused: .*syntax error"):
            page.call("bad")
    script.write_text(BRAVE + " ")
    with pytest.raises(pywebmcp.ConfigError, match="not trusted"):
        pywebmcp.launch(adapter=script)


def test_the_manuals_adapter_passes_until_the_site_drifts(folder, site):
    writer = "  lend:\n    description: Lend.\n    steps: [http: {url: /hit/w, method: POST}]\n    examples: [{}]\n"
    Path("library.yaml").write_text(MANUAL + writer)
    html = "<form><label>Title <input name=q></label><button>Search</button></form><ul id=results></ul>"
    script = "results.innerHTML = location.search == '?q=dune' ? '<li><h3>Dune</h3><a href=1>Go</a>' : 'No books found'"
    spec = f"library.yaml={site.page(html, script)}"
    result = webmcp("test", spec)
    assert (result.exit_code, site.hits("w")) == (0, 0), result.output
    assert "2 passed, 0 failed, 1 skipped" in result.output
    site.page(html, script.replace("Dune", "Emma"))
    result = webmcp("test", spec, "--writes")
    assert (result.exit_code, site.hits("w")) == (1, 1)
    assert 'does not contain "Dune"' in result.output
