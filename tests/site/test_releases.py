"""The default store across deploys. The ledger of charges is the judge."""

import os
import runpy
import shutil
import sqlite3
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from pywebmcp.site import SqliteStore

APPS = Path(__file__).parent / "apps"


@pytest.fixture
def charges(tmp_path, monkeypatch, capsys):
    """Deploys the app to a folder and repeats its one call. Returns the number of charges so far."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("LEDGER", str(ledger := tmp_path / "ledger"))
    ledger.touch()

    def run(folder, link=None, cwd=None):
        (folder := tmp_path / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(APPS / "charging.py", folder / "app.py")
        if link:
            (tmp_path / link).unlink(missing_ok=True)
            (tmp_path / link).symlink_to(folder)
        monkeypatch.chdir(cwd or folder)
        runpy.run_path(str(folder / "app.py"))
        assert capsys.readouterr().out == '"paid"\n'
        return len(ledger.read_text().split())

    return run


@pytest.mark.parametrize("cwd", [None, "/"])
@pytest.mark.parametrize(
    ("first", "second", "link"),
    [
        ("1", "2", "current"),
        ("blue", "green", "live"),
        ("alpha", "beta", "current"),
        ("releases/9/src", "releases/10/src", None),
        ("releases/20260102030405", "releases/20260103030405", "current"),
        ("releases/3f9a2c1", "releases/deadbee", None),
        ("releases/shop-v1", "releases/shop-v2", None),
        ("shop-1.9.0", "shop-1.10.0rc1", None),
        ("shop/2026-01-02T03-04-05Z", "shop/2026-02-03T10-00-00Z", None),
        ("release-1", "release-2", None),
    ],
)
def test_a_key_outlives_a_deploy(charges, tmp_path, first, second, link, cwd):
    assert charges(first, link, cwd) == 1
    shutil.rmtree(tmp_path / first)
    assert charges(second, link, cwd) == 1


def test_a_release_may_start_before_the_link_moves(charges):
    assert [charges("1", "current"), charges("2")] == [1, 1]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("shop", "wiki"),
        ("customers/1", "customers/2"),
        ("api/v1", "api/v2"),
        ("staging/releases/1", "production/releases/1"),
        ("releases/shop-1", "releases/wiki-1"),
        ("shop-1.0", "wiki-1.0"),
    ],
)
def test_two_apps_share_no_keys(charges, first, second):
    assert [charges(first, "current"), charges(second), charges(first), charges(second)] == [1, 2, 2, 2]


@pytest.mark.parametrize(
    ("old", "new", "link", "count"),
    [
        ("shop", "shop", None, 0),
        ("releases/1", "releases/1", None, 0),
        ("releases/1", "releases/2", None, 0),
        ("1", "2", "current", 0),
        ("shop/releases/1", "wiki/releases/1", None, 1),
    ],
)
def test_the_records_of_the_first_release_are_found(charges, tmp_path, old, new, link, count):
    (folder := tmp_path / old).mkdir(parents=True)
    (state := tmp_path / "state/pywebmcp").mkdir(parents=True)
    digest = sha256(os.fsencode(f"{folder}\0{folder}/app.py")).hexdigest()[:16]
    with closing(sqlite3.connect(state / f"idempotency-{digest}.sqlite3")) as database, database:
        database.executescript((APPS / "first_release_store.sql").read_text())
        database.execute("UPDATE webmcp_keys SET expires = ?", (time.time() + 60,))
    assert charges(new, link) == count


def test_a_relative_path_finds_the_keys_of_the_last_release(tmp_path, monkeypatch):
    found = []
    for release in "12":
        (folder := tmp_path / "releases" / release).mkdir(parents=True)
        monkeypatch.chdir(folder)
        found.append(SqliteStore("var/keys").add("name", release))
    assert found == ["1", "1"]
