"""The examples in the README and the manual run, against the demo site."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.faces import webmcp

from pywebmcp.config.file import read_config
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

ROOT = Path(__file__).parent.parent
QUICK_START = ROOT / "docs/quickstart.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        (page.name, block) for page in pages for block in pattern.findall(page.read_text(encoding="utf-8"))
    ]


COMMANDS = {
    line: page
    for page, block in blocks("sh")
    if "webmcp save reserve" not in block  # a whole session, which tests/cli/test_daemon.py follows
    for line in block.splitlines()
    if re.match(r"webmcp (tools|call|doctor)\b", line)
}


@pytest.fixture(scope="module")
def rooms():
    with serve(create_app()) as url:
        yield lambda text: text.replace("https://rooms.example", url)


@pytest.mark.parametrize(("page", "code"), blocks("python"), ids=lambda value: value[:20])
def test_python_examples(page, code, rooms, tmp_path):
    (tmp_path / "example.py").write_text(rooms(code), encoding="utf-8")
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, input="y\n", capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")


def test_the_quick_starts_site_answers_as_shown(tmp_path):
    [code] = [block for _, block in blocks("python", [QUICK_START]) if "FastAPI" in block]
    [(_, session)] = blocks("console", [QUICK_START])
    *_, command, answer = session.splitlines()
    (tmp_path / "app.py").write_text(code, encoding="utf-8")
    with serve(runpy.run_path(str(tmp_path / "app.py"))["app"]) as url:
        done = webmcp(*shlex.split(command.replace("http://127.0.0.1:8002", url))[2:])
    assert done.stdout == f"{answer}\n", done.stderr


@pytest.mark.parametrize("line", COMMANDS)
def test_commands(line, rooms, tmp_path):
    [(_, adapter)] = blocks("yaml", [QUICK_START])
    (tmp_path / "rooms.yaml").write_text(rooms(adapter), encoding="utf-8")
    done = webmcp(*shlex.split(rooms(line), comments=True)[1:], cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout


@pytest.mark.parametrize(
    ("page", "text"), blocks("toml", [ROOT / "docs/configuration.md"]), ids=lambda v: v[:20]
)
def test_configuration_examples(page, text, tmp_path):
    (tmp_path / "config.toml").write_text(text, encoding="utf-8")
    values, policy = read_config(tmp_path / "config.toml")
    assert values or policy != type(policy)()


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in manual] == []


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run scripts/reference.py."
