"""The examples in the README and the manual run, against the demo site."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.faces import webmcp

from pywebmcp.bridge.config import read_config
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        (page.name, block) for page in pages for block in pattern.findall(page.read_text(encoding="utf-8"))
    ]


COMMANDS = {
    line: page
    for page, block in blocks("sh")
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
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("line", COMMANDS)
def test_commands(line, rooms, tmp_path):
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
