import pytest
from support.runners import RUNNERS, Runner

from pywebmcp import js

# Firefox now and then drops the message that a cross-origin frame posts as it navigates away.
LAST_WORDS = ("a cross-origin caller navigates", "a cross-origin frame navigates during a call")


def pytest_itemcollected(item):
    if item.name in [f"test_behaviour[firefox-frames: {name}]" for name in LAST_WORDS]:
        item.add_marker("best_effort")


@pytest.fixture(scope="session")
def bundle():
    return js.source("polyfill")


@pytest.fixture(scope="package")
def runners(bundle):
    """Gives a runner by name, and starts its browser on first use."""
    started = {}

    def get(name):
        if name not in started:
            started[name] = Runner(name, bundle)
        return started[name]

    yield get
    for runner in started.values():
        runner.close()


@pytest.fixture(params=RUNNERS)
def runner(request, runners):
    return runners(request.param)


@pytest.fixture(params=RUNNERS[1:])
def polyfilled(request, runners):
    return runners(request.param)


@pytest.fixture
def native(runners):
    return runners("native")
