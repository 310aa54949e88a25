import re
import subprocess
import sys
from importlib import import_module

import pytest
from click.testing import CliRunner

import pywebmcp
from pywebmcp import sync
from pywebmcp.cli import COMMANDS, main

PUBLIC = {
    "": "ApprovalRequest Browser BrowserError CallError Changes ConfigError Diagnosis Dialog Download Hints "
    "Image OtherTab Outcome Page PageError Tool ToolList WebMCPError aio connect launch",
    ".aio": "Browser Page connect launch",
    ".sync": "Browser Page connect launch",
    ".agent": "Call ModelError PageToolset Result Run Turn add_chat ask resolve_model",
    ".checks.lint": "Finding Place lint_page",
    ".site": "Caller RedisStore Site SqliteStore Store ToolError form_key",
    ".site.django": "ToolFormMixin publish submit_once urls",
    ".site.fastapi": "mount publish",
    ".site.flask": "mount submit_once",
    ".site.headers": "origin_trial permissions_policy",
    ".site.slots": "Slots",
    ".site.starlette": "mount",
    ".site.wtforms": "ToolFormMixin tool_form",
}


@pytest.mark.parametrize("path", PUBLIC)
def test_the_public_names_are_these_and_exist(path):
    module = import_module(f"pywebmcp{path}")
    assert sorted(module.__all__) == PUBLIC[path].split()
    assert all(getattr(module, name) for name in module.__all__)


def test_the_package_gives_the_synchronous_classes_and_lists_what_it_loads_late():
    assert (pywebmcp.Browser, pywebmcp.Page) == (sync.Browser, sync.Page)
    assert set(pywebmcp.__all__) <= set(dir(pywebmcp))


def test_help_shows_every_command_with_its_whole_summary():
    shown = CliRunner().invoke(main, ["--help"], terminal_width=78).output.partition("Start here:")[2]
    assert re.findall(r"^  (\w+) ", shown, re.MULTILINE) == list(COMMANDS)
    assert "..." not in shown


def test_help_loads_nothing_heavy():
    code = "import sys; from pywebmcp.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"asyncio", "mcp", "rich", "pydantic", "pywebmcp.browser"} & set(loaded.split())
