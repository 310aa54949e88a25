"""A display of the test's own, and a person's hands on it."""

import os
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def screen():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        patch.delenv("WAYLAND_DISPLAY", raising=False)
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
