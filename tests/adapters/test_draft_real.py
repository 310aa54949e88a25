"""Unedited drafts on real applications: Trac, and the standard library's documentation server."""

import re
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.faces import outcome_of, webmcp
from support.real_sites import running

import pywebmcp

SET_UP_TRAC = """
import sys
from trac.admin.console import TracAdmin
admin = TracAdmin(sys.argv[1])
admin.onecmd("initenv Demo sqlite:db/trac.db")
admin.onecmd("permission add anonymous TICKET_CREATE WIKI_MODIFY")
"""


@pytest.fixture
def trac(tmp_path):
    """Yields its URL, and a function that queries its database."""
    home = tmp_path / "trac"
    subprocess.run([sys.executable, "-c", SET_UP_TRAC, home], check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = "-u", "-m", "trac.web.standalone", "-b", "127.0.0.1", "-p", port, home
    with (
        running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
        closing(sqlite3.connect(home / "db/trac.db")) as database,
    ):
        next(line for line in process.stdout if line.startswith("Serving on"))
        yield f"http://127.0.0.1:{port}/trac", lambda sql: database.execute(sql).fetchall()


def draft(url, file):
    done = webmcp("adapter", "new", url, "-o", str(file))
    assert done.returncode == 0, done.stderr
    return str(file)


def test_trac(trac, tmp_path):
    url, query = trac
    tickets = draft(f"{url}/newticket", tmp_path / "tickets.yaml")
    wiki = draft(f"{url}/wiki/WikiStart?action=edit", tmp_path / "wiki.yaml")
    assert query("select id from ticket") == []
    asked = []
    with pywebmcp.launch(adapter=[tickets, wiki], confirm=lambda ask: not asked.append(ask)) as browser:
        page = browser.open(f"{url}/timeline")
        summary = "프린터 jams & smokes"
        assert summary in page.call("create_ticket", {"summary": summary, "priority": "minor"}).output
        assert summary in page.call("search", {"query": "smokes"}).output
        assert len(asked) == 1
        rejected = outcome_of(page.call, "create_ticket", {"description": "No summary"})
        assert rejected.status == "failed"
        assert "must contain a summary" in rejected.error
        for text in ("First edit", "Second edit"):
            assert text in page.call("submit_changes_editing_wiki_start", {"text": text}).output
    assert query("select summary, priority, type from ticket") == [(summary, "minor", "defect")]
    assert query("select text from wiki where name = 'WikiStart' and version > 1 order by version") == [
        ("First edit",),
        ("Second edit",),
    ]
    done = webmcp("adapter", "test", tickets, "--writes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert query("select summary from ticket where id = 2") == [("test",)]


def test_pydoc(tmp_path):
    (tmp_path / "quokka.py").write_text('"""Counts marsupials."""\n')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # Without site-packages, since a search imports every package that it finds.
    with running("-uS", "-m", "pydoc", "-n", "127.0.0.1", "-p", "0", cwd=tmp_path, **pipes) as process:
        url = re.search(r"http://\S+", process.stdout.readline())[0]
        file, asked = draft(url, tmp_path / "pydoc.yaml"), []
        with pywebmcp.launch(adapter=file, confirm=lambda ask: not asked.append(ask.tool)) as browser:
            page = browser.open(url)
            assert "Counts marsupials" in page.call("get", {"key": "quokka"}).output
            assert "quokka" in page.call("search", {"key": "marsupials"}).output
    assert asked == ["get"]  # nothing on the page says that it only reads
