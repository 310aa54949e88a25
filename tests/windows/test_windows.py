import json
import os
import subprocess
import threading

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from support.browsers import eventually
from support.faces import McpClient
from support.site import response

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

TEXT = "한라실 é 🙂 %PATH% *"
TOOLS = """
let count = 0;
tool("echo", (input) => input, {annotations: {readOnlyHint: true}});
tool("count", () => ++count, {annotations: {readOnlyHint: true}});
"""

# A client that dies while another process holds the server's input open, so that no end of input comes.
CLIENT = """
import os, subprocess, sys, urllib.request
subprocess.Popen(sys.argv[2:], stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1])
os._exit(0)
"""


def test_one_call_takes_and_gives_utf_8(windows, site):
    assert windows.run("python", "-c", "import sys; print(sys.stdout.encoding)").stdout.strip() == b"cp1252"
    piped = json.dumps({"room": TEXT}, ensure_ascii=False).encode("utf-8-sig")
    done = windows.run(
        "webmcp", "call", "echo", "--input", "-", "--json", "--url", site.tools(TOOLS), input=piped
    )
    assert done.returncode == 0, done
    assert json.loads(done.stdout)["output"] == {"room": TEXT}
    assert TEXT.encode() in done.stdout
    assert {"--do-not-de-elevate", "--edge-skip-compat-layer-relaunch"} <= set(windows.launches[-1])
    (profile,) = [flag.partition("=")[2] for flag in windows.launches[-1] if "--user-data-dir" in flag]
    folder = windows.drive / profile.removeprefix("C:/")
    assert (folder.parent.exists(), folder.exists()) == (True, False)
    eventually(lambda: windows.running == 0)


def test_the_background_browser_keeps_its_page(windows, site):
    try:
        opened = windows.run("webmcp", "open", site.page("<input aria-label=Room>", TOOLS))
        assert opened.returncode == 0, opened
        assert [windows.run("webmcp", "call", "count").stdout.strip() for _ in range(2)] == [b"1", b"2"]
        assert json.loads(windows.run("webmcp", "call", "echo", f"room={TEXT}").stdout) == {"room": TEXT}
        assert b"a1" in windows.run("webmcp", "read").stdout
        assert (
            windows.run("webmcp", "act", "type", "a1", "-", "--yes", input=f"{TEXT}\r\n".encode()).returncode
            == 0
        )
        assert TEXT.encode() in windows.run("webmcp", "read").stdout
    finally:
        closed = windows.run("webmcp", "close", "--json")
    assert json.loads(closed.stdout)["closed"]
    eventually(lambda: windows.running == 0)


def test_the_mcp_server_calls_a_tool(windows, site):
    # Python cannot start in Wine with pytest's file as its standard error.
    args = ["-c", 'exec "$@" 2>/dev/null', "sh", *windows.command("webmcp", "serve")]
    server = StdioServerParameters(command="sh", args=args, env=windows.environment)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as connected:
        client = McpClient(portal, connected)
        assert client("open_page", url=site.tools(TOOLS))["status"] == "ok"
        assert client.call("echo", room=TEXT)["output"] == {"room": TEXT}
    eventually(lambda: windows.running == 0)


@pytest.mark.parametrize("words", [["webmcp.exe"], ["python.exe", "-m", "pywebmcp"]], ids=" ".join)
def test_the_mcp_server_ends_when_its_client_has_gone(windows, site, words):
    opened, die = threading.Event(), threading.Event()
    url = site.handle("/", lambda request: opened.set() or response())
    last_request = site.handle("/die", lambda request: die.wait() and response())
    server = [f"Z:{windows.scripts / words[0]}", *words[1:], "serve", "--isolated", url]
    command = windows.command("python", "-c", CLIENT, last_request, *server)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=windows.environment, **pipes) as client:
        try:
            assert opened.wait(120)
            assert windows.running == 1
        finally:
            die.set()
        assert client.wait() == 0
        eventually(lambda: windows.running == 0)
        # A pipe breaks once its last reader, which is the server, has ended.
        eventually(lambda: is_broken(client.stdin))


def is_broken(pipe):
    try:
        os.write(pipe.fileno(), b" ")
    except BrokenPipeError:
        return True
    return False


def test_edge_is_found_with_few_variables(windows):
    script = (
        "import os, subprocess, sys;"
        "kept = {name: os.environ[name] for name in ('PATH', 'SYSTEMROOT', 'USERPROFILE', 'TEMP')};"
        "sys.exit(subprocess.call([sys.executable, '-m', 'pywebmcp', 'doctor', '--json'], env=kept))"
    )
    done = windows.run("python", "-c", script)
    assert done.returncode == 0, done
    assert (
        json.loads(done.stdout)[0]["finding"]
        == r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe"
    )
