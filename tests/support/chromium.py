"""A Chromium that stands for the one that a person already has open, and a way to crash a tab."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager

from pywebmcp import sync
from pywebmcp.browser.chromium.executable import find_browser

QUIET = [
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def crash(page):
    """Kill the renderer of one of our pages."""
    sync._loop.get().call_soon_threadsafe(page._inner.tab.session.post, "Page.crash")


@contextmanager
def persons_browser(*arguments, native=False, folder=None, headless=True):
    """Yields its DevTools WebSocket URL. The arguments are flags, and a URL to open."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [
            *["--headless"] * headless,
            "--disable-gpu",
            "--remote-debugging-port=0",
            f"--user-data-dir={folder or profile}",
        ]
        flags += ["--no-sandbox"] * (os.geteuid() == 0) + ["--enable-blink-features=WebMCP"] * native
        command = [find_browser(os.environ.get("WEBMCP_BROWSER")), *QUIET, *flags, *arguments]
        environment = os.environ | {"TMPDIR": profile}
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=environment, process_group=0
        ) as process:
            try:
                yield next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            finally:
                os.killpg(process.pid, signal.SIGKILL)
