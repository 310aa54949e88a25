"""What one contender is given for one turn."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers

WEBMCP = Path(sys.executable).with_name("webmcp")
TURN_SECONDS = 120


@dataclass(frozen=True)
class Stage:
    browser: str
    url: str
    works: frozenset[str]
    scratch: Path
    first_release: bool = False
    """Whether `webmcp` runs version 0.1.0 in place of this checkout."""

    @property
    def env(self) -> dict[str, str]:
        # The person's own settings could point a contender at another browser.
        settings = ("WEBMCP_", "AGENT_BROWSER_", "PLAYWRIGHT_", "PYTHONDONTWRITEBYTECODE")
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(settings)},
            "AGENT_BROWSER_EXECUTABLE_PATH": self.browser,
            "AGENT_BROWSER_SOCKET_DIR": str(self.scratch),
            "AGENT_BROWSER_IDLE_TIMEOUT_MS": "30000",
            "AGENT_BROWSER_NO_VERSION_CHECK": "1",
            "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1",
            "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS": "1",
            "DO_NOT_TRACK": "1",
        } | ({"PYTHONPATH": str(peers.first_release())} if self.first_release else {})

    def run(self, *command: str | Path, env: Mapping[str, str] = {}) -> str:
        """Run a command to its end and return what it printed."""
        done = subprocess.run(
            command,
            env={**self.env, **env},
            cwd=self.scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=TURN_SECONDS,
        )
        if done.returncode:
            raise RuntimeError(f"exit code {done.returncode}: {done.stdout[-500:]}{done.stderr[-1500:]}")
        return done.stdout

    @contextmanager
    def agent_browser(self) -> Iterator[Path]:
        """agent-browser's program. Its daemon and browser outlive it, so they are closed afterwards."""
        program = peers.agent_browser()
        try:
            yield program
        finally:
            self.run(program, "close")
