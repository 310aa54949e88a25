import os
import sys
from contextlib import ExitStack

import playwright
import pytest
from hypothesis import settings
from playwright.sync_api import expect
from support.faces import CliFace, McpFace, PythonFace, mcp_client
from support.site import DEADLINE, Site

import pywebmcp

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
expect.set_options(timeout=DEADLINE * 1000)

# Playwright's wheel carries a Node. Debian 12's is too old for Playwright MCP.
os.environ["PATH"] = os.pathsep.join([os.path.join(playwright.__path__[0], "driver"), os.environ["PATH"]])


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the developer's own configuration and profiles out of the tests, and the reverse."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WEBMCP_") and name != "WEBMCP_BROWSER"]:
            patch.delenv(name)
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "CI"):  # a test that needs a screen starts its own
            patch.delenv(name, raising=False)
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        (home / "config").mkdir()
        (home / "Downloads").mkdir()
        (home / "config/user-dirs.dirs").write_text(f'XDG_DOWNLOAD_DIR="{home}/Downloads"\n')
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        yield home


@pytest.fixture(autouse=True)
def nothing_lands_in_downloads(private_home):
    yield
    landed = list((private_home / "Downloads").iterdir())
    for file in landed:
        file.unlink(missing_ok=True)  # or every later test would fail too
    assert not landed, "A file went to the person's Downloads folder"


@pytest.fixture(scope="module", autouse=True)
def patient_expect():
    """Playwright's own 5 seconds are too few on a busy machine."""
    if api := sys.modules.get("playwright.sync_api"):
        api.expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture
def site():
    site = Site()
    yield site
    site.close()


@pytest.fixture(params=["native", "polyfill"])
def mode(request, monkeypatch):
    """Runs a test with the browser's WebMCP on and off. Use it through `pytest.mark.usefixtures`."""
    monkeypatch.setenv("WEBMCP_NATIVE", str(request.param == "native"))
    return request.param


@pytest.fixture(scope="session")
def shared(private_home):
    """Starts each kind of thing once for each mode."""
    started = {}
    with ExitStack() as stack:

        def get(kind, start):
            key = kind, os.environ.get("WEBMCP_NATIVE", "True")
            if key not in started:
                started[key] = stack.enter_context(start())
            return started[key]

        yield get


@pytest.fixture
def browser(shared):
    """A browser whose person approves everything."""
    browser = shared("browser", lambda: pywebmcp.launch(confirm=lambda request: True))
    yield browser
    for page in browser.pages:
        page.close()


@pytest.fixture
def mcp(shared):
    """An MCP client of a server whose person approves everything."""
    client = shared("client", lambda: mcp_client("--yes"))
    yield client
    for tab in client("manage_tabs")["tabs"]:
        client("manage_tabs", action="close", tab=tab["tab"])


@pytest.fixture(params=["python", "cli", "mcp"])
def face(request):
    if request.param == "cli":
        return CliFace()
    if request.param == "mcp":
        return McpFace(request.getfixturevalue("mcp"))
    return PythonFace(request.getfixturevalue("browser"))
