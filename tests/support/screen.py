"""A display of the test's own, and a person's hands on it."""

import os
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def screen(cookie=None):
    """With `cookie`, the path for a new file, it admits only programs whose XAUTHORITY names that file."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    if cookie:
        # An Xauthority record: any host, then address, display, scheme and secret, each after its length.
        parts = (b"", b"", b"MIT-MAGIC-COOKIE-1", os.urandom(16))
        cookie.write_bytes(b"\xff\xff" + b"".join(len(part).to_bytes(2) + part for part in parts))
        command += ["-auth", cookie]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        patch.delenv("WAYLAND_DISPLAY", raising=False)
        if cookie:
            patch.setenv("XAUTHORITY", str(cookie))
        try:
            yield
        finally:
            server.terminate()


def xdotool(*words):
    assert "DISPLAY" in os.environ
    subprocess.run(["xdotool", *map(str, words)], check=True, timeout=20, stdout=subprocess.DEVNULL)


def await_window(title):
    """A window bears the title of the tab that is in front."""
    xdotool("search", "--sync", "--onlyvisible", "--name", title)
