import socket
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from support.browsers import wrapper
from support.chromium import persons_browser
from support.faces import outcome_of
from support.screen import screen

import pywebmcp

HELPERS = """
const wait = (path) => { const request = new XMLHttpRequest(); request.open("GET", path, false); request.send() };
const spin = () => { wait("/hit/stuck"); for (;;); };
const work = (ms) => { for (const end = Date.now() + ms; Date.now() < end;); };
const load = (src) => document.head.append(Object.assign(document.createElement("script"), {src}));
"""
NEXT = 'tool("next", () => sessionStorage.kept ?? "lost")'


def open_and_run(browser, site, script):
    """The script runs after the page has been opened, and belongs to no call."""
    site.tools(NEXT, "/next")
    site.tools(HELPERS, "/inner")
    start = f'{HELPERS} sessionStorage.kept = "kept"; tool("a"); gate("go").then(() => {{ {script} }})'
    page = browser.open(site.page("<iframe src=/inner></iframe>", start))
    browser.take_notices()
    site.open_gate("go")
    site.await_hit("stuck")
    return page


@pytest.mark.parametrize(
    ("script", "storage"),
    [
        ("spin()", "kept"),
        ("setInterval(spin)", "kept"),
        ('frames[0].eval("setInterval(spin)")', "kept"),
        ('onbeforeunload = () => { for (;;); }; hit("stuck")', "kept"),
        ('onpagehide = () => { for (;;); }; hit("stuck")', "kept"),
        ('wait("/hit/stuck"); wait("/gate/never")', "lost"),
        ('location.href = "/hit/stuck"; for (;;);', None),
    ],
)
def test_a_stuck_page_is_left(browser, site, script, storage):
    page = open_and_run(browser, site, script)
    id, started = page.id, time.monotonic()
    page.goto(site.url + "/next")
    assert time.monotonic() - started < 15
    assert (page.url, browser.pages, page.id) == (site.url + "/next", [page], id)
    outcome = page.call("next")
    assert "did not respond" in outcome.notices[0]
    assert outcome.output == ("lost" if "new tab" in outcome.notices[0] else "kept")
    assert storage in (None, outcome.output)


def test_a_loop_that_begins_while_the_server_works_is_left(browser, site):
    page = open_and_run(
        browser, site, 'hit("stuck"); gate("loop").then(() => { wait("/open/slow"); for (;;); })'
    )
    site.tools(NEXT, "/gate/slow")
    threading.Thread(target=lambda: (site.await_request("/gate/slow"), site.open_gate("loop"))).start()
    page.goto(site.url + "/gate/slow")
    assert page.call("next").status == "ok"


@pytest.mark.slow
def test_mcp_leaves_a_tool_in_a_loop_for_another_site(mcp, site):
    site.tools(NEXT, "/next")
    tab = mcp("open_page", url=site.tools(f'{HELPERS} tool("loop", () => void setTimeout(spin, 200))'))["tab"]
    mcp("call_page_tool", name="loop")
    site.await_hit("stuck")
    assert mcp("open_page", url=site.other + "/next")["tab"] == tab
    assert mcp("call_page_tool", name="next")["status"] == "ok"


def test_other_tabs_of_the_site_work_and_the_stuck_one_closes(browser, site):
    page = open_and_run(browser, site, "setInterval(spin)")
    assert browser.open(site.url + "/next").call("next").status == "ok"
    page.close()
    assert page.closed


def test_a_tab_is_left_while_its_popup_holds_their_main_thread(browser, site):
    site.tools(NEXT, "/next")
    site.tools(f'{HELPERS} gate("go").then(() => setInterval(spin))', "/popup")
    page = browser.open(site.tools('tool("pop", () => void open("/popup"))'))
    page.call("pop")
    site.open_gate("go")
    site.await_hit("stuck")
    page.goto(site.url + "/next")
    assert page.call("next").status == "ok"


@pytest.mark.parametrize("script", ["setInterval(spin)", 'wait("/hit/stuck"); wait("/gate/never")'])
@pytest.mark.slow
def test_a_persons_tab_is_never_replaced(site, script):
    site.tools(NEXT, "/next")
    url = site.tools(f'{HELPERS} hit("ready"); gate("go").then(() => {{ {script} }})')
    with persons_browser(url, native=True) as endpoint, pywebmcp.connect(endpoint) as browser:
        site.await_hit("ready")
        page = browser.attach(browser.other_tabs()[0].id)
        site.open_gate("go")
        site.await_hit("stuck")
        if "spin" not in script:
            with pytest.raises(pywebmcp.PageError, match="page that is in the tab does not respond"):
                page.goto(site.url + "/next")
            site.open_gate("never")
        page.goto(site.url + "/next")
        assert [tool.name for tool in page.tools()] == ["next"]
        assert (browser.pages, browser.other_tabs()) == ([page], [])


def test_a_busy_page_finishes_its_work(browser, site):
    page = open_and_run(browser, site, 'wait("/hit/stuck"); work(1500); sessionStorage.kept = "finished"')
    page.goto(site.url + "/next")
    outcome = page.call("next")
    assert (outcome.output, outcome.notices) == ("finished", ())


@pytest.mark.slow
def test_a_slow_server_and_a_slow_next_page_are_not_stuck(browser, site):
    page = open_and_run(browser, site, 'hit("stuck"); location.href = "/gate/never"')
    site.await_request("/gate/never")
    site.tools(f"{HELPERS} work(3500); {NEXT}", "/gate/slow")
    threading.Timer(3.5, site.open_gate, ["slow"]).start()
    page.goto(site.url + "/gate/slow")
    outcome = page.call("next")
    assert (outcome.output, outcome.notices, len(site.requests["/gate/slow"])) == ("kept", (), 1)


@contextmanager
def server(handle):
    """Yields the port of a loopback server that gives each connection to `handle`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda connection, *_: handle(connection)) as made:
        made.daemon_threads, made.handle_error = True, lambda *_: None
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made.server_address[1]
        made.shutdown()


def error_of(browser, url):
    with pytest.raises(pywebmcp.PageError) as raised:
        browser.open(url)
    return str(raised.value)


def test_errors_name_their_cause(site, tmp_path):
    pem = tmp_path / "server.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*make, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    no_dns = wrapper(tmp_path / "browser", "--host-resolver-rules=MAP *.test ~NOTFOUND", "--no-proxy-server")
    with (
        pywebmcp.launch(browser=no_dns, timeout=2) as browser,
        server(lambda connection: tls.wrap_socket(connection, server_side=True)) as untrusted,
        socket.socket() as closed,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        closed.bind(("127.0.0.1", 0))
        for url, cause in {
            site.url + "/gate/never": "accepted the request",
            f"https://127.0.0.1:{silent.getsockname()[1]}": "reached no server",
            f"http://127.0.0.1:{closed.getsockname()[1]}": "connection was refused",
            "http://rooms.test": "DNS",
            f"https://127.0.0.1:{untrusted}": "does not trust its certificate",
            site.respond("/dropped", None): "closed the connection",
        }.items():
            assert cause in error_of(browser, url)


@pytest.mark.parametrize("headless", [True, False])
def test_a_proxy_that_asks_for_a_sign_in_is_named(tmp_path, headless):
    def refuse(connection):
        challenge = b'407 Sign in\r\nProxy-Authenticate: Basic realm="office"'
        status = b"403 No" if b"denied.test" in connection.recv(65536) else challenge
        connection.sendall(b"HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status)

    with screen(), server(refuse) as port:
        program = wrapper(tmp_path / "browser", f"--proxy-server=127.0.0.1:{port}")
        with pywebmcp.launch(browser=program, headless=headless) as browser:
            assert f"proxy at 127.0.0.1:{port} asks for a sign-in" in error_of(browser, "http://rooms.test")
            assert "asks for a sign-in" in error_of(browser, "https://rooms.test").partition("The proxy")[2]
            assert "The proxy refused" in error_of(browser, "https://denied.test")


@pytest.mark.slow
def test_a_page_that_is_still_starting_is_waited_for(browser, site):
    """It waits for a script, works, waits for its settings, and only then registers."""
    app = 'work(600); setTimeout(() => { work(600); gate("settings").then(() => add(0)) }, 50);'
    app += "const add = (n) => { tool(`t${n}`); if (n < 3) setTimeout(() => { work(250); add(n + 1) }) }"
    site.respond("/gate/app.js", body=app, Content_Type="text/javascript")
    page = browser.open(site.tools(f'{HELPERS} onload = () => setTimeout(load, 0, "/gate/app.js")'))
    threading.Timer(2.5, site.open_gate, ["app.js"]).start()
    threading.Timer(5.5, site.open_gate, ["settings"]).start()
    assert [tool.name for tool in page.tools()] == ["t0", "t1", "t2", "t3"]


def test_a_name_is_waited_for_while_the_page_is_busy(browser, site):
    steps = (
        'const step = (left) => left ? setTimeout(() => { work(400); step(left - 1) }, 20) : tool("late");'
    )
    page = browser.open(site.tools(f'{HELPERS} {steps} tool("early"); onload = () => step(10)'))
    assert page.call("late").output == "late"


def test_a_page_that_only_polls_is_not_waited_for(browser, site):
    page = browser.open(site.tools('gate("never"); setInterval(() => fetch(`/hit/poll?${Date.now()}`), 200)'))
    started = time.monotonic()
    assert page.tools().diagnosis.code == "no_tools"
    assert time.monotonic() - started < 8


def test_the_wait_for_a_start_ends_with_the_timeout(site):
    with pywebmcp.launch(timeout=3) as browser:
        page = browser.open(site.tools(f'{HELPERS} onload = () => setTimeout(load, 0, "/gate/never")'))
        assert page.tools().diagnosis.code == "still_starting"


LOCATE = "new Promise((done) => navigator.geolocation.getCurrentPosition(done, (error) => done(error.code)))"
CHOOSE = """new Promise((done) => Object.assign(document.createElement("input"),
  {type: "file", onchange: done, oncancel: () => done("none")}).click())"""
PASSKEY = "navigator.credentials.get({publicKey: {challenge: new Uint8Array(16)}})"


def call_with(browser, site, script):
    site.tools(f'tool("ask", async () => await {script}); tool("after")')
    page = browser.open(site.other)  # a passkey needs a host name
    outcome = outcome_of(page.call, "ask", timeout=10)
    assert page.call("after").output == "after"
    page.close()
    return outcome


@pytest.mark.slow
def test_a_prompt_in_a_window_ends_the_call(site, tmp_path):
    program = wrapper(tmp_path / "browser", "--use-fake-device-for-media-stream")
    with screen(), pywebmcp.launch(browser=program, headless=False, confirm=lambda request: True) as browser:
        for script, what in {
            "new Promise((done) => { onafterprint = done; print() })": "the print dialog",
            LOCATE: "use the location",
            "Notification.requestPermission()": "show notifications",
            "navigator.mediaDevices.getUserMedia({audio: true})": "use the microphone",
            "navigator.clipboard.readText()": "read the clipboard",
            CHOOSE: "a file chooser",
            "showOpenFilePicker()": "a file chooser",
        }.items():
            outcome = call_with(browser, site, script)
            assert (outcome.status, outcome.reason) == ("unknown", "browser_prompt"), script
            assert what in outcome.error
        assert "the print dialog" in call_with(browser, site, "print()").notices[0]


def test_a_passkey_prompt_ends_the_call_with_no_window_too(browser, site):
    outcome = call_with(browser, site, PASSKEY)
    assert (outcome.status, outcome.reason) == ("unknown", "browser_prompt")
    assert "passkey" in outcome.error


def test_what_the_browser_answers_by_itself_does_not_end_a_call(browser, site):
    asks = f"[print(), {LOCATE}, Notification.requestPermission(), {CHOOSE}]"
    script = f"Promise.all([...{asks}, new Promise((done) => setTimeout(done, 1500))])"
    assert call_with(browser, site, script).output == [None, 1, "denied", "none", None]
