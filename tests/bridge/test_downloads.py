"""Downloads in a real browser: where the files go, and which outcome carries them."""

import json
import re
import stat
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browsers import eventually, real_browser, running
from support.chromium import persons_browser
from support.faces import WEBMCP, outcome_of, parse_reply, webmcp
from support.http_server import ANY_LOCAL_PORT, http_server, token
from support.model import ScriptedModel, call, results
from support.site import DEADLINE, Server
from websockets.sync.client import connect

import pywebmcp
from pywebmcp.bridge.settings import load_settings
from pywebmcp.browser.downloads import FAILED, UNFINISHED

CSV = "a,b\n1,2\n"
SAVING = """
function save(href, name = "") { Object.assign(document.createElement("a"), {href, download: name}).click() }
const blob = (name) => save(URL.createObjectURL(new Blob(["a,b\\n1,2\\n"])), name);
"""
SCRIPT = (
    SAVING
    + """
tool("blob", ({name}) => (blob(name ?? "orders.csv"), "saved"));
tool("go", ({url}) => ((location.href = url), "going"));
tool("save", ({url}) => (save(url), "saving"));
tool("silent", () => ((location.href = "/file"), never()));
tool("frame", ({url}) => (document.body.append(Object.assign(document.createElement("iframe"), {src: url})), "framed"));
tool("nothing");
"""
)
HTML = """<form toolname=export tooldescription=d toolautosubmit method=post action=/file><button>Go</button></form>
<a href=/file>Here</a> <a href=/file target=_blank>Elsewhere</a>"""


def approve(request):
    return True


@pytest.fixture
def url(site):
    site.respond("/file", 200, CSV, Content_Disposition="attachment; filename=orders.csv")
    return site.page(HTML, SCRIPT)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The folder that holds the default folders."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return tmp_path / "pywebmcp" / "downloads"


def click(page, words):
    return page.act("click", re.findall(r"\[(\w+)\]", page.read(words).output)[-1])


def gather(page, first, enough=lambda files, notices: files):
    """The files and notices of an outcome and of as many later ones as it takes."""
    files, notices = list(first.downloads), list(first.notices)

    def ask():
        if not enough(files, notices):
            outcome = page.call("nothing")
            files.extend(outcome.downloads)
            notices.extend(outcome.notices)
        return enough(files, notices)

    eventually(ask)
    return files, notices


def one_file(page, first):
    (file,), _ = gather(page, first)
    assert (file.path.read_text(), file.size, file.path.name) == (CSV, len(CSV), file.name)
    return file


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@contextmanager
def slow_file():
    """Yields the URL of a download whose second half waits for the event."""
    finish = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "application/zip")
            self.send_header("Content-Disposition", "attachment; filename=slow.zip")
            self.send_header("Content-Length", "8192")
            self.end_headers()
            self.wfile.write(b"x" * 4096)
            finish.wait(DEADLINE)
            self.wfile.write(b"x" * 4096)

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", finish
        finish.set()
        server.shutdown()


WAYS = {
    "form": lambda page, site: page.call("export"),
    "link": lambda page, site: click(page, "Here"),
    "new-tab": lambda page, site: click(page, "Elsewhere"),
    "blob": lambda page, site: page.call("blob"),
    "location": lambda page, site: page.call("go", {"url": "/file"}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_calls_own_outcome_has_its_file(browser, site, url, way):
    outcome = WAYS[way](browser.open(url), site)
    assert outcome.status == "ok"
    assert [file.path.read_text() for file in outcome.downloads] == [CSV]


def test_a_tool_that_downloads_and_never_answers_is_ok_with_the_file(browser, url):
    outcome = browser.open(url).call("silent", timeout=10)
    assert (outcome.status, [file.path.read_text() for file in outcome.downloads]) == ("ok", [CSV])


def test_every_interface_gives_the_file(face, url):
    face.open(url)
    (file,) = face.call("export")["downloads"]
    path = Path(file["path"])
    assert (file, path.read_text()) == ({"name": path.name, "path": str(path), "size": len(CSV)}, CSV)


def test_a_command_names_the_file_and_leaves_it(url, tmp_path):
    done = webmcp("call", "export", "--url", url, "--yes", "--downloads", "got", cwd=tmp_path)
    assert f"Downloaded {tmp_path / 'got/orders.csv'} (8 bytes)" in done.stderr
    assert [file.read_text() for file in (tmp_path / "got").iterdir()] == [CSV]


def test_a_model_is_told_of_the_file_as_page_text(url, tmp_path):
    with ScriptedModel() as model:
        model.script(call("export"), "Done")
        done = webmcp("ask", "Export", "--url", url, "--yes", "--downloads", tmp_path, *model.options)
        ((ours, pages),) = results(model.requests[-1])
    assert pages["downloads"][0]["name"] == "orders.csv" and "orders" not in json.dumps(ours)
    assert f"Downloaded {tmp_path / 'orders.csv'}" in done.stderr


def test_the_inspector_shows_the_file(url, tmp_path):
    with (
        running(*WEBMCP, "inspect", url, "--no-open", "--downloads", tmp_path, text=True) as process,
        sync_playwright() as playwright,
    ):
        ui = playwright.chromium.launch(executable_path=real_browser()).new_page()
        ui.goto(process.stdout.readline().strip())
        ui.get_by_role("option", name="export").click()
        expect(ui.locator("#name")).to_have_text("export", timeout=DEADLINE * 1000)
        ui.locator("#call .primary").click()
        shown = f"Downloaded {tmp_path / 'orders.csv'}"
        expect(ui.locator("#outcome")).to_contain_text(shown, timeout=DEADLINE * 1000)


def test_http_callers_stay_apart_in_a_named_folder(url, tmp_path):
    with http_server(*ANY_LOCAL_PORT, "--yes", "--downloads", tmp_path, callers=2) as server:
        for number in range(2):
            with server.client(token(number)) as client:
                client("open_page", url=url)
                text = client.raw("call_page_tool", name="export").content[0].text
            assert "orders" not in text.partition("\n")[0]
            (file,) = parse_reply(text)["downloads"]
            assert file["path"] == str(tmp_path / f"caller{number + 1}" / "orders.csv")


@pytest.mark.parametrize("way", WAYS)
def test_a_file_is_told_once_and_only_to_its_tab(browser, site, url, way):
    page, other = browser.open(url), browser.open(url)
    first = WAYS[way](page, site)
    assert not other.call("nothing").downloads
    one_file(page, first)
    assert not page.call("nothing").downloads + other.call("nothing").downloads


def test_a_frame_of_another_site_downloads_for_its_tab(browser, site, url):
    site.page(script=f"{SAVING} blob('inner.csv')", path="/inner")
    page = browser.open(url)
    assert one_file(page, page.call("frame", {"url": f"{site.other}/inner"})).name == "inner.csv"


def test_each_browser_and_context_has_a_private_folder_that_lasts(url, data):
    with pywebmcp.launch(confirm=approve) as browser, browser.new_context() as context:
        pages = browser.open(url), context.open(url)
        assert not data.exists()
        browser.new_context().open(url)
        files = [one_file(page, page.call("blob")) for page in pages]
    assert sorted(data.glob("*/*")) == sorted(file.path for file in files)
    assert len(list(data.iterdir())) == 2
    for file in files:
        assert (file.name, mode_of(file.path), mode_of(file.path.parent)) == ("orders.csv", 0o600, 0o700)


def test_a_name_never_overwrites_or_leaves_the_folder(url, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "mine.csv").write_text("mine")
    (folder / "link.csv").symlink_to(tmp_path / "outside")
    names = [
        "mine.csv",
        "mine.csv",
        "link.csv",
        "예약.csv",
        "../up.csv",
        ".env",
        "NUL.csv",
        "a\nb",
        "한" * 300,
    ]
    with pywebmcp.launch(confirm=approve, downloads=folder) as browser:
        page = browser.open(url)
        files = [one_file(page, page.call("blob", {"name": name})) for name in names]
    assert [file.name for file in files[:4]] == ["mine (1).csv", "mine (2).csv", "link (1).csv", "예약.csv"]
    assert set(folder.iterdir()) == {folder / "mine.csv", folder / "link.csv", *(file.path for file in files)}
    assert (list(tmp_path.iterdir()), (folder / "mine.csv").read_text()) == ([folder], "mine")


def test_a_late_file_comes_with_a_later_outcome(browser, url):
    page = browser.open(url)
    with slow_file() as (slow, finish):
        first = outcome_of(page.call, "go", {"url": slow}, timeout=1)
        assert gather(page, first, lambda files, notices: UNFINISHED in notices)[0] == []
        finish.set()
        (file,), _ = gather(page, page.call("nothing"))
    assert (file.name, file.size) == ("slow.zip", 8192)


def test_a_download_that_outlives_its_popup_can_be_waited_for(browser, site):
    with slow_file() as (slow, finish):
        page = browser.open(site.page(f"<a href={slow} target=_blank>Slow</a>", SCRIPT))
        ref = re.findall(r"\[(\w+)\]", page.read("Slow").output)[-1]
        waiting = page.act("click", ref, wait=0.5)
        eventually(lambda: len(browser.pages) == 1)
        finish.set()
        assert [file.size for file in page.resume(waiting.call_id).downloads] == [8192]


def test_a_failed_or_unfinished_download_leaves_nothing(url, data):
    with slow_file() as (slow, _), pywebmcp.launch(confirm=approve) as browser:
        page = browser.open(url)
        first = outcome_of(page.call, "save", {"url": "/missing"})
        assert gather(page, first, lambda files, notices: FAILED in notices)[0] == []
        outcome_of(page.call, "go", {"url": slow}, timeout=1)
        eventually(lambda: list(data.glob("*/*")))
    assert list(data.iterdir()) == []


def test_an_attached_browser_keeps_its_own_setting(site, url, tmp_path):
    theirs = {"behavior": "allow", "downloadPath": str(tmp_path / "theirs")}
    with persons_browser() as endpoint, connect(endpoint, proxy=None) as socket:
        socket.send(json.dumps({"id": 1, "method": "Browser.setDownloadBehavior", "params": theirs}))
        assert "result" in json.loads(socket.recv())
        for way in ("form", "new-tab"):  # the second finds the setting as the first has left it
            with pywebmcp.connect(endpoint, confirm=approve, downloads=tmp_path / "ours") as browser:
                page = browser.open(url)
                file = one_file(page, outcome_of(WAYS[way], page, site))
            assert file.path == tmp_path / "theirs" / "orders.csv"
            file.path.unlink()
    assert not (tmp_path / "ours").exists()


def test_the_folder_comes_from_an_option_a_variable_or_the_file(tmp_path, monkeypatch):
    (config := tmp_path / "config.toml").write_text('downloads = "filed"')
    assert load_settings({"config": config}).downloads == str(tmp_path / "filed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WEBMCP_DOWNLOADS", "set")
    assert load_settings({"config": config}).downloads == str(tmp_path / "set")
    assert load_settings({"downloads": Path("given")}).downloads == str(tmp_path / "given")
    for wrong in (config, config / "below", ""):
        with pytest.raises(pywebmcp.ConfigError, match="folder"):
            load_settings({"downloads": wrong})
