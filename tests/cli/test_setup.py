"""`webmcp setup`, on files under a temporary home."""

import json
import os
import stat
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from pywebmcp.cli import main
from pywebmcp.cli.clients import jsonc

SERVE = ["-P", "-m", "pywebmcp", "serve"]
VSCODE = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(sys.platform, ".config")
PLACES = {
    "codex": (".codex/config.toml", "mcp_servers"),
    "claude": (".claude.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (f"{VSCODE}/Code/User/mcp.json", "servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
}

CODEX_FILE = '''\
# 내 설정
model = 'gpt'   # the usual one
notes = """
[mcp_servers.webmcp]
"""

[mcp_servers.docs]
command = "docs"

# Trusted since 3월
[projects."/home/민아/회의실"]
trust_level = "trusted"
'''

VSCODE_FILE = """\
// 내 서버
{
\t"servers": {
\t\t/* "webmcp": {}, */
\t\t"docs": {"url": "http://localhost/a//b", "note": "a \\" ,} /*"} // 문서
\t},
\t"id": 12345678901234567890.10,
\t"inputs": [1, 2,],
}
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def config(home):
    def create(client, content):
        path = home / PLACES[client][0]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return create


def setup(*args, exit_code=0):
    runner = CliRunner()
    runner.mix_stderr = False  # for click 8.1, which scripts/test-oldest installs
    result = runner.invoke(main, ["setup", *args], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def servers(client, text):
    parse = tomllib.loads if client == "codex" else jsonc.parse
    return parse(text.removeprefix("\ufeff"))[PLACES[client][1]]


def entry(client, path):
    return servers(client, path.read_text("utf-8"))["webmcp"]


@pytest.mark.parametrize("client", PLACES)
def test_printing_touches_nothing_and_writing_makes_that_file(client, home):
    path = home / PLACES[client][0]
    printed = setup(client)
    assert str(path) in printed.stderr
    assert list(home.iterdir()) == []
    (tomllib.loads if client == "codex" else json.loads)(printed.stdout)

    setup(client, "--write")
    assert path.read_text("utf-8") == printed.stdout
    assert "up to date" in setup(client, "--write").stdout


@pytest.mark.parametrize("client", PLACES)
def test_an_entry_approves_nothing(client):
    keys = servers(client, setup(client).stdout)["webmcp"].keys()
    assert keys <= {"command", "args", "type", "required", "env_vars", "env"}


def test_codex_waits_for_the_server_and_gives_it_the_display():
    ours = servers("codex", setup("codex").stdout)["webmcp"]
    assert ours["required"] is True
    needed = {"DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_DATA_HOME", "WEBMCP_CONFIG"}
    assert needed <= set(ours["env_vars"])


def test_gemini_is_told_to_pass_on_the_cookie_of_each_login(config, monkeypatch):
    monkeypatch.setenv("XAUTHORITY", "/run/this-login-only")
    own = '"env": {"LANG": "ko" /* 한국어 */}, "command": "webmcp", "args": ["serve"]'
    path = config("gemini", '{"mcpServers": {"webmcp": {' + own + "}}}")
    setup("gemini", "--write")
    assert entry("gemini", path)["env"] == {"LANG": "ko", "XAUTHORITY": "${XAUTHORITY:-$HOME/.Xauthority}"}
    assert "/* 한국어 */" in path.read_text("utf-8")


def test_opencode_gets_one_list_in_the_file_that_it_has(home):
    path, original = home / ".config/opencode/opencode.jsonc", '{\n  // 내 설정\n  "mcp": {},\n}\n'
    path.parent.mkdir(parents=True)
    path.write_text(original, "utf-8")
    setup("opencode", "--write", "--", "--isolated")
    assert "up to date" in setup("opencode", "--write").stdout
    assert entry("opencode", path) == {"type": "local", "command": [sys.executable, *SERVE, "--isolated"]}
    setup("opencode", "--remove")
    assert (path.read_text("utf-8"), os.listdir(path.parent)) == (original, [path.name])


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["claude"], "`claude -p` cannot ask"),
        (["gemini"], "Gemini CLI cannot ask"),
        (["cursor"], "Cursor asks you"),
        (["cursor", "--skill"], "shell cannot ask"),
    ],
)
def test_it_says_who_asks_for_approval(args, words, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":7")
    for said in (setup(*args).stderr, setup(*args, "--write").stdout):
        assert all(each in said for each in (words, "With a display", "With no display", "has a display"))


def test_a_mistyped_option_for_serve_is_caught_before_a_client_meets_it(home):
    assert "--headless" in setup("codex", "--write", "--", "--headles", exit_code=2).stderr
    assert list(home.iterdir()) == []


def test_paths_for_serve_hold_in_any_folder(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    program = os.path.basename(sys.executable)
    printed = setup("cursor", "--", "--log", "calls", "--profile", "calls", f"--browser={program}").stdout
    absolute = ["--log", str(home / "calls"), "--profile", "calls", f"--browser={sys.executable}"]
    assert servers("cursor", printed)["webmcp"]["args"] == [*SERVE, *absolute]


def test_adapters_paths_are_made_absolute_too(home, monkeypatch):
    monkeypatch.chdir(home)
    given = ["--adapter", "a.yaml=https://a.example/", "--adapter=./b", "--adapter", "sphinx"]
    absolute = [
        "--adapter",
        f"{home}/a.yaml=https://a.example/",
        f"--adapter={home}/b",
        "--adapter",
        "sphinx",
    ]
    assert servers("cursor", setup("cursor", "--", *given).stdout)["webmcp"]["args"] == [*SERVE, *absolute]


@pytest.mark.parametrize(
    ("client", "variable", "place"),
    [
        ("codex", "CODEX_HOME", "config.toml"),
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_a_clients_own_variable_moves_its_file(client, variable, place, home, monkeypatch):
    monkeypatch.setenv(variable, str(home / "다른 곳"))
    setup(client, "--write")
    assert entry(client, home / "다른 곳" / place)["args"] == SERVE


def test_a_projects_file_can_be_named(home):
    setup("claude", "--write", "--file", str(home / ".mcp.json"))
    assert [path.name for path in home.iterdir()] == [".mcp.json"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("codex", CODEX_FILE),
        ("codex", 'mcp_servers.docs.command = "docs"\n'),
        ("vscode", VSCODE_FILE),
        ("vscode", VSCODE_FILE.replace("} // 문서", "}, // 문서")),
        ("cursor", '{\n    "mcpServers": {}\n}\n'),
        ("cursor", '{"mcpServers": {\n  // none yet\n}}'),
        ("claude", '{"projects":{"/a":{"mcpServers":{"webmcp":1}}},"mcpServers":{"a":{}}}\n'),
    ],
)
def test_writing_then_removing_gives_back_every_byte(client, text, newline, mark, config):
    original = mark + text.replace("\n", newline)
    path = config(client, original)

    setup(client, "--write")
    written = path.read_bytes().decode()
    found = servers(client, written)
    assert found.pop("webmcp")["args"] == SERVE
    assert found == servers(client, original)
    assert written.startswith(mark)
    assert written.count("\n") == written.count(newline)

    setup(client, "--remove")
    assert path.read_bytes().decode() == original


def test_an_addition_follows_the_files_indent_and_leaves_comments_in_place(config):
    path = config("vscode", VSCODE_FILE)
    setup("vscode", "--write")
    assert '/*"}, // 문서\n\t\t"webmcp": {\n\t\t\t"command": ' in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("codex", 'model = "no line end"'),
        ("codex", "mcp_servers = {}\n"),
        ("codex", 'mcp_servers = { docs = { command = "docs" } }\n'),
        ("codex", '[mcp_servers]\nwebmcp = { command = "webmcp", args = ["serve"] }\na = { url = "b" }\n'),
        ("codex", '[mcp_servers]\nwebmcp.command = "webmcp"\nwebmcp.args = ["serve"]\n[a]\nb = 1\n'),
        ("codex", 'mcp_servers.webmcp.command = "webmcp"\nmcp_servers.webmcp.args = ["serve"]\n[a]\nb = 1\n'),
        (
            "codex",
            '[mcp_servers."webmcp"]\ncommand = "webmcp"\nargs = ["serve"]\n'
            '[a]\nb = 1\n[mcp_servers.webmcp.env]\nLANG = "ko"\n',
        ),
        ("gemini", ""),
        ("gemini", "// nothing yet"),
        ("gemini", '{"ui": {"theme": "어둠"}}'),
        ("gemini", '{"mcpServers": {"old": {}}, "mcpServers": {"new": {}}}'),
        ("gemini", '{"mcpServers": {"webmcp": {"command": "webmcp", "args": ["serve"]}, "a": {}}}'),
    ],
)
def test_other_layouts_keep_their_meaning(client, text, config):
    def others(text):
        document = (tomllib.loads if client == "codex" else jsonc.parse)(text)
        document.setdefault(PLACES[client][1], {}).pop("webmcp", None)
        return document

    path = config(client, text)
    setup(client, "--write")
    assert entry(client, path)["command"] == sys.executable
    assert entry(client, path).keys() >= servers(client, setup(client).stdout)["webmcp"].keys()
    assert others(path.read_text("utf-8")) == others(text)

    setup(client, "--remove")
    assert "webmcp" not in path.read_text("utf-8")
    assert others(path.read_text("utf-8")) == others(text)


OWN_ADDITIONS = """\
[mcp_servers.webmcp]
command = "/old/bin/webmcp"  # moved in May
args = ["serve", "--headless"]
required = false
env_vars = ["MY_PROXY", "DISPLAY"]
tool_timeout_sec = 900

[mcp_servers.webmcp.env]
LANG = "ko_KR.UTF-8"

# About the next table
[tui]
theme = "dark"
"""


def test_a_rewrite_keeps_what_the_person_added_to_a_codex_entry(config):
    path = config("codex", OWN_ADDITIONS)
    setup("codex", "--write")
    ours = entry("codex", path)
    assert (ours["command"], ours["args"]) == (sys.executable, [*SERVE, "--headless"])
    assert (ours["required"], ours["tool_timeout_sec"], ours["env"]) == (False, 900, {"LANG": "ko_KR.UTF-8"})
    assert ours["env_vars"][:3] == ["MY_PROXY", "DISPLAY", "WAYLAND_DISPLAY"]
    assert "# moved in May" in path.read_text()


def test_removing_keeps_the_comment_of_the_next_table(config):
    path = config("codex", OWN_ADDITIONS)
    setup("codex", "--remove")
    assert path.read_text().lstrip() == '# About the next table\n[tui]\ntheme = "dark"\n'


def test_a_rewrite_keeps_what_the_person_added_to_a_json_entry(config):
    own = '"env": {"LANG": "ko"}, // 한국어\n'
    old = r'"command": "C:\\old\\webmcp.exe", "args": ["serve", "--headless"]'
    path = config("cursor", '{"mcpServers": {"webmcp": {' + own + old + "}}}")
    setup("cursor", "--write")
    assert own in path.read_text("utf-8")
    assert entry("cursor", path)["args"] == [*SERVE, "--headless"]

    setup("cursor", "--write", "--", "--isolated")
    assert entry("cursor", path)["args"] == [*SERVE, "--isolated"]


@pytest.mark.parametrize("action", ["--write", "--remove"])
@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("codex", 'a = 1\nmodel = "open\n', "line 2"),
        ("codex", "[[mcp_servers]]\n", "must map names to servers"),
        ("codex", '[mcp_servers.webmcp]\nurl = "http://localhost/mcp"\n', "needs another name"),
        ("claude", '{\n/* a\nb */\n"a": 1 "b": 2}', "line 4"),
        ("claude", "[]", "JSON object"),
        ("claude", '{"mcpServers": null}', "must map names to servers"),
        ("claude", '{"mcpServers": {"webmcp": {"command": "npx", "args": ["other"]}}}', "needs another name"),
        ("claude", '{"이름": 1}'.encode("cp949"), "not UTF-8"),
        ("claude", "{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_edited_is_left_alone(client, content, cause, action, config):
    path = config(client, content)
    before = path.read_bytes()
    message = setup(client, action, exit_code=2).stderr
    assert cause in message
    assert str(path) in message
    assert path.read_bytes() == before


def test_removing_what_is_not_there_makes_no_file(home):
    assert "is not in" in setup("codex", "--remove").stdout
    assert list(home.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX links and modes")
def test_a_link_stays_a_link_and_modes_are_kept_or_private(home):
    real = home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real.name)
    setup("claude", "--write")
    assert (home / ".claude.json").is_symlink()
    assert entry("claude", real)["args"] == SERVE
    assert stat.S_IMODE(real.stat().st_mode) == 0o640

    setup("codex", "--write")
    assert stat.S_IMODE((home / ".codex/config.toml").stat().st_mode) == 0o600


def test_a_write_that_fails_half_way_leaves_the_old_file(config):
    resource = pytest.importorskip("resource")
    path = config("codex", CODEX_FILE)
    result = subprocess.run(
        [sys.executable, "-B", "-m", "pywebmcp", "setup", "codex", "--write"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "was not changed" in result.stderr
    assert path.read_text("utf-8") == CODEX_FILE
    assert os.listdir(path.parent) == [path.name]


GAPS = st.lists(st.sampled_from([" ", "\t", "\n", "\r\n", '// 주석 ",}\n', "/* 주석 {,\n*/"]), max_size=3)


@given(st.data(), st.lists(st.sampled_from(["a", "b", "webmcp"]), max_size=3), st.booleans())
def test_any_spacing_of_json_survives_both_edits(data, names, trailing_comma):
    tokens = ["{", '"servers"', ":", "{"]
    for name in names:
        tokens += [f'"{name}"', ":", '{"x": "}//"}', ","]
    if names and not trailing_comma:
        tokens.pop()
    text = "".join(token + "".join(data.draw(GAPS)) for token in [*tokens, "}", "}"])
    others = {name: {"x": "}//"} for name in names if name != "webmcp"}

    written = jsonc.update(text, ("servers", "webmcp"), {"x": 1, "y": [2]})
    assert jsonc.parse(written) == {"servers": {**others, "webmcp": {"x": 1, "y": [2]}}}
    assert written.count("주석") == text.count("주석")
    removed = jsonc.delete(written, ("servers", "webmcp"))
    assert jsonc.parse(removed) == {"servers": others}
    if "webmcp" not in names:
        assert removed.count("주석") == text.count("주석")


@pytest.mark.parametrize(
    ("client", "folder"),
    list(
        zip(PLACES, [".agents", ".claude", ".cursor", ".copilot", ".gemini", ".config/opencode"], strict=True)
    ),
)
def test_the_skill_is_installed_and_removed(client, folder, home):
    path = home / folder / "skills/webmcp/SKILL.md"
    setup(client, "--skill", "--write")
    assert path.read_text("utf-8").startswith("---\nname: webmcp\ndescription: ")
    assert sys.executable in path.read_text("utf-8")
    assert "up to date" in setup(client, "--skill", "--write").stdout
    setup(client, "--skill", "--remove")
    assert not path.parent.exists()


@pytest.mark.parametrize("action", ["--write", "--remove"])
def test_another_skill_of_that_name_is_left_alone(action, home):
    (path := home / "SKILL.md").write_text("Mine")
    setup("claude", "--skill", action, "--file", str(path), exit_code=2)
    assert path.read_text() == "Mine"
