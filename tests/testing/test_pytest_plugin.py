"""The plugin as a user meets it: found by its entry point, in a pytest run of its own."""

import json

import pytest

from pywebmcp import CallError, ConfigError

pytest_plugins = ["pytester"]

TOOLS = """
tool("pay", () => hit("pay").then(() => "paid"), {annotations: {consequentialHint: true}});
tool("rename", () => ({name: prompt("New name?")}));
tool("login", ({password}) => { throw new Error(`${password} is wrong`); });
tool("visit", () => ({visits: localStorage.visits = +(localStorage.visits ?? 0) + 1, cookie: document.cookie,
                      native: `${document.modelContext.constructor}`.includes("[native code]")}));
"""
SUITE = """
import os, pytest
URL = os.environ["SITE"]
processes = {}

@pytest.fixture(scope="session")
def webmcp_cookies(webmcp_sign_in):
    return webmcp_sign_in(lambda browser: browser.open(URL + "/login"))

@pytest.mark.parametrize("turn", [1, 2])
def test_fresh(webmcp_browser, webmcp_mode, turn):
    seen = webmcp_browser.open(URL).call("visit").output
    assert seen == {"visits": 1, "cookie": "user=mina", "native": webmcp_mode == "native"}
    driver = webmcp_browser._inner._driver
    assert processes.setdefault(webmcp_mode, driver) is driver
    assert webmcp_browser._inner._adapters is None

@pytest.mark.webmcp(mode="polyfill", signed_in=False)
def test_marked(webmcp_browser):
    assert webmcp_browser.open(URL).call("visit").output == {"visits": 1, "cookie": "", "native": False}

@pytest.mark.webmcp(mode="native")
def test_fails(webmcp_browser):
    page = webmcp_browser.open(URL)
    webmcp_browser.open(URL).call("rename")
    secret = {"password": os.environ["WORD"]}
    page.call("login", secret)

@pytest.mark.webmcp(mode="native")
def test_sign_in_fails(webmcp_sign_in):
    webmcp_sign_in(lambda browser: browser.open(URL).call("login", {"password": os.environ["WORD"] * 2}))
"""


def test_a_users_suite(pytester, site, monkeypatch):
    site.tools(TOOLS)
    site.respond("/login", body="Welcome", Set_Cookie="user=mina")
    config = pytester.mkdir("config") / "pywebmcp"
    (config / "adapters").mkdir(parents=True)
    (config / "adapters/mine.yaml").write_text("name: mine")
    (config / "config.toml").write_text('origins = ["https://elsewhere.example"]')
    for name, value in {
        "SITE": site.url,
        "WORD": "hunter2-한글",
        "XDG_CONFIG_HOME": str(config.parent),
        "WEBMCP_TIMEOUT": "never",
    }.items():
        monkeypatch.setenv(name, value)
    pytester.makepyfile(SUITE)

    result = pytester.runpytest_subprocess(
        "--webmcp-mode=both", "--strict-markers", "--tb=long", "--showlocals", "--junitxml=r.xml"
    )
    result.assert_outcomes(passed=5, failed=2)
    assert "hunter2" not in result.stdout.str() + (pytester.path / "r.xml").read_text(encoding="utf-8")
    assert len(site.requests["/login"]) == 1
    [folder] = (pytester.path / "webmcp-failures").iterdir()
    assert "test_fails" in folder.name
    assert [path.read_bytes()[:2] for path in folder.glob("*.jpg")] == [b"\xff\xd8"] * 2
    log = (folder / "calls.jsonl").read_text(encoding="utf-8")
    calls = [line for line in map(json.loads, log.splitlines()) if line["event"] == "call"]
    assert [(call["tool"], call["input"]) for call in calls] == [
        ("rename", {}),
        ("login", {"password": "********"}),
    ]
    assert "hunter2" not in log and "******** is wrong" in log
    result.stdout.fnmatch_lines(
        ['*"event":"call"*', "Call log: *", "Screenshot of *tab-1.jpg", "A dialog was open: 'New name?'"]
    )


def test_a_run_that_does_not_use_it_loads_only_the_entry_point(pytester):
    pytester.makepyfile("""
        import sys
        def test_it():
            ours = sorted(name for name in sys.modules if name.startswith("pywebmcp"))
            assert ours == ["pywebmcp", "pywebmcp.testing", "pywebmcp.testing.plugin"]
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert not (pytester.path / "webmcp-failures").exists()


def test_mistakes_are_named(pytester):
    pytester.runpytest("--webmcp-mode=fast").stderr.fnmatch_lines(
        ["*'fast'. Choose native, polyfill or both."]
    )
    pytester.makepyfile("""
        import pytest
        @pytest.mark.webmcp(signedin=False)
        def test_it(webmcp_browser): ...
    """)
    pytester.runpytest().stdout.fnmatch_lines(["*test_it: the webmcp marker is wrong*"])


def test_the_person_approves_only_when_told(webmcp_browser, webmcp_person, site):
    page = webmcp_browser.open(site.tools(TOOLS))
    webmcp_person.approve("another")
    with pytest.raises(CallError, match=r"Call webmcp_person.approve\(\) first"):
        page.call("pay")
    webmcp_person.approve()
    assert page.call("pay").output == "paid"
    webmcp_person.decline("pay")
    with pytest.raises(CallError, match="did not approve"):
        page.call("pay")
    assert (site.hits("pay"), [request.tool for request in webmcp_person.asked]) == (1, ["pay"] * 3)


def test_the_person_answers_dialogs(webmcp_browser, webmcp_person, site):
    page = webmcp_browser.open(site.tools(TOOLS))
    assert webmcp_person.accept(page, page.call("rename"), text="미나").output == {"name": "미나"}
    assert webmcp_person.asked[0].input["message"] == "New name?"
    assert webmcp_person.dismiss(page, page.call("rename")).output == {"name": None}
    with pytest.raises(AssertionError, match="No dialog is open"):
        webmcp_person.accept(page)
    with pytest.raises(AssertionError, match="No form is waiting: the call is ok"):
        webmcp_person.submit(page, page.call("visit"))


def test_cookies_by_hand(webmcp_new_browser, webmcp_sign_in, site):
    url = site.tools(TOOLS)
    browser = webmcp_new_browser([{"name": "user", "value": "jun", "url": url}])
    assert browser.open(url).call("visit").output["cookie"] == "user=jun"
    for wrong in ({"user": "jun"}, [{"name": "user", "value": "jun"}]):
        with pytest.raises(ConfigError, match="Give a list such as"):
            webmcp_new_browser(wrong)
    with pytest.raises(AssertionError, match="left no cookies"):
        webmcp_sign_in(lambda browser: browser.open(url))
