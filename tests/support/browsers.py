"""Stand-ins for the browser program, and a look at the processes that it leaves."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from support.site import DEADLINE

from pywebmcp.bridge.settings import load_settings
from pywebmcp.browser.chromium.executable import find_browser

STUB = """#!{python}
import os
from pywebmcp.browser.cdp.pipe import ENVELOPE, decode, encode
commands = open(3, "rb")
while head := commands.read(ENVELOPE.size):
    id = decode(commands.read(ENVELOPE.unpack(head)[1]))["id"]
    os.write(4, encode({{"id": id, "result": {{"product": "Chrome/{version}.0.1.2", "userAgent": ""}}}}))
"""


def real_browser():
    return find_browser(load_settings({}).browser)


def program(path, text="#!/bin/sh\nexit 1\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def wrapper(path, *flags, before=""):
    """The real browser with more flags. `before` is shell code that runs first."""
    return program(
        path, f'#!/bin/sh\n{before}\nexec {shlex.quote(real_browser())} "$@" {shlex.join(flags)}\n'
    )


def stub(path, version):
    """Answers every DevTools command with its version."""
    return program(path, STUB.format(python=sys.executable, version=version))


def session_of(leader):
    """The living processes of a session."""
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, session = stat.read_text().rpartition(")")[2].split()[:4]
            if int(session) == leader and state != "Z":
                members.append(int(stat.parent.name))
    return members


@contextmanager
def running(*command, **options):
    """A process that is killed at the end, with all that it started."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def eventually(check):
    """For what sends no event, such as the end of a process that is not our child."""
    deadline = time.monotonic() + DEADLINE
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.02)
