import os

import pytest
from hypothesis import settings
from support.faces import CliFace, McpFace, PythonFace, mcp_client
from support.site import Site

import pywebmcp

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the developer's own configuration and profiles out of the tests, and the reverse."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WEBMCP_") and name != "WEBMCP_BROWSER"]:
            patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        yield home


@pytest.fixture
def site():
    site = Site()
    yield site
    site.close()


@pytest.fixture(scope="session")
def shared_browser(private_home):
    with pywebmcp.launch(confirm=lambda request: True) as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    """A browser whose person approves everything."""
    yield shared_browser
    for page in shared_browser.pages:
        page.close()


@pytest.fixture(scope="session")
def shared_client(private_home):
    with mcp_client("--yes") as client:
        yield client


@pytest.fixture
def mcp(shared_client):
    """An MCP client of a server whose person approves everything."""
    yield shared_client
    for tab in shared_client("manage_tabs")["tabs"]:
        shared_client("manage_tabs", action="close", tab=tab["tab"])


@pytest.fixture(params=["python", "cli", "mcp"])
def face(request):
    if request.param == "cli":
        return CliFace()
    if request.param == "mcp":
        return McpFace(request.getfixturevalue("mcp"))
    return PythonFace(request.getfixturevalue("browser"))
