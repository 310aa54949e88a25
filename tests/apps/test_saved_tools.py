"""Does each task once, saves it, and calls the unedited tool with five new inputs in a new browser."""

from contextlib import contextmanager

import pytest

import pywebmcp
from apps.faults import Proxy
from apps.gitea import Gitea
from apps.jupyterlab import JupyterLab
from apps.mlflow import MLflow
from apps.node_red import NodeRed
from apps.outline import find
from apps.roundup import Roundup
from apps.server import eventually
from apps.tasks import gitea, wagtail, with_files
from apps.test_tasks import TASKS
from apps.wagtail import Wagtail

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

FAULTS = [
    "duplicate",
    "renamed button",
    "server error",
    "expired sign-in",
    "sign-in expires before the write",
]


@contextmanager
def signed_in(app, url=None, **options):
    with pywebmcp.launch(confirm=lambda request: True, timeout=60, **options) as browser:
        page = browser.open((url or app.url) + app.sign_in_path)
        app.sign_in(page)
        yield page


def arranged(app, task, values, folder):
    values = with_files(values, folder)
    app.reset()
    task.arrange(app, values)
    return values


def saved(app, task, folder):
    """Does the task by actions, and returns the file of its tool."""
    values, path = arranged(app, task, task.values, folder), folder / "saved.yaml"
    with signed_in(app) as page:
        page.goto(app.url + task.start)
        task.do(page, values)
        eventually(lambda: task.check(app, values))
        print(page.save_tool(task.do.__name__, "Do the task.", values, path=path).output)
    return path


def outcome_of(page, name, values):
    try:
        outcome = page.call(name, values)
        # After a call that failed, the page may ask whether to give up its unsaved changes.
        return page.resume(outcome.call_id, "accept") if outcome.status == "waiting" else outcome
    except pywebmcp.CallError as error:
        return error.outcome


def is_done(app, task, values):
    try:
        eventually(lambda: task.check(app, values), seconds=2)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        pytest.param(kind, task, id=f"{kind.name}-{task.do.__name__}")
        for kind in TASKS
        for task in TASKS[kind]
        if task.again
    ],
)
def test_a_saved_tool_does_the_task_with_new_values(start, kind, task, tmp_path):
    app, results = start(kind), []
    with signed_in(app, adapter=saved(app, task, tmp_path)) as page:
        for each in task.again:
            values = arranged(app, task, each, tmp_path)
            outcome = outcome_of(page, task.do.__name__, values)
            results.append((outcome.status, is_done(app, task, values)))
            print("call:", *results[-1], outcome.error or "")
    assert results == [("ok", True)] * 5


@pytest.mark.parametrize(
    ("kind", "add", "path", "result"),
    [
        (Gitea, gitea.add_issue, "/mina/shop/issues", "main"),
        (Wagtail, wagtail.add_article, "/admin/pages/search/", "table"),
    ],
)
def test_a_saved_search_gives_records(start, kind, add, path, result, tmp_path):
    app, titles = start(kind), {"kettle": 2, "주전자": 1, "o'clock": 1, "toaster": 0, "lamp": 3}
    for word, count in (titles | {"heater": 2}).items():
        for number in range(count):
            add(app, {"title": f"The {word} {'ABC'[number]}"})
    with signed_in(app) as page:
        page.goto(app.url + path)
        page.act(
            "type",
            find(page, r'(searchbox|textbox) "Search', after="main"),
            "heater",
            then=[("press", None, "Enter")],
        )
        options = {"result": find(page, result), "path": tmp_path / "saved.yaml"}
        print(page.save_tool("search", "Search.", {"words": "heater"}, **options).output)
    with signed_in(app, adapter=options["path"]) as page:
        assert page.tool("search").hints.read_only
        for word, count in titles.items():
            records = page.call("search", {"words": word}).output
            assert [word in " ".join(map(str, each.values())) for each in records] == [True] * count


@pytest.mark.parametrize(
    ("kind", "name", "renamed"),
    [
        (Gitea, "commit_file", {b"Commit Changes": b"Record Changes"}),
        (Wagtail, "publish_article", {b">Publish<": b">Release<"}),
        (JupyterLab, "rename_file", {b'"Rename"': b'"Retype"', b"'Rename'": b"'Retype'"}),
        (NodeRed, "import_flow", {b'"Deploy"': b'"Launch"'}),
        (Roundup, "add_keyword", {b"Submit New Entry": b"Store a New Word"}),
        (MLflow, "create_experiment", {b'"Create"': b'"Launch"'}),
    ],
)
def test_a_call_that_the_app_does_not_carry_out_is_never_ok(start, kind, name, renamed, tmp_path):
    start.cache_clear()  # or the task's values would be duplicates already
    app, [task] = start(kind), [each for each in TASKS[kind] if each.do.__name__ == name]
    path, results = saved(app, task, tmp_path), {}
    faults = FAULTS[:3] if kind is MLflow else FAULTS  # it has no sign-in
    with Proxy.before(app) as proxy:
        for fault, each in zip(faults, task.again, strict=False):
            proxy.fault, proxy.renamed = None, renamed if fault == "renamed button" else {}
            values = arranged(app, task, each, tmp_path)
            with signed_in(app, proxy.url, adapter=f"{path}={proxy.url}/") as page:
                if fault == "duplicate":
                    page.call(name, values)
                    task.arrange(app, values)
                proxy.fault = fault
                outcome = outcome_of(page, name, values)
            print("fault:", fault, outcome.status, outcome.error)
            # An app may answer a write with 200 and its sign-in form, which proves nothing either way.
            unsure = ["unknown"] if fault == "sign-in expires before the write" else []
            results[fault] = outcome.status in ("failed", "refused", *unsure) and "tep " in outcome.error
    assert results == dict.fromkeys(faults, True)
