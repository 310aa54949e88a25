"""What version 1 stored must open in every later release. Add samples; never edit one."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from flask import Flask

from pywebmcp.adapters.loader import is_trusted, load_adapter
from pywebmcp.browser.chromium.profiles import claim_profile
from pywebmcp.checks.contracts import compare, load_contract, terms
from pywebmcp.core.tools import Hints, Tool
from pywebmcp.evals.format import read_cases, read_tools
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.flask import mount

SAMPLES = Path(__file__).parent / "fixtures"


def test_an_adapter():
    adapter = load_adapter(SAMPLES / "adapter-v1.yaml")
    assert len(adapter.tools_at("http://127.0.0.1:1/app/sub")) == 9
    assert adapter.input_schema("find_books")["required"] == ["title"]


def test_a_script_and_the_trust_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    adapter = load_adapter(SAMPLES / "brave-v1.js")
    assert adapter.tools_at("https://mail.example/inbox") == ["unread_count"] and not is_trusted(adapter)
    (folder := tmp_path / "pywebmcp/trusted-adapters").mkdir(parents=True)
    (folder / "v1-eb88abdc52890cef461cfd297c71df886c8c9c15d7a306ef71bf3180b16f18d0").touch()
    assert is_trusted(adapter)


def test_a_contract():
    origin = "https://staging.example"
    schema = {
        "type": "object",
        "properties": {"seats": {"type": "integer", "minimum": 1}},
        "required": ["seats"],
    }
    live = {"/": terms([Tool("search", "회의실 찾기", origin, schema, Hints(read_only=True))], origin)}
    saved = load_contract(SAMPLES / "contract-v1.json")
    assert list(compare(saved, live, origin)) == []
    assert [each.id for each in compare(saved, {}, origin)] == ["contract-breaking"]


def test_eval_files():
    assert [len(list(case.expected.leaves())) for case in read_cases(SAMPLES / "evals-v1.json")] == [3, 0]
    assert [tool.name for tool in read_tools(SAMPLES / "tools-v1.json")] == ["search", "book"]


def test_a_profile(tmp_path, monkeypatch):
    """Its place is ours to keep. What is inside is the browser's, and must be left as it is."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    folder = shutil.copytree(SAMPLES / "profile-v1", tmp_path / "pywebmcp/profiles/업무")
    profile = asyncio.run(claim_profile("업무"))
    profile.release()
    assert (profile.folder, profile.throwaway) == (folder, False)
    assert json.loads((folder / "Default/Preferences").read_bytes())["intl"] == {"accept_languages": "ko"}


def test_an_idempotency_record_still_stops_a_repeat(tmp_path):
    with closing(sqlite3.connect(tmp_path / "keys")) as database:
        database.executescript((SAMPLES / "idempotency-v1.sql").read_text())
    site, app = Site(lambda request: "mina", store=SqliteStore(tmp_path / "keys")), Flask(__name__)

    @site.tool
    def book(room: str, seats: int = 2) -> str:
        """Book."""
        return "ran again"

    mount(app, site)
    input = {"room": "한라실", "seats": 4, "idempotency_key": "k"}
    assert app.test_client().post("/webmcp/call/book", json=input).json == "예약 1"
