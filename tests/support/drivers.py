"""Two small browser drivers that share no code with the bridge: `open` a page, then `evaluate` in it."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from queue import SimpleQueue

from websockets.sync.client import connect

from pywebmcp.browser.chromium.executable import find_browser

DEADLINE = 60


class ScriptError(Exception):
    """The script threw, or the browser refused the command."""


class Driver:
    def __init__(self):
        self._cleanup = ExitStack()
        self.profile = self._cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self._ids = count(1)
        self._events = []

    def _start(self, command, path="", **env):
        process = subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
            env=os.environ | env,
        )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(os.killpg, process.pid, signal.SIGKILL)
        addresses = SimpleQueue()

        def drain():
            with process.stderr:
                for line in process.stderr:
                    if "listening on ws://" in line:
                        addresses.put(line.split()[-1])

        threading.Thread(target=drain, daemon=True).start()
        address = addresses.get(timeout=DEADLINE) + path
        self._socket = self._cleanup.enter_context(
            connect(address, max_size=None, proxy=None, ping_interval=None)
        )

    def _receive(self):
        return json.loads(self._socket.recv(DEADLINE))

    def send(self, method, params, **envelope):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params, **envelope}))
        while (message := self._receive()).get("id") != number:
            self._events.append(message)
        if "error" in message:
            raise ScriptError(message)
        return message["result"]

    def evaluate(self, function, *args):
        """Call a JavaScript function, given as source, and await it. Arguments and result travel as JSON."""
        call = f"({function})(...JSON.parse({json.dumps(json.dumps(args))}))"
        return json.loads(self._evaluate(f"(async () => JSON.stringify([await {call}]))()"))[0]

    def close(self):
        with suppress(ProcessLookupError):
            self._cleanup.close()


class Chromium(Driver):
    def __init__(self, *flags):
        super().__init__()
        self._start(
            [
                find_browser(os.environ.get("WEBMCP_BROWSER")),
                f"--user-data-dir={self.profile}",
                "--headless",
                "--no-sandbox",
                "--disable-gpu",
                "--remote-debugging-port=0",
                "--no-first-run",
                "--no-startup-window",
                "--no-proxy-server",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-breakpad",
                "--disable-features=BackForwardCache",
                "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
                *flags,
            ]
        )
        target = self.send("Target.createTarget", {"url": "about:blank"})
        self._session = self.send("Target.attachToTarget", target | {"flatten": True})["sessionId"]
        self.command("Page.enable")
        self.command("Page.setLifecycleEventsEnabled", enabled=True)
        self.command("Emulation.setFocusEmulationEnabled", enabled=True)

    def command(self, method, **params):
        return self.send(method, params, sessionId=self._session)

    def open(self, url):
        self._events.clear()
        loader = self.command("Page.navigate", url=url)["loaderId"]
        while True:
            event = (self._events.pop(0) if self._events else self._receive()).get("params", {})
            if (event.get("name"), event.get("loaderId")) == ("load", loader):
                return

    def _evaluate(self, expression):
        reply = self.command("Runtime.evaluate", expression=expression, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise ScriptError(reply["result"].get("description", reply["result"]))
        return reply["result"]["value"]


FIREFOX_PREFS = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.sessionhistory.max_total_viewers": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "focusmanager.testmode": True,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


class Firefox(Driver):
    def __init__(self):
        super().__init__()
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        assert program, "Firefox is missing. Run scripts/install --dev."
        prefs = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in FIREFOX_PREFS.items()
        )
        Path(self.profile, "user.js").write_text("".join(prefs))
        self._start(
            [program, "--headless", "--no-remote", "--profile", self.profile, "--remote-debugging-port", "0"],
            "/session",
            HOME=self.profile,
            MOZ_CRASHREPORTER_DISABLE="1",
        )
        self.send("session.new", {"capabilities": {}})
        self.context = self.send("browsingContext.create", {"type": "tab"})["context"]

    def open(self, url):
        self.send("browsingContext.navigate", {"context": self.context, "url": url, "wait": "complete"})

    def _evaluate(self, expression):
        target = {"context": self.context}
        reply = self.send(
            "script.evaluate", {"expression": expression, "target": target, "awaitPromise": True}
        )
        if reply["type"] != "success":
            raise ScriptError(reply["exceptionDetails"]["text"])
        return reply["result"]["value"]
