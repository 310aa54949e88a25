import json
import os

import pytest
from support.browsers import program, stub, wrapper
from support.faces import webmcp

import pywebmcp
from pywebmcp.bridge.settings import load_settings
from pywebmcp.browser.chromium.executable import find_browsers


@pytest.fixture
def only(tmp_path, monkeypatch):
    """Leaves only the test's folder on PATH."""

    def only():
        monkeypatch.delenv("WEBMCP_BROWSER", raising=False)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("FLATPAK_SYSTEM_DIR", str(tmp_path))

    return only


def test_no_browser_says_how_to_get_one(only):
    only()
    done = webmcp("tools", "http://127.0.0.1/")
    assert done.returncode == 6
    assert "No browser was found. Install Chrome" in done.stderr


def test_a_named_browser_is_never_replaced_by_another(tmp_path):
    with pytest.raises(pywebmcp.BrowserError, match="not a program"):
        pywebmcp.launch(browser=tmp_path / "absent")
    with pytest.raises(pywebmcp.BrowserError, match=r"Chrome/120.*too old.*Install"):
        pywebmcp.launch(browser=stub(tmp_path / "old", 120))
    with pytest.raises(pywebmcp.BrowserError, match="It said: no libnss3"):
        pywebmcp.launch(browser=program(tmp_path / "broken", "#!/bin/sh\necho no libnss3 >&2\n"))


def test_an_old_browser_and_a_windows_one_are_passed_over(tmp_path, only):
    usable = wrapper(tmp_path / "chromium", before=f"PATH='{os.environ['PATH']}'")
    stub(tmp_path / "google-chrome", 120)
    program(tmp_path / "chrome.exe")
    only()
    done = webmcp("doctor", "--json")
    assert (done.returncode, json.loads(done.stdout)[0]["finding"]) == (0, usable)


def test_macos_lookup(tmp_path, monkeypatch, only):
    only()
    monkeypatch.setenv("HOME", str(tmp_path))
    edge = program(tmp_path / "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge")
    assert edge in find_browsers(platform="darwin")


def test_windows_lookup(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSTEMDRIVE", str(tmp_path))  # MCP clients omit PROGRAMFILES(X86)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "민아"))
    with pytest.raises(pywebmcp.BrowserError, match="winget"):
        find_browsers(platform="win32")
    edge = program(tmp_path / "Program Files (x86)/Microsoft/Edge/Application/msedge.exe")
    chrome = program(tmp_path / "민아/Google/Chrome/Application/chrome.exe")
    assert find_browsers(platform="win32") == [chrome, edge]


def test_with_no_display_the_default_is_headless_and_a_window_is_an_error(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert load_settings({}, persistent=True).headless
    with pytest.raises(pywebmcp.BrowserError, match="no display"):
        pywebmcp.launch(headless=False)
