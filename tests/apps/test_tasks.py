"""Does each task through the public interface, then checks it in the app's own data."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import pywebmcp
from apps.cli_page import CliPage
from apps.gitea import Gitea
from apps.jupyterlab import JupyterLab
from apps.mlflow import MLflow
from apps.node_red import NodeRed
from apps.roundup import Roundup
from apps.server import eventually
from apps.tasks import gitea, jupyterlab, mlflow, node_red, roundup, wagtail, with_files
from apps.wagtail import Wagtail

pytestmark = pytest.mark.slow

TASKS = {
    Gitea: gitea.TASKS,
    Wagtail: wagtail.TASKS,
    JupyterLab: jupyterlab.TASKS,
    NodeRed: node_red.TASKS,
    Roundup: roundup.TASKS,
    MLflow: mlflow.TASKS,
}


@contextmanager
def open_page(app, interface, confirm):
    url = app.url + app.sign_in_path
    if interface == "cli":
        with tempfile.TemporaryDirectory(dir="/tmp") as runtime, pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_RUNTIME_DIR", runtime)  # pytest's own paths are too long for a socket
            patch.setenv("WEBMCP_HEADLESS", "1")
            with closing(CliPage()) as page:
                page.goto(url)
                yield page
        return
    adapters = (
        [f"{Path(__file__).parent}/adapters/{app.name}.yaml={app.url}/"] if interface == "adapter" else []
    )
    with pywebmcp.launch(confirm=confirm, adapter=adapters) as browser:
        yield browser.open(url)


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        pytest.param(kind, task, id=f"{kind.name}-{task.do.__name__}")
        for kind in TASKS
        for task in TASKS[kind]
    ],
)
def test_task(start, kind, task, tmp_path):
    app, values, asked = start(kind), with_files(task.values, tmp_path), []
    app.reset()
    task.arrange(app, values)
    with pytest.raises(AssertionError):  # or the check would pass with nothing done
        task.check(app, values)
    with open_page(app, task.interface, lambda request: asked.append(str(request)) or True) as page:
        app.sign_in(page)
        page.goto(app.url + task.start)
        asked.clear()
        task.do(page, values)
        eventually(lambda: task.check(app, values))
    assert bool(asked) == task.needs_approval, asked
