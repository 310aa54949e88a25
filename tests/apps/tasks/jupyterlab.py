import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pywebmcp
from apps.jupyterlab import LONG_FILE
from apps.outline import find, read_all
from apps.tasks import FILES, LINES, NAMES, File, Task, each_of


def listed(page, name):
    return find(page, f".*{re.escape(name)}", after="File Browser Section")


def editor(page):
    return find(page, "textbox", after="main area content")


def text_of(app, name):
    assert (app.files / name).exists()
    return (app.files / name).read_text()


def run_notebook(page, values):
    page.act("click", find(page, 'button "Python 3'))
    find(page, r'button "Python 3.*Idle')
    page.act("type", editor(page), values["code"], then=[("press", None, "Control+Enter")])
    find(page, r"(?s:.*)\[1\]:")
    page.act("press", text="Control+s")
    page.act("type", find(page, "textbox", after="dialog"), values["name"])
    page.act("click", find(page, 'button "Rename', after="dialog"))


def printed_by(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def notebook_has_output(app, values):
    cell = json.loads(text_of(app, values["name"]) or "{}")["cells"][0]
    assert "".join(cell["source"]) == values["code"]
    assert ["".join(output["text"]) for output in cell["outputs"]] == [printed_by(values["code"])]


def change_line_of_long_file(page, values):
    ref = find(page, "textbox.*partly drawn")
    assert values["old"] not in read_all(page)
    with pytest.raises(pywebmcp.CallError) as refusal:
        page.act("type", ref, values["new"])
    assert refusal.value.outcome.status == "refused"
    text = read_all(page, ref=ref)
    page.act("type", ref, text.replace(values["old"], values["new"]))
    page.act("press", text="Control+s")


def only_that_line_changed(app, values):
    assert text_of(app, "prices.py") == LONG_FILE.replace(values["old"], values["new"])


def add_to_file(page, values):
    page.act("double_click", listed(page, values["name"]))
    page.act("press", editor(page), "Control+End")
    page.act("insert", text=values["text"])
    page.act("press", text="Control+s")


def text_is_added(app, values):
    assert text_of(app, values["name"]) == "Call the supplier.\n" + values["text"]


def rename_file(page, values):
    page.act("right_click", listed(page, values["old"]))
    page.act("click", find(page, 'menuitem "Rename'))
    page.act("type", find(page, "textbox", after="File Browser Section"), values["new"])
    page.act("press", text="Enter")


def file_is_renamed(app, values):
    assert text_of(app, values["new"]) == "Call the supplier.\n"
    assert not (app.files / values["old"]).exists()


def move_file(page, values):
    page.act("drag", listed(page, values["name"]), listed(page, values["folder"]))


def file_is_moved(app, values):
    file_is_renamed(app, {"old": values["name"], "new": f"{values['folder']}/{values['name']}"})


def upload_file(page, values):
    page.act("upload", find(page, 'button "Upload Files"'), values["file"])


def file_is_uploaded(app, values):
    assert text_of(app, Path(values["file"]).name) == Path(values["file"]).read_text()


def write_markdown_from_the_menu(page, values):
    page.act("click", find(page, 'menuitem "File"'))
    page.act("hover", find(page, r'\w+ "New"'))
    page.act("click", find(page, 'menuitem "Markdown File"'))
    page.act("type", editor(page), values["text"])
    page.act("press", text="Control+s")
    page.act("type", find(page, "textbox", after="dialog"), values["name"])
    page.act("click", find(page, 'button "Rename', after="dialog"))


def markdown_is_saved(app, values):
    assert text_of(app, values["name"]) == values["text"]


def adding(name):
    def arrange(app, values):
        (app.files / values[name]).write_text("Call the supplier.\n")
        (app.files / values.get("folder", "")).mkdir(exist_ok=True)

    return arrange


LAB = "/lab?reset"
TASKS = [
    Task(
        run_notebook,
        notebook_has_output,
        LAB,
        {
            "name": "sums.ipynb",
            "code": "for n in (6, 7):\n    print(\"합계\", n * 7)\nprint('done')",
        },
        again=each_of(
            name=[f"{each}.ipynb" for each in NAMES], code=[f"text = {each!r}\nprint(text)" for each in LINES]
        ),
    ),
    Task(
        change_line_of_long_file,
        only_that_line_changed,
        "/lab/tree/prices.py?reset",
        {"old": "price_390 = 2730", "new": 'price_390 = "품절"'},
    ),
    Task(
        add_to_file,
        text_is_added,
        LAB,
        {"name": "notes.txt", "text": '우유 주문하기\n  Ask for "Jo" (room 2).'},
        again=each_of(name=[f"{each}.log" for each in NAMES], text=LINES),
        arrange=adding("name"),
    ),
    Task(
        rename_file,
        file_is_renamed,
        LAB,
        {"old": "draft.txt", "new": "최종 원고.txt"},
        "cli",
        again=each_of(old=[f"old {each}.txt" for each in NAMES], new=[f"new {each}.txt" for each in NAMES]),
        arrange=adding("old"),
    ),
    Task(
        move_file,
        file_is_moved,
        LAB,
        {"name": "report.txt", "folder": "archive"},
        again=each_of(
            name=[f"{each}.rst" for each in NAMES], folder=["보관", "archive", "archive 2", "Jo's", "보관"]
        ),
        arrange=adding("name"),
    ),
    Task(
        upload_file,
        file_is_uploaded,
        LAB,
        {"file": File("매출.csv", "월,매출\n1,300\n".encode())},
        again=each_of(file=FILES),
        needs_approval=True,
    ),
    Task(
        write_markdown_from_the_menu,
        markdown_is_saved,
        LAB,
        {"name": "plan.md", "text": "# 계획\n\n- one\n- two\n"},
        again=each_of(name=[f"{each}.md" for each in NAMES], text=LINES),
    ),
]
