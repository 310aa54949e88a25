"""What the apps share: a process on loopback, with a temporary folder for its data."""

import os
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

CACHE = Path(os.environ.get("TEST_APPS_CACHE") or Path(__file__).parents[2] / ".cache/apps").resolve()
USER, PASSWORD = "mina", "correct-horse-7"


def eventually(check, seconds=10):
    """Repeat `check` until its assertions hold. An app has no event that says that its data has changed."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except (AssertionError, httpx.TransportError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class App:
    """A subclass has `name`, `program`, `sign_in_path`, `prepare`, `seed` and `sign_in`."""

    database = "db.sqlite3"

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = folder
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=30)
        environment = {"HOME": str(folder), "PATH": f"{self.program.parent}:{os.defpath}", "LANG": "C.UTF-8"}
        self.process_options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL}

    @classmethod
    @contextmanager
    def running(cls):
        assert cls.program.exists(), f"{cls.program} is missing. Run scripts/test-apps, which installs it."
        with tempfile.TemporaryDirectory(prefix=f"{cls.name}-") as folder:
            app = cls(Path(folder))
            command = [cls.program, *app.prepare()]
            with app.http, (app.folder / "server.log").open("w") as log:
                app.process = subprocess.Popen(command, stdout=log, stderr=log, **app.process_options)
                try:
                    eventually(app._answers, seconds=90)
                    app.seed()
                    yield app
                finally:
                    app.process.terminate()
                    app.process.wait()

    def _answers(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.name} stopped:\n{(self.folder / 'server.log').read_text()}")
        assert self.http.get(self.sign_in_path).status_code < 400

    def reset(self):
        """Undo what earlier tasks did, where that would disturb the next one."""

    def run(self, *arguments):
        """Run the app's program to its end, and return what it printed."""
        done = subprocess.run(
            [self.program, *arguments], capture_output=True, text=True, **self.process_options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def request(self, method, path, **options):
        """The JSON answer of the app's own API."""
        answer = self.http.request(method, path, **options)
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text[:300]}"
        return answer.json() if answer.content else None

    def rows(self, query, *parameters):
        """Run a query on the app's SQLite database."""
        with closing(sqlite3.connect(self.folder / self.database)) as database, database:
            return database.execute(query, parameters).fetchall()
