"""`read` and `act` through the `webmcp` command, so that any task can run there."""

import json
from types import SimpleNamespace

from support.faces import webmcp


class CliPage:
    def goto(self, url):
        self._run("open", url, "--isolated")

    def read(self, offset=0):
        return self._run("read", "--offset", str(offset))

    def act(self, action, ref=None, text=None):
        return self._run("act", action, *[each for each in (ref, text) if each is not None])

    def close(self):
        self._run("close")

    def _run(self, *words):
        done = webmcp(*words, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        reply = json.loads(done.stdout)
        return SimpleNamespace(output=reply.get("output"), advice=reply.get("next"))
