"""Starting signed in, from a storage-state file."""

import json

import pytest
from playwright.sync_api import sync_playwright
from support.browsers import real_browser
from support.checking import run
from support.chromium import persons_browser
from support.faces import webmcp

import pywebmcp

pytest_plugins = ["pytester"]

WHO = """const seen = `${document.cookie}/${localStorage.token}`;
tool("who", () => seen, {annotations: {readOnlyHint: true}});
if (localStorage.token) tool("inside");
localStorage.token &&= "used";"""
SUITE = """
import pytest

def who(browser):
    return browser.open(URL).call("who").output

@pytest.mark.parametrize("turn", [1, 2])
def test_signed_in(webmcp_browser, turn):
    assert who(webmcp_browser) == "user=mina/토큰"

@pytest.mark.webmcp(signed_in=False)
def test_others(webmcp_browser, webmcp_new_browser):
    assert who(webmcp_browser) == who(webmcp_new_browser()) == "/undefined"
    assert who(webmcp_new_browser(storage_state="state.json")) == "user=mina/토큰"
"""


@pytest.fixture
def state(site, tmp_path):
    site.tools(WHO)
    cookies = [{"name": "user", "value": "mina", "domain": "127.0.0.1", "path": "/", "expires": -1}]
    origins = [{"origin": site.url, "localStorage": [{"name": "token", "value": "토큰"}]}]
    (file := tmp_path / "state.json").write_text(json.dumps({"cookies": cookies, "origins": origins}))
    return file


def test_the_browser_and_each_context_start_from_the_file(site, state):
    with pywebmcp.launch(storage_state=state) as browser:
        assert not browser.pages and not site.requests
        page = browser.open(site.url)
        assert (page.id, page.call("who").output) == ("t1", "user=mina/토큰")
        page.goto(site.url)
        assert page.call("who").output == "user=mina/used"
        with browser.new_context() as context:
            assert context.open(site.url).call("who").output == "user=mina/토큰"
        walled = browser.open(site.respond("/private", 401, "No")).tools().diagnosis
        assert f"--storage-state {state}" in walled.remedy


@pytest.mark.slow
def test_a_file_that_playwright_wrote(site, tmp_path):
    site.tools(WHO)
    script = """localStorage.token = 'a"\\n😀'; document.cookie = 'user=mina; max-age=999';
    document.cookie = '__Host-part=1; Secure; Path=/; SameSite=None; Partitioned'"""
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=real_browser()).new_context()
        context.new_page().goto(
            site.page("", script, "/in", Set_Cookie="hidden=1; HttpOnly; SameSite=Strict")
        )
        written = context.storage_state(path=tmp_path / "state.json")
    with pywebmcp.launch(storage_state=tmp_path / "state.json") as browser:
        assert browser.open(site.url).call("who").output.endswith('/a"\n😀')
        kept = browser.cookies()

    def traits(cookies):
        keys = "value", "domain", "path", "httpOnly", "secure", "sameSite"
        return {
            each["name"]: [*map(each.get, keys), int(each["expires"]), "partitionKey" in each]
            for each in cookies
        }

    assert traits(kept) == traits(written["cookies"]) and len(kept) == 3


@pytest.mark.slow
def test_an_attached_browser_keeps_its_own_cookies(site, state):
    with persons_browser(native=True) as endpoint:
        with pywebmcp.connect(endpoint, storage_state=state) as browser:
            assert browser.open(site.url).call("who").output == "user=mina/토큰"
        with pywebmcp.connect(endpoint) as browser:
            assert browser.open(site.url).call("who").output == "/undefined"


@pytest.mark.slow
def test_check_eval_and_open_start_signed_in(site, state):
    report = run(site.url, {"storage_state": state}, rules=frozenset({"page-native-only"}))
    assert (set(report.pages["/"]), report.probed, report.findings) == ({"who", "inside"}, ["who"], [])
    case = {"messages": [{"role": "user", "type": "message", "content": "Go"}]}
    cases = [
        case | {"name": name, "expectedCall": [{"functionName": "inside", "arguments": {}}]} for name in "ab"
    ]
    state.with_name("evals.json").write_text(json.dumps(cases))
    given, here = ["--storage-state", "state.json"], {"cwd": state.parent}
    done = webmcp("eval", "evals.json", "--url", site.url, "--no-model", *given, **here)
    assert done.returncode == 0, done.stdout + done.stderr
    try:
        assert "inside" in webmcp("open", site.url, "--headless", *given, **here).stdout
        assert "user=mina/토큰" in webmcp("call", "who").stdout
    finally:
        webmcp("close")


@pytest.mark.slow
def test_the_pytest_plugin_starts_each_test_from_the_file(site, state, pytester):
    pytester.makepyfile(f"URL = {site.url!r}\n{SUITE}")
    (pytester.path / "state.json").write_bytes(state.read_bytes())
    pytester.runpytest_subprocess("--webmcp-storage-state=state.json").assert_outcomes(passed=3)
