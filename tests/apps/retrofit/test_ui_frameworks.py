"""The recipes for NiceGUI and Streamlit, taken from docs/site.md and run."""

from pathlib import Path

import pytest

import pywebmcp
from apps.outline import read_all
from apps.server import CACHE, App, eventually

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[3] / "docs/site.md").read_text(encoding="utf-8")


def recipe(heading):
    return MANUAL.partition(heading)[2].partition("```py\n")[2].partition("```")[0]


class Recipe(App):
    program = CACHE / "ui-env/bin/python"
    sign_in_path = "/"

    def save(self, code):
        self.process_options["env"]["PYTHONPATH"] = str(Path(pywebmcp.__file__).parents[1])
        (self.folder / "main.py").write_text(code, encoding="utf-8")

    def seed(self):
        pass


class NiceGui(Recipe):
    name = "nicegui"

    def prepare(self):
        self.save(recipe("## NiceGUI").replace("8080", str(self.port)))
        return ["main.py"]


class Streamlit(Recipe):
    name = "streamlit"
    SESSION = """
@site.tool(public=True, read_only=True)
def has_session() -> bool:
    "Say whether a tool runs in a session."
    from streamlit.runtime.scriptrunner import get_script_run_ctx
    return get_script_run_ctx() is not None
"""

    def prepare(self):
        self.save(recipe("## Streamlit") + self.SESSION)
        (self.folder / ".streamlit").mkdir()
        (self.folder / ".streamlit/config.toml").write_text("[browser]\ngatherUsageStats = false\n")
        return ["-m", "uvicorn", "main:app", "--port", str(self.port)]


def wait_for(page, tools, text=""):
    def check():
        assert {tool.name for tool in page.tools()} == tools and text in read_all(page)

    eventually(check, seconds=60)


def test_nicegui_calls_as_the_user_and_updates_the_page(start):
    app = start(NiceGui)
    assert app.http.post("/webmcp/call/add_task", json={"title": "Nobody's"}).status_code == 401
    with pywebmcp.launch(confirm=lambda request: True) as browser:
        pages = {}
        for name in "mina", "jun":
            page = pages[name] = browser.new_context().open(f"{app.url}/login?name={name}")
            page.goto(app.url)
            wait_for(page, {"add_task"})
        for name, page in pages.items():
            assert page.call("add_task", {"title": f"Milk for {name}"}).output == [f"Milk for {name}"]
            wait_for(page, {"add_task"}, f"Milk for {name}")
        assert "for mina" not in read_all(pages["jun"])


def test_streamlit_shares_data_with_a_tool_but_no_session(start):
    app, tools = start(Streamlit), {"add_note", "has_session"}
    with pywebmcp.launch(confirm=lambda request: True) as browser:
        page = browser.open(app.url)
        wait_for(page, tools)
        assert page.call("add_note", {"text": "우유 사기"}).output == "1"
        wait_for(page, tools, "우유 사기")
        assert page.call("has_session").output == "false"
