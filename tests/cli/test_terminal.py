"""The commands as a person meets them, in a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest
from support.faces import WEBMCP
from support.site import DEADLINE

ESCAPES = r"\x1b]0;title\x07\x1b[2J\x9b2J\u202e[bold]"
PAY = """tool("pay", async () => (await hit("pay"), {rooms: [{name: "한라실", note: "%s"}]}), {
  description: "%s", annotations: {consequentialHint: true},
  inputSchema: {properties: {"%s": {}, ids: {type: "array", items: {type: "integer"}}}}})""".replace(
    "%s", ESCAPES
)


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.seen = descriptor, process, b""

    def read(self, until=None):
        """The screen's text up to some words, or to the end, without our own bold."""
        with suppress(OSError):  # how Linux says that the other end has closed
            while until is None or until.encode() not in self.seen:
                assert select.select([self.descriptor], [], [], DEADLINE)[0], self.seen
                if not (chunk := os.read(self.descriptor, 65536)):
                    break
                self.seen += chunk
        text = re.sub(r"\x1b\[[01]m|\r?\n", " ", self.seen.decode(errors="replace"))
        assert text.isprintable()
        return text


@contextmanager
def terminal(*words):
    ours, theirs = pty.openpty()
    environment = os.environ | {"COLUMNS": "200", "TERM": "xterm"}
    process = subprocess.Popen([*WEBMCP, *words], stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    try:
        yield Terminal(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_the_table_of_tools_is_inert(site):
    with terminal("tools", site.tools(PAY)) as screen:
        text = screen.read()
    assert all(part in text for part in (site.url, "(consequential)", "ids?: [integer]", r"\u202e[bold]"))


@pytest.mark.parametrize(("keys", "code", "runs"), [(b"y\n", 0, 1), (b"\n", 3, 0)])
def test_the_person_is_asked_first(site, keys, code, runs):
    with terminal("call", "pay", "to=\x1b[2J미나", "--url", site.tools(PAY)) as screen:
        question = screen.read("[y/N]")
        assert (site.url in question, "미나" in question, site.hits("pay")) == (True, True, 0)
        os.write(screen.descriptor, keys)
        text = screen.read()
        assert (screen.process.wait(DEADLINE), site.hits("pay")) == (code, runs)
    assert bool(re.search(r"name +note.*─.* 한라실 ", text)) == bool(runs)


def test_serve_explains_itself_and_stops_on_ctrl_c():
    with terminal("serve", "--isolated") as screen:
        screen.read("webmcp setup")
        os.write(screen.descriptor, b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
        screen.read('"result"')
        screen.process.send_signal(signal.SIGINT)
        assert "Traceback" not in screen.read()
        assert screen.process.wait(DEADLINE) == 0
