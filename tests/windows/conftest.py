"""Our Windows code really runs here, in Wine. The browser is a stand-in that relays to Linux's Chromium."""

import os
import re
import shlex
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from support.browsers import real_browser


class Relay(socketserver.StreamRequestHandler):
    """Gives the stand-in's connection to a Chromium, as its DevTools pipe."""

    def handle(self):
        length = int.from_bytes(self.request.recv(4, socket.MSG_WAITALL), "little")
        line = self.request.recv(length, socket.MSG_WAITALL).decode("utf-16-le")
        words = shlex.split(re.sub(r'\\(?!")', "/", line))
        self.server.launches.append(words)
        # Chromium outlives the stand-in by a moment, so it must not write in the profile on drive C.
        profile = tempfile.mkdtemp(dir=self.server.profiles)
        flags = [word for word in words[1:] if not re.search("io-pipes|user-data-dir", word)]
        flags.append(f"--user-data-dir={profile}")
        flags += ["--password-store=basic", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.server.running += 1
        subprocess.run(
            ["/bin/sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh", real_browser(), *flags],
            stdin=self.request.fileno(),
            stderr=subprocess.DEVNULL,
        )
        self.server.running -= 1


class Windows(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, profiles):
        super().__init__(("127.0.0.1", 0), Relay)
        cache = Path(os.environ["TEST_APPS_CACHE"], "windows")
        self.drive, self.scripts = cache / "prefix/drive_c", cache / "venv/Scripts"
        self.profiles, self.launches, self.running = profiles, [], 0
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "WEBMCP", "LC_"))
        }
        self.environment = inherited | {"WEBMCP_HEADLESS": "1", "LC_ALL": "C.UTF-8"}

    def command(self, program, *args):
        return ["wine", str(self.scripts / f"{program}.exe"), *args]

    def run(self, program, *args, input=b""):
        # Not `communicate`, which would wait for what inherits the pipes in Wine, such as its services.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(self.command(program, *args), env=self.environment, **pipes) as process:
            process.stdin.write(input)
            process.stdin.close()
            process.wait()
            for pipe in (process.stdout, process.stderr):
                os.set_blocking(pipe.fileno(), False)
            said = [pipe.read() or b"" for pipe in (process.stdout, process.stderr)]
        return subprocess.CompletedProcess(args, process.returncode, *said)


@pytest.fixture(scope="session")
def windows(tmp_path_factory):
    """A Windows whose only browser is Edge, in its usual folder."""
    with Windows(tmp_path_factory.mktemp("profiles")) as windows:
        edge = windows.drive / "Program Files (x86)/Microsoft/Edge/Application/msedge.exe"
        edge.parent.mkdir(parents=True, exist_ok=True)
        source, port = Path(__file__).with_name("browser.c"), windows.server_address[1]
        subprocess.run(
            ["x86_64-w64-mingw32-gcc", f"-DPORT={port}", "-o", edge, source, "-lws2_32"], check=True
        )
        for stale in windows.drive.glob("users/*/AppData/Local/pywebmcp"):
            shutil.rmtree(stale)
        threading.Thread(target=windows.serve_forever, daemon=True).start()
        yield windows
        windows.shutdown()
