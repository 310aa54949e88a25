"""How each document of a tab was served and embedded, for `core.permissions_policy` to judge."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urljoin

from pywebmcp.browser.cdp.connection import CDPSession, ProtocolError
from pywebmcp.browser.document import Document
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.permissions_policy import HEADERS, Denial, Level, denial
from pywebmcp.core.tools import Json

_KEPT_RESPONSES = 1000


def _frames(tree: Json) -> Iterator[Json]:
    yield tree["frame"]
    for child in tree.get("childFrames", ()):
        yield from _frames(child)


class Embedding:
    def __init__(self, documents: dict[str, Document]) -> None:
        self._documents = documents
        self._headers: dict[str, dict[str, str]] = {}

    def on_response(self, event: Json) -> None:
        headers = {name.lower(): value for name, value in event["response"]["headers"].items()}
        kept = {name: headers[name] for name in HEADERS if name in headers}
        if "tools" in kept.get("permissions-policy", "") or "?0" in kept.get("origin-agent-cluster", ""):
            self._headers[event["loaderId"]] = kept
            if len(self._headers) > _KEPT_RESPONSES:
                del self._headers[next(iter(self._headers))]

    async def denial(self, document: Document) -> Denial | None:
        top = next((each for each in self._documents.values() if each.top), None)
        if not self._headers and (document.top or (top and document.origin == top.origin != OPAQUE)):
            return None
        try:
            return denial(await self._chain(document))
        except (ProtocolError, KeyError):  # some part of the chain has gone
            return "NotAllowedError"

    async def _chain(self, document: Document) -> list[Level]:
        frame = await self._frame(document.session, document.frame)
        headers = self._headers.get(frame["loaderId"], {})
        if document.top:
            return [Level(document.origin, headers)]
        parent = self._documents[frame["parentId"]]
        owner = await parent.session.send("DOM.getFrameOwner", {"frameId": document.frame})
        node = await parent.session.send("DOM.describeNode", {"backendNodeId": owner["backendNodeId"]})
        pairs = node["node"].get("attributes", [])
        attributes = dict(zip(pairs[::2], pairs[1::2], strict=True))
        if "allow-same-origin" not in attributes.get("sandbox", "allow-same-origin"):
            source = OPAQUE
        elif "srcdoc" in attributes or attributes.get("src", "about:").startswith("about:"):
            source = parent.origin
        else:
            source = origin_of(urljoin(f"{parent.origin}/", attributes["src"].strip()))
        return [
            *await self._chain(parent),
            Level(document.origin, headers, attributes.get("allow", ""), source),
        ]

    async def _frame(self, session: CDPSession, id: str) -> Json:
        tree = (await session.send("Page.getFrameTree"))["frameTree"]
        return {frame["id"]: frame for frame in _frames(tree)}[id]
