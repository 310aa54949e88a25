"""Snaps, Flatpaks and AppArmor cannot be had here, so scripts stand in for them."""

import asyncio
import os
from pathlib import Path

import pytest
from support.browsers import program, wrapper

import pywebmcp
from pywebmcp.browser.chromium.confinement import Flatpak, Snap, confinement_of
from pywebmcp.browser.chromium.executable import find_browsers
from pywebmcp.browser.chromium.profiles import claim_profile

CHROME = "com.google.Chrome"
OWN = {"snap": "snap/chromium/common/pywebmcp", "flatpak": f".var/app/{CHROME}/data/pywebmcp"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "민아"))
    monkeypatch.delenv("XDG_DATA_HOME")
    return tmp_path / "민아"


def exported(folder, access="hidden"):
    """What Flatpak installs for an app. Its `flatpak` says that the app has this access to every file."""
    flatpak = program(folder / "flatpak", f"#!/bin/sh\necho {access}\n")
    return program(
        folder / "exports/bin" / CHROME,
        f'#!/bin/sh\nexec {flatpak} run --branch=stable --arch=x86_64 {CHROME} "$@"\n',
    )


def claim(name, executable):
    profile = asyncio.run(claim_profile(name, executable))
    profile.release()
    return profile


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('if ! [ -x /snap/bin/chromium ]; then exit 1; fi\nexec /snap/bin/chromium "$@"', Snap("chromium")),
        ('snap run brave "$@"', Snap("brave")),
        (f'exec /usr/bin/flatpak run --branch=stable {CHROME} "$@"', Flatpak("/usr/bin/flatpak", CHROME)),
        ('# not /snap/bin/chromium\nexec /usr/lib/chromium/chromium "$@"', None),
    ],
)
def test_a_script_is_known_by_what_it_runs(tmp_path, script, expected):
    assert confinement_of(program(tmp_path / "chromium-browser", f"#!/bin/sh\n{script}\n")) == expected


def test_a_snap_is_known_behind_a_link(tmp_path):
    (tmp_path / "snap/bin").mkdir(parents=True)
    (tmp_path / "snap/bin/chromium").symlink_to(program(tmp_path / "usr/bin/snap"))
    (tmp_path / "browser").symlink_to("snap/bin/chromium")
    assert confinement_of(str(tmp_path / "browser")) == Snap("chromium")


def test_flatpaks_are_found_after_other_browsers(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("FLATPAK_SYSTEM_DIR", str(tmp_path / "system"))
    browsers = [
        program(tmp_path / "brave"),
        exported(home / ".local/share/flatpak"),
        exported(tmp_path / "system"),
    ]
    assert find_browsers() == browsers


@pytest.mark.parametrize(
    ("kind", "data", "access", "kept"),
    [
        ("snap", ".local/share", None, False),
        ("snap", "data", None, True),
        ("flatpak", ".local/share", "hidden", False),
        ("flatpak", ".local/share", "read-write", True),
    ],
)
def test_an_existing_profile_stays_and_is_used_if_it_can_be(
    home, tmp_path, monkeypatch, kind, data, access, kept
):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / data))
    browser = exported(tmp_path, access) if access else "/snap/bin/chromium"
    old = claim("work", None).folder
    (old / "Local State").write_text("signed in")
    profile = claim("work", browser)
    assert profile.folder == (old if kept else home / OWN[kind] / "profiles/work")
    assert profile.notice is None if kept else str(old) in profile.notice
    assert (claim("work", None).folder / "Local State").read_text() == "signed in"
    assert claim("new", browser).folder == home / OWN[kind] / "profiles/new"
    assert claim(None, browser).folder.parent == home / OWN[kind]


def test_a_snap_writes_only_in_its_own_folder(site, home, tmp_path):
    snap = wrapper(tmp_path / "snap/bin/chromium", before=f'printf "%s\\n" "$@" >{tmp_path}/flags')
    script = program(tmp_path / "chromium-browser", f'#!/bin/sh\nexec {snap} "$@"\n')
    site.respond("/a.csv", body="1,2", Content_Disposition="attachment")
    url = site.tools("tool('export', () => { location = '/a.csv'; return never() })")
    with pywebmcp.launch(browser=script, confirm=lambda request: True) as browser:
        (file,) = browser.open(url).call("export").downloads
        assert len(os.listdir(home / OWN["snap"] / "downloads")) == 1
    assert f"--user-data-dir={home / OWN['snap']}/webmcp-" in (tmp_path / "flags").read_text()
    assert (file.path.parents[1], file.path.read_text()) == (home / ".local/share/pywebmcp/downloads", "1,2")
    assert [path.relative_to(home / OWN["snap"]) for path in (home / OWN["snap"]).rglob("*")] == [
        Path("downloads")
    ]


@pytest.mark.parametrize(("restricted", "words"), [("1", "because AppArmor.*userns"), ("0", "It said")])
def test_apparmor_is_named_when_it_stops_the_sandbox(tmp_path, monkeypatch, restricted, words):
    (tmp_path / "setting").write_text(f"{restricted}\n")
    monkeypatch.setattr("pywebmcp.browser.chromium.process._APPARMOR_RESTRICTION", tmp_path / "setting")
    dying = "#!/bin/sh\necho 'FATAL: No usable sandbox!' >&2\nseq 1000 >&2\n"
    with pytest.raises(pywebmcp.BrowserError, match=words):
        pywebmcp.launch(browser=program(tmp_path / "chrome", dying))
