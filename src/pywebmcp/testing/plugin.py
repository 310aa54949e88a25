"""The pytest plugin. Every pytest run loads this file, so the rest is imported by the fixtures."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pywebmcp.sync import Browser
    from pywebmcp.testing.fixtures import BrowserPool, BrowsersOfTest, Person

Cookies = Sequence[Mapping[str, Any]]

_MODES = {"native": ["native"], "polyfill": ["polyfill"], "both": ["native", "polyfill"]}
_TESTBED: pytest.StashKey[BrowserPool] = pytest.StashKey()
_TRIAL: pytest.StashKey[BrowsersOfTest] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("webmcp")
    for name, default, text in (
        ("mode", "native", "Whose WebMCP the tests run on: native, polyfill or both"),
        ("output", "webmcp-failures", "The folder for a failed test's screenshots and call log"),
    ):
        group.addoption(f"--webmcp-{name}", metavar=name.upper(), help=f"{text}. Default: {default}.")
        parser.addini(f"webmcp_{name}", text, default=default)
    text = "A storage-state file from which webmcp_browser starts signed in"
    group.addoption("--webmcp-storage-state", metavar="FILE", help=f"{text}.")
    parser.addini("webmcp_storage_state", text, default="")
    group.addoption("--webmcp-headed", action="store_true", help="Show the browser's window.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "webmcp(mode=, signed_in=): native, polyfill or both; False starts signed out"
    )
    if (mode := _default_mode(config)) not in _MODES:
        raise pytest.UsageError(f"The WebMCP mode is {mode!r}. Choose native, polyfill or both.")


def _default_mode(config: pytest.Config) -> str:
    return str(config.getoption("webmcp_mode") or config.getini("webmcp_mode"))


def _marked(node: pytest.Item) -> dict[str, Any]:
    """What the markers say, the nearest winning."""
    values = {"mode": _default_mode(node.config), "signed_in": True}
    for marker in reversed(list(node.iter_markers("webmcp"))):
        if (
            marker.args
            or marker.kwargs.keys() - values
            or str(marker.kwargs.get("mode", "both")) not in _MODES
        ):
            usage = 'mode="native", "polyfill" or "both", and signed_in=False'
            pytest.fail(f"{node.nodeid}: the webmcp marker is wrong. It takes {usage}.", pytrace=False)
        values |= marker.kwargs
    return values


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "webmcp_mode" in metafunc.fixturenames and _marked(metafunc.definition)["mode"] == "both":
        metafunc.parametrize("webmcp_mode", _MODES["both"], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and "_webmcp_pool" in getattr(item, "fixturenames", ()):
        from pywebmcp.testing.fixtures import hide_secrets

        if trial := item.stash.get(_TRIAL, None):
            report.sections.append(("WebMCP", trial.keep_evidence()))
        pool = item.config.stash.get(_TESTBED, None)
        hide_secrets(report, pool.secrets.hide_all if pool else str)
    return report


@pytest.fixture(scope="session")
def webmcp_options() -> Mapping[str, Any]:
    """The options of `pywebmcp.launch`. Override it to give some."""
    return {}


@pytest.fixture
def webmcp_cookies() -> Cookies:
    """The cookies with which `webmcp_browser` starts. Override it to be signed in."""
    return []


@pytest.fixture
def webmcp_mode(request: pytest.FixtureRequest) -> str:
    """`native` or `polyfill`."""
    return str(getattr(request, "param", None) or _MODES[_marked(request.node)["mode"]][0])


@pytest.fixture(scope="session")
def _webmcp_pool(pytestconfig: pytest.Config, webmcp_options: Mapping[str, Any]) -> Iterator[BrowserPool]:
    from pywebmcp.testing.fixtures import BrowserPool

    options = dict(webmcp_options)
    if pytestconfig.getoption("webmcp_headed"):
        options["headless"] = False
    if given := pytestconfig.getoption("webmcp_storage_state"):
        options["storage_state"] = pytestconfig.invocation_params.dir / os.path.expanduser(given)
    elif given := pytestconfig.getini("webmcp_storage_state"):
        options.setdefault("storage_state", pytestconfig.rootpath / os.path.expanduser(given))
    pool = BrowserPool(options, _MODES[_default_mode(pytestconfig)][0])
    pytestconfig.stash[_TESTBED] = pool
    yield pool
    pool.close()


@pytest.fixture(scope="session")
def webmcp_sign_in(_webmcp_pool: BrowserPool) -> Callable[[Callable[[Browser], object]], Cookies]:
    """Runs your sign-in step in a browser of its own, and returns the cookies that it ends with."""
    return _webmcp_pool.sign_in


@pytest.fixture
def webmcp_person() -> Person:
    """The person at the browser, played by the test."""
    from pywebmcp.testing.fixtures import Person

    return Person()


@pytest.fixture
def webmcp_new_browser(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    _webmcp_pool: BrowserPool,
    webmcp_mode: str,
    webmcp_person: Person,
) -> Iterator[Callable[..., Browser]]:
    """Makes a further browser, as for a second user. It takes its cookies or `storage_state`."""
    from pywebmcp.testing.fixtures import BrowsersOfTest

    config = request.config
    if given := config.getoption("webmcp_output"):
        output = config.invocation_params.dir / given
    else:
        output = config.rootpath / config.getini("webmcp_output")
    log = tmp_path_factory.mktemp("webmcp") / "calls.jsonl"
    trial = BrowsersOfTest(_webmcp_pool, webmcp_mode, webmcp_person, log, output, request.node.nodeid)
    request.node.stash[_TRIAL] = trial
    yield trial.new_browser
    del request.node.stash[_TRIAL]
    trial.close()


@pytest.fixture
def webmcp_browser(
    request: pytest.FixtureRequest,
    _webmcp_pool: BrowserPool,
    webmcp_new_browser: Callable[..., Browser],
    webmcp_cookies: Cookies,
) -> Browser:
    """A `Browser` with this test's own tabs, cookies and storage, in a process that the session shares."""
    if not _marked(request.node)["signed_in"]:
        return webmcp_new_browser(())
    state = {"storage_state": _webmcp_pool.storage_state} if _webmcp_pool.storage_state else {}
    return webmcp_new_browser(webmcp_cookies, **state)
