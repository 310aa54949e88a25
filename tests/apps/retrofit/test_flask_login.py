"""Retrofits an app on Flask 3.0, Flask-Login and WTForms, as docs/site-forms.md says."""

import difflib
import shutil
from pathlib import Path

import pytest
from support.faces import outcome_of

import pywebmcp
from apps.outline import find
from apps.server import CACHE, PASSWORD, App

pytestmark = pytest.mark.slow

ORIGINAL = Path(__file__).with_name("flask_tasks")
MANUAL = (Path(__file__).parents[3] / "docs/site-forms.md").read_text(encoding="utf-8")
SOURCE = str(Path(pywebmcp.__file__).parents[1])

ABOVE = {
    "from flask_wtf": "from pywebmcp.site.wtforms import tool_form",
    "class NewTask": """@tool_form("create_task", "Add a task to this user's list.", autosubmit=True)""",
    "class EditTask": """@tool_form("edit_task", "Change the task on this page.", autosubmit=True)""",
    "class DeleteTask": """@tool_form("delete_task", "Delete the task on this page.", consequential=True)""",
    "class Admin": """@tool_form("make_admin", "Make a user an administrator.", consequential=True)""",
}
IN_THE_PAGE = {
    "<ul>": '<script type="module" src="/webmcp/tools.js"></script>\n<ul>',
    '<form method="post">': '<form method="post" {{ form.tool_attrs }}>',
    "</form>": "</form>\n{{ form.tool_errors }}",
}
AT_THE_END = """\
from pywebmcp.site import Site
from pywebmcp.site.flask import mount
site = Site(authenticate=lambda request: current_user)
mount(app, site)
@site.tool(read_only=True, description="List this user's tasks. Each has a page, /tasks/ID.")
def list_tasks() -> list[dict]:
    return [{"id": task.id, "title": task.title, "done": task.done} for task in my_tasks()]
"""


def retrofit(folder):
    shutil.copytree(ORIGINAL, folder, dirs_exist_ok=True)
    above = {line: f"{added}\n{line}" for line, added in ABOVE.items()}
    for name, changes in ("forms.py", above), ("templates/page.html", IN_THE_PAGE):
        for old, new in changes.items():
            (folder / name).write_text((folder / name).read_text().replace(old, new))
    with (folder / "app.py").open("a") as file:
        file.write(AT_THE_END)


class Tasks(App):
    name = "flask-tasks"
    program = CACHE / "flask-env/bin/python"
    sign_in_path = "/login"

    def prepare(self):
        self.process_options["env"]["PYTHONPATH"] = SOURCE
        retrofit(self.folder)
        return ["-m", "flask", "run", "--port", str(self.port)]

    def seed(self):
        for name, is_admin in ("mina", True), ("jun", False):
            self.rows(
                "insert into user (name, password, is_admin) values (?, ?, ?)", name, PASSWORD, is_admin
            )

    def open_as(self, browser, user):
        page = browser.open(self.url + self.sign_in_path)
        assert list(page.tools()) == []
        page.act("type", find(page, 'textbox "Name"'), user)
        page.act("type", find(page, r'\w+ "Password"'), PASSWORD)
        page.act("click", find(page, 'button "Send"'))
        page.goto(self.url)
        return page


def test_it_adds_15_lines_or_fewer_and_all_are_in_the_manual(tmp_path):
    retrofit(tmp_path)
    changes = [
        line
        for file in ORIGINAL.rglob("*.*")
        if file.suffix != ".pyc"
        for line in difflib.ndiff(
            file.read_text().splitlines(), (tmp_path / file.relative_to(ORIGINAL)).read_text().splitlines()
        )
    ]
    added = [line[1:].strip() for line in changes if line[0] == "+"]
    assert 0 < len(added) <= 15 and [line for line in added if line not in MANUAL] == []
    assert [line for line in changes if line[0] == "-"] == ['- <form method="post">']


def call(page, tool, **input):
    outcome = outcome_of(page.call, tool, input)
    return outcome_of(page.resume, outcome.call_id) if outcome.status == "waiting" else outcome


def test_five_operations(start):
    app = start(Tasks)

    def tasks():
        return app.rows("select title, done, name from task join user on user.id = owner_id")

    def admins():
        return app.rows("select name from user where is_admin order by name")

    with pywebmcp.launch(confirm=lambda request: True) as browser:
        mina, jun = app.open_as(browser, "mina"), app.open_as(browser.new_context(), "jun")
        assert call(mina, "create_task", title="우유 사기").status == "ok"
        assert "You already have this task." in call(mina, "create_task", title="우유 사기").error
        assert tasks() == [("우유 사기", 0, "mina")]
        mina.goto(f"{app.url}/tasks/1")
        assert call(mina, "edit_task", title="Milk", done=True).status == "ok"
        assert tasks() == [("Milk", 1, "mina")]
        assert call(mina, "list_tasks").output == [{"id": 1, "title": "Milk", "done": True}]
        assert call(jun, "list_tasks").output == []
        assert app.http.post("/webmcp/call/list_tasks", json={}).status_code == 401

        # Jun opens each form while he has the right, and has lost it when he submits.
        for path, tool, input in [
            ("/tasks/1", "edit_task", {"title": "Mine"}),
            ("/tasks/1/delete", "delete_task", {}),
            ("/admins", "make_admin", {"name": "jun"}),
        ]:
            app.rows("update task set owner_id = 2")
            app.rows("update user set is_admin = true")
            jun.goto(app.url + path)
            app.rows("update task set owner_id = 1")
            app.rows("update user set is_admin = (name = 'mina')")
            outcome = call(jun, tool, **input)
            assert outcome.status != "ok" and "403" in outcome.error
            assert (tasks(), admins()) == ([("Milk", 1, "mina")], [("mina",)])

        mina.goto(f"{app.url}/admins")
        assert call(mina, "make_admin", name="jun").status == "ok"
        mina.goto(f"{app.url}/tasks/1/delete")
        assert call(mina, "delete_task").status == "ok"
        assert (tasks(), admins()) == ([], [("jun",), ("mina",)])


BABEL = """
import pathlib
from typing import Annotated
from babel.messages import Catalog, mofile
from flask import Flask
from flask_babel import Babel, lazy_gettext as _
from pydantic import Field
from pywebmcp.site import Site, ToolError
from pywebmcp.site.flask import mount

(catalog := Catalog("ko")).add("Yes", "예")
(folder := pathlib.Path("words/ko/LC_MESSAGES")).mkdir(parents=True)
with (folder / "messages.mo").open("wb") as file:
    mofile.write_mo(file, catalog)
app, site = Flask(__name__), Site()
Babel(app, default_translation_directories=str(folder.parents[1].resolve()))
app.add_url_rule("/<lang>/", "home", lambda lang: "")
mount(app, site)

@site.tool(public=True, read_only=True, title=_("Yes"), description=_("Yes"))
def agree(fail: Annotated[bool, Field(description=_("Yes"))]) -> list[str]:
    if fail:
        raise ToolError(_("Yes"))
    return [_("Yes")]

client = app.test_client()
for page, yes in ("/ko/", "예"), ("/en/", "Yes"):
    [tool] = client.get(f"/webmcp/tools?page={page}").json["tools"]
    call = lambda fail: client.post("/webmcp/call/agree", json={"fail": fail}, headers={"Referer": f"http://localhost{page}"}).json
    texts = [tool["title"], tool["description"], tool["inputSchema"]["properties"]["fail"]["description"]]
    assert [*texts, *call(False), call(True)["content"][0]["text"]] == [yes] * 5, texts
print("translated")
"""


def test_flask_babel_speaks_the_language_of_the_page(start):
    assert start(Tasks).run("-c", BABEL) == "translated\n"
