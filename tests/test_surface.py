import subprocess
import sys

import pywebmcp


def test_every_public_name_exists():
    assert all(getattr(pywebmcp, name) for name in pywebmcp.__all__)


def test_help_loads_nothing_heavy():
    code = "import sys; from pywebmcp.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"asyncio", "mcp", "rich", "pydantic", "pywebmcp.browser"} & set(loaded.split())
