"""Retrofits a FastAPI and SQLModel app, whose Vite React front end is on another port, as the manual says."""

import difflib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from support.checking import by_tool, run

import pywebmcp
from apps.outline import find, read_all
from apps.server import CACHE, PASSWORD, eventually

pytestmark = pytest.mark.slow

ORIGINAL = Path(__file__).with_name("spa")
MANUAL = (Path(__file__).parents[3] / "docs/site-spa.md").read_text(encoding="utf-8")
MODULES = CACHE / "vite/node_modules"
TOOLS = {"list_items", "create_item", "update_item", "delete_item", "make_admin"}

BACK_END = """\
from pywebmcp.site import Site
from pywebmcp.site.fastapi import mount, publish

site = Site(authenticate=current_user, allowed_origins=[FRONT_END])
for route in list_items, create_item, update_item, delete_item, make_admin:
    publish(site, app, route)
mount(app, site)
"""
FRONT_END = """\
import(/* @vite-ignore */ `${API}/webmcp/tools.js`).then((webmcp: typeof import("./webmcp")) =>
  webmcp.configure({ headers: authHeaders }),
);
"""
LOAD = "  useEffect(load, []);\n"
RELOAD = """\
  useEffect(() => {
    document.addEventListener("webmcp:result", load);
    return () => document.removeEventListener("webmcp:result", load);
  }, []);
"""


def retrofit(folder):
    for name, after, added in [
        ("main.py", "", BACK_END),
        ("src/api.ts", "", FRONT_END),
        ("src/main.tsx", LOAD, RELOAD),
    ]:
        text = (folder / name).read_text()
        (folder / name).write_text(text.replace(after, after + added) if after else text + added)


def test_it_only_adds_15_lines_or_fewer_and_all_are_in_the_manual(tmp_path):
    retrofit(copy := shutil.copytree(ORIGINAL, tmp_path / "app"))
    changes = [
        line
        for file in ORIGINAL.rglob("*.*")
        if file.suffix != ".pyc"
        for line in difflib.ndiff(
            file.read_text().splitlines(), (copy / file.relative_to(ORIGINAL)).read_text().splitlines()
        )
        if line[0] in "+-"
    ]
    assert 0 < len(changes) <= 15
    assert [line for line in changes if line[0] == "-" or line[1:].strip() not in MANUAL] == []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


@contextmanager
def running(command, url, **options):
    def answers():
        assert httpx.get(url, trust_env=False).is_success

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            eventually(answers, seconds=60)
            yield
        finally:
            process.terminate()


@pytest.fixture(params=["dev", "build", "dev behind a proxy"])
def app(request, tmp_path):
    assert MODULES.exists(), f"{MODULES} is missing. Run scripts/test-apps, which installs it."
    retrofit(folder := shutil.copytree(ORIGINAL, tmp_path / "app"))
    (folder / "node_modules").mkdir()  # its own, for Vite's cache
    for package in MODULES.glob("[!.]*"):
        (folder / "node_modules" / package.name).symlink_to(package)
    api_port, port = free_port(), free_port()
    api, url = f"http://127.0.0.1:{api_port}", f"http://localhost:{port}"
    environment = os.environ | {
        "PATH": f"{CACHE}/node-env/bin:{os.defpath}",
        "XDG_STATE_HOME": str(tmp_path),
        "FRONT_END": url,
        "VITE_API": api,
    }
    if "proxy" in request.param:
        environment |= {"VITE_API": "", "FRONT_END": "https://app.example"}
        proxy = {"/api": api, "/webmcp": api}
        (folder / "vite.config.mjs").write_text(f"export default {{ server: {{ proxy: {proxy} }} }};")
    options = {"cwd": folder, "env": environment}

    def rows(query, *parameters):
        with closing(sqlite3.connect(folder / "db.sqlite3")) as database, database:
            return database.execute(query, parameters).fetchall()

    with ExitStack() as stack:
        uvicorn = [sys.executable, "-m", "uvicorn", "main:app", "--port", api_port]
        stack.enter_context(running(uvicorn, f"{api}/openapi.json", **options))
        for name, is_admin in ("mina", True), ("jun", False):
            rows("insert into user (name, password, is_admin) values (?, ?, ?)", name, PASSWORD, is_admin)
        (folder / "src/webmcp.d.ts").write_text(httpx.get(f"{api}/webmcp/tools.d.ts", trust_env=False).text)
        vite = [MODULES / ".bin/vite"]
        if request.param == "build":
            subprocess.run([MODULES / ".bin/tsc"], check=True, **options)
            subprocess.run([*vite, "build"], check=True, **options)
            vite.append("preview")
        stack.enter_context(running([*vite, "--port", port, "--strictPort"], url, **options))
        yield SimpleNamespace(url=url, rows=rows)


def has_tools(page, names):
    def check():
        assert {tool.name for tool in page.tools()} == names

    eventually(check)


def sign_in(page, name):
    page.act("type", find(page, 'textbox "Name"'), name)
    page.act("type", find(page, r'\w+ "Password"'), PASSWORD)
    page.act("click", find(page, 'button "Sign in"'))
    has_tools(page, TOOLS)


def sign_out(page):
    page.act("click", find(page, 'button "Sign out"'))
    has_tools(page, set())


def test_five_operations(app):
    def items():
        return app.rows("select title, done, name from item join user on user.id = owner_id")

    def admins():
        return app.rows("select name from user where is_admin order by name")

    def succeeds(tool, **input):
        outcome = page.call(tool, input)
        assert outcome.status == "ok", outcome
        return outcome.output

    def refusal(tool, **input):
        with pytest.raises(pywebmcp.CallError) as raised:
            page.call(tool, input)
        assert raised.value.outcome.status == "refused"
        return str(raised.value)

    def is_shown(text):
        assert text in read_all(page)

    with pywebmcp.launch(confirm=lambda request: True) as browser:
        page = browser.open(app.url)
        has_tools(page, set())
        sign_in(page, "mina")
        for _ in range(2):
            id = succeeds("create_item", title="우유 사기", idempotency_key="milk")["id"]
        assert items() == [("우유 사기", 0, "mina")]
        eventually(lambda: is_shown("우유 사기"))
        succeeds("update_item", id=id, done=True)
        assert "title" in refusal("create_item", title="")
        assert items() == [("우유 사기", 1, "mina")]

        sign_out(page)
        sign_in(page, "jun")
        assert succeeds("list_items") == []
        assert "not yours" in refusal("update_item", id=id, title="Mine")
        assert "not yours" in refusal("delete_item", id=id)
        assert "Only an administrator" in refusal("make_admin", name="jun")
        assert (items(), admins()) == ([("우유 사기", 1, "mina")], [("mina",)])

        sign_out(page)
        sign_in(page, "mina")
        page.goto(app.url)
        assert [item["title"] for item in succeeds("list_items")] == ["우유 사기"]
        succeeds("make_admin", name="jun")
        succeeds("delete_item", id=id)
        assert (items(), admins()) == ([], [("jun",), ("mina",)])


@pytest.mark.parametrize("app", ["dev"], indirect=True)
def test_check_starts_with_a_stored_token_and_probes_across_origins(app, tmp_path):
    app.rows("update user set token = 'stored' where name = 'mina'")
    origin = {"origin": app.url, "localStorage": [{"name": "token", "value": "stored"}]}
    (state := tmp_path / "state.json").write_text(json.dumps({"origins": [origin]}))
    report = run(app.url, {"storage_state": state})
    assert (set(report.pages["/"]), report.probed) == (TOOLS, ["list_items"])
    assert by_tool(report, "probe-", "page-") == set()
