"""Stands for the person at a browser: reads a tab as a screen reader would, and clicks with the mouse."""

import json
import time
from contextlib import contextmanager
from itertools import count

from support.site import DEADLINE
from websockets.sync.client import connect


class Person:
    def __init__(self, socket):
        self._socket, self._ids, self._events = socket, count(1), []
        self.session = {}

    def send(self, method, **params):
        self._socket.send(
            json.dumps({"id": (id := next(self._ids)), "method": method, "params": params} | self.session)
        )
        while (message := self._receive()).get("id") != id:
            pass
        return message["result"]

    def _receive(self):
        message = json.loads(self._socket.recv(DEADLINE))
        self._events.append(message.get("method"))
        return message

    def find(self, words):
        """The node that says exactly this, once it is there and enabled. The tree tells of no changes."""
        deadline = time.monotonic() + DEADLINE
        while time.monotonic() < deadline:
            nodes = self.send("Accessibility.getFullAXTree")["nodes"]
            node = next((each for each in nodes if each.get("name", {}).get("value") == words), None)
            if node and all(each["name"] != "disabled" for each in node["properties"]):
                return node["backendDOMNodeId"]
        raise AssertionError(f"The page does not say {words!r}")

    def click(self, words):
        [quad] = self.send("DOM.getContentQuads", backendNodeId=self.find(words))["quads"]
        at = {"x": sum(quad[::2]) / 4, "y": sum(quad[1::2]) / 4, "button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, **at)

    def let_pass(self, milliseconds):
        self._events.clear()
        self.send("Emulation.setVirtualTimePolicy", policy="advance", budget=milliseconds)
        while "Emulation.virtualTimeBudgetExpired" not in self._events:
            self._receive()


@contextmanager
def person_at(endpoint, url):
    """At the tab whose address begins with `url`."""
    with connect(endpoint, max_size=None, max_queue=None, proxy=None) as socket:
        person = Person(socket)
        targets = person.send("Target.getTargets")["targetInfos"]
        [tab] = [each["targetId"] for each in targets if each["url"].startswith(url)]
        person.session = person.send("Target.attachToTarget", targetId=tab, flatten=True)
        yield person
