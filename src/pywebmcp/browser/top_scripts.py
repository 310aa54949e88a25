"""Scripts that run in each top document of a tab, and that can be replaced while it is open."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from pywebmcp.browser.cdp.connection import CDPSession, ProtocolError
from pywebmcp.core.tools import Json


class TopScripts:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._added: list[tuple[str, asyncio.Future[Json | ProtocolError]]] = []
        """Each source, with the reply that has the browser's id for it."""
        self._replaced = False
        self._begun = False

    def replace(self, sources: Sequence[str]) -> None:
        """They run in order. Those from the first difference on also run at once."""
        self._replaced, self._begun = self._begun, True
        pairs = zip(self._added, sources, strict=False)
        same = next(
            (n for n, (old, new) in enumerate(pairs) if old[0] != new), min(len(self._added), len(sources))
        )
        for _, reply in self._added[same:]:
            if reply.done():
                self._remove(reply)
            else:
                reply.add_done_callback(self._remove)
        del self._added[same:]
        for source in sources[same:]:
            reply = asyncio.get_running_loop().create_future()
            script = {"source": source, "runImmediately": True}
            self._session.post("Page.addScriptToEvaluateOnNewDocument", script, reply.set_result)
            self._added.append((source, reply))

    def catch_up(self) -> None:
        """A document that comes back from the back-forward cache has missed what was replaced meanwhile."""
        for source, _ in self._added if self._replaced else ():
            self._session.post("Runtime.evaluate", {"expression": source, "silent": True})

    def _remove(self, reply: asyncio.Future[Json | ProtocolError]) -> None:
        if not isinstance(script := reply.result(), ProtocolError):
            self._session.post("Page.removeScriptToEvaluateOnNewDocument", script)
