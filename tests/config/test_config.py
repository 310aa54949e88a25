from pathlib import Path

import pytest
from support.faces import webmcp

from pywebmcp import ConfigError
from pywebmcp.bridge.settings import load_settings
from pywebmcp.core.origins import OriginPattern, origin_of

SAMPLE = (Path(__file__).parents[1] / "fixtures" / "config-v1.toml").read_text(encoding="utf-8")
RULE = '[[rule]]\naction = "allow"\norigin = "*"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.delenv("WEBMCP_BROWSER", raising=False)
    monkeypatch.setenv("WEBMCP_CONFIG", str(tmp_path / "config.toml"))

    def load(text, encoding="utf-8", persistent=False, **options):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return load_settings(options, persistent=persistent)

    return load


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_version_1_file_loads(load, tmp_path, encoding, newline):
    settings = load(SAMPLE.replace("\n", newline), encoding)
    assert (settings.browser, settings.profile, settings.timeout) == ("chromium", "업무", 12.5)
    assert (settings.headless, settings.debugging, settings.json) == (True, True, True)
    assert settings.log == str(tmp_path / "기록" / "calls.jsonl")
    policy = settings.policy
    tools = ("book_room", "book_everything", "search")
    assert [policy.rule_for("https://rooms.example", tool) for tool in tools] == ["allow", "deny", None]
    assert policy.rule_for("http://localhost:8000", "search") == "ask"
    assert policy.may_open(origin_of("https://a.회의실.example/")) and not policy.may_open("https://example")
    assert policy.trusts("https://rooms.example") and not policy.trusts("http://localhost:8000")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("# orgins\n\norgins = []", 3, "Did you mean 'origins'"),
        ("\n제한 = 3", 2, "not valid TOML"),
        ('\n"제한" = 3', 2, "unknown key '제한'"),
        ('\nheadless = "yes"', 2, "true or false"),
        ("\ntimeout = 0", 2, "above 0"),
        ('\nlog = ""', 2, "is empty"),
        ("\nversion = 2", 2, "Upgrade"),
        ('\nversion = "1"', 2, "a number"),
        ('\nbrowser = "C:\\Users\\chrome.exe"', 2, "Windows path"),
        ('\norigins = ["rooms.example"]', 2, "is not an origin"),
        ('\ntrusted = ["https://rooms.example/app"]', 2, "no path"),
        ("\n[[rules]]", 2, "Did you mean 'rule'"),
        ("\n[rule]", 2, "double brackets"),
        (RULE + RULE + 'tools = "a"', 7, "Did you mean 'tool'"),
        (RULE + RULE.replace("allow", "alow"), 5, "must be"),
        (RULE + '[[rule]]\naction = "deny"', 4, "has no origin"),
        (RULE + "origins = []", 4, "Move it above"),
        (RULE + 'tool = "a, b"', 4, "one name"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(load, text, line, words):
    with pytest.raises(ConfigError, match=rf"config\.toml.*line {line}\b") as caught:
        load(text.replace("\n", "\r\n") + "\r\n", "utf-8-sig")
    assert words in str(caught.value)


def test_another_encoding_and_a_missing_file_are_explained(load, tmp_path):
    with pytest.raises(ConfigError, match="not UTF-8"):
        load(SAMPLE, "cp949")
    done = webmcp("doctor", "--config", str(tmp_path / "absent.toml"))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "absent.toml cannot be read" in done.stderr


def test_an_argument_beats_a_variable_beats_the_file(load, monkeypatch):
    assert (load("").timeout, load("timeout = 1").timeout) == (300, 1)
    monkeypatch.setenv("WEBMCP_TIMEOUT", "2")
    assert (load("timeout = 1").timeout, load("timeout = 1", timeout=3).timeout) == (2, 3)
    monkeypatch.setenv("WEBMCP_HEADLESS", "Off")
    assert load("headless = true").headless is False
    monkeypatch.setenv("WEBMCP_HEADLESS", "maybe")
    with pytest.raises(ConfigError, match="WEBMCP_HEADLESS is 'maybe'"):
        load("")


def test_the_higher_of_profile_and_isolated_wins(load):
    assert (load("").profile, load("", persistent=True).profile) == (None, "default")
    assert load('profile = "work"', isolated=True).profile is None
    assert load("isolated = true", profile="work").profile == "work"
    assert load("isolated = true", persistent=True, isolated=False).profile == "default"


def test_the_everyday_profile_is_explained_before_anything_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    done = webmcp("serve", "--profile", str(tmp_path / ".config" / "google-chrome"))
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "everyday profile" in done.stderr and "--profile work" in done.stderr


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("HTTPS://Rooms.example:443/", "https://rooms.example", ["http://rooms.example", "https://rooms.example:8443"]),
        ("https://*.a.example", "https://x.y.a.example", ["https://a.example", "https://xa.example", "https://x.a.example.net"]),
        ("http://localhost:*", "http://localhost:8000", ["http://localhost.example", "null"]),
        ("http://[::1]:80", "http://[::1]", ["http://[::1]:81"]),
    ],
)  # fmt: skip
def test_origin_patterns(pattern, inside, outside):
    assert list(filter(OriginPattern.parse(pattern).matches, [inside, *outside])) == [inside]
