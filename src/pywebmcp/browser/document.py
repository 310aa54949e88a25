"""One document in a tab, and the conversation with our agent script inside it."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pywebmcp.browser.cdp.connection import CDPSession, ProtocolError
from pywebmcp.browser.messages import parse_answer, parse_page
from pywebmcp.browser.scripts import AGENT, actions_source, scan_source
from pywebmcp.core.events import Answer
from pywebmcp.core.feedback import PageState
from pywebmcp.core.results import decode
from pywebmcp.core.tools import Hints, Json, Registration, Tool

_GESTURE_LASTS = 1.0


class TargetClosed(Exception):
    """The document went away, or its scripts kept ours from answering."""


def _value(reply: Json | ProtocolError) -> Any:
    """What a script gave, or a `TargetClosed`."""
    if isinstance(reply, ProtocolError):
        return TargetClosed(str(reply))
    if details := reply.get("exceptionDetails"):
        return TargetClosed(details.get("exception", {}).get("description", ""))
    return reply["result"].get("value")


def _call(function: str, args: tuple[Any, ...]) -> Json:
    return {"functionDeclaration": function, "arguments": [{"value": arg} for arg in args]}


def _add_file_parameter(schema: Json, field: Json) -> None:
    name, about = str(field["name"]), str(field["description"]).rstrip(".")
    takes = (
        "The whole paths of local files, one on each line."
        if field["multiple"]
        else "A local file's whole path."
    )
    parameter = {"type": "string", "description": f"{about}. {takes}".removeprefix(". ")}
    schema["properties"] = schema.get("properties", {}) | {name: parameter}
    if field["required"] and name not in schema.setdefault("required", []):
        schema["required"] += [name]


class Element(NamedTuple):
    """An element, by the number that its document gave it."""

    document: Document
    number: int


@dataclass(frozen=True, slots=True)
class Listing:
    registrations: list[Registration]
    registering: bool
    """The page has said, through `waitForToolsUntil`, that more is coming."""
    cut: bool = False
    """It has more tools than we take."""
    first_api: frozenset[str] = frozenset()
    """The names that it registered only through `navigator.modelContext`."""


@dataclass(eq=False)
class Document:
    session: CDPSession
    context: int
    unique_context: str
    frame: str
    origin: str
    top: bool
    gesture_at: float = -_GESTURE_LASTS
    equipped: bool = False
    owner: Element | None = None
    """The frame element that holds it, once that is known."""
    clock_offset: float = 0
    """What to add to our clock to get the browser's, in milliseconds. It errs toward too little."""

    def now(self) -> float:
        """What `Date.now()` gives in the document, which may be on another machine."""
        return time.time() * 1000 + self.clock_offset

    def _params(self, **what: Any) -> Json:
        return {"uniqueContextId": self.unique_context, "awaitPromise": True, "returnByValue": True, **what}

    def _post(
        self, function: str, args: tuple[Any, ...], on_value: Callable[[Any], None], **extra: Any
    ) -> None:
        """Call a function in the document. `on_value` gets its value, or a `TargetClosed`."""
        params = self._params(**_call(function, args), **extra)
        self.session.post("Runtime.callFunctionOn", params, lambda reply: on_value(_value(reply)))

    async def _run(self, method: str, **what: Any) -> Any:
        try:
            reply = await self.session.send(method, self._params(**what))
        except ProtocolError as error:
            raise TargetClosed(str(error)) from error
        if isinstance(value := _value(reply), TargetClosed):
            raise value
        return value

    async def _evaluate(self, function: str, *args: Any) -> Any:
        return await self._run("Runtime.callFunctionOn", **_call(function, args))

    async def run_script(self, name: str, *args: Any) -> Any:
        """Run one of our one-function scripts."""
        return await self._evaluate(scan_source(name), *args)

    async def run_with_listeners(self, name: str) -> Any:
        """Pass one of them the DevTools console's `getEventListeners`, since a page cannot list listeners."""
        expression = f"({scan_source(name)})(getEventListeners)"
        return await self._run("Runtime.evaluate", expression=expression, includeCommandLineAPI=True)

    async def ask(self, method: str, *args: Any) -> Any:
        return await self._evaluate(f"{AGENT}.{method}", *args)

    async def describe(self) -> PageState:
        try:
            return parse_page(await self.ask("describePage"))
        except (TypeError, KeyError) as error:
            raise TargetClosed("The page's scripts garbled its description") from error

    async def fallback(self, method: str, *args: Any) -> Any:
        """Ask the fallback's scripts, which a document gets when it first needs them."""
        if not self.equipped:
            self.equipped = True
            self._post(actions_source(), (), lambda value: None)
        return await self.ask("fallback", method, *args)

    async def frame_in(self, number: int) -> str:
        """The id of the frame that an element of the outline holds."""
        element = {"expression": f"{AGENT}.fallback('element', {number:d})"}
        try:
            found = await self.session.send(
                "Runtime.evaluate", element | {"uniqueContextId": self.unique_context}
            )
            handle = {"objectId": found["result"]["objectId"]}
            described = self.session.send("DOM.describeNode", handle)
            self.session.post("Runtime.releaseObject", handle)
            return str((await described)["node"]["frameId"])
        except (ProtocolError, KeyError) as error:
            raise TargetClosed(str(error)) from error

    async def pass_node(self, node: int, method: str) -> None:
        """Give one of the fallback's methods the element that has this id in the browser."""
        try:
            where = {"backendNodeId": node, "executionContextId": self.context}
            handle = {"objectId": (await self.session.send("DOM.resolveNode", where))["object"]["objectId"]}
            function = f"function () {{ {AGENT}.fallback('{method}', this) }}"
            await self.session.send("Runtime.callFunctionOn", handle | {"functionDeclaration": function})
            self.session.post("Runtime.releaseObject", handle)
        except ProtocolError as error:
            raise TargetClosed(str(error)) from error

    async def scripts_mention(self, texts: list[str]) -> set[str]:
        """Which regular expressions match a line in the script files of this document, the top one."""
        found: set[str] = set()
        with suppress(ProtocolError):
            tree = (await self.session.send("Page.getResourceTree"))["frameTree"]
            for url in [each["url"] for each in tree["resources"] if each["type"] == "Script"]:
                for text in set(texts) - found:
                    search = {"frameId": self.frame, "url": url, "query": text}
                    options = {"caseSensitive": True, "isRegex": True}
                    if (await self.session.send("Page.searchInResource", search | options))["result"]:
                        found.add(text)
        return found

    def tell(self, method: str, *args: Any, gesture: bool = False) -> None:
        self._post(f"{AGENT}.{method}", args, lambda value: None, userGesture=gesture)

    async def list_tools(self) -> Listing:
        listing = await self.ask("list")
        try:
            self.clock_offset = listing["now"] - time.time() * 1000
            registrations = [self._registration(each) for each in listing["tools"]]
            first_api = frozenset(map(str, listing["firstApi"]))
            return Listing(registrations, listing["registering"], listing["cut"] is True, first_api)
        except (TypeError, KeyError) as error:
            raise TargetClosed("The page's scripts garbled the list") from error

    def _registration(self, listed: Json) -> Registration:
        schema, output = (decode(listed[key] or "") for key in ("input", "output"))
        input_schema = schema if isinstance(schema, dict) else {"type": "object", "properties": {}}
        files = listed.get("files") or ()
        for field in files:
            _add_file_parameter(input_schema, field)
        tool = Tool(
            name=str(listed["name"]),
            description=str(listed["description"]),
            origin=self.origin,
            input_schema=input_schema,
            hints=Hints(
                *(listed[key] is True for key in ("readOnly", "consequential", "untrusted", "debugging"))
            ),
            title=str(listed["title"]),
            output_schema=output if isinstance(output, dict) else None,
            form=listed["form"] if listed.get("form") in ("auto", "manual") else None,
        )
        return Registration(
            tool,
            version=listed["version"],
            serial=listed["serial"],
            hints_kept=listed["hintsKept"] is True,
            passwords=frozenset(map(str, listed.get("passwords") or ())),
            # `decode` leaves an object as text only when it nests too deep.
            oversized=listed["input"] == "" or (isinstance(schema, str) and schema.startswith("{")),
            files=tuple(str(field["name"]) for field in files),
        )

    def start_call(
        self,
        id: str,
        registration: Registration,
        input: str,
        seconds: float,
        *,
        exact: bool,
        on_end: Callable[[Answer | None], None],
    ) -> None:
        """Run a tool unless it has changed, or with `exact` been registered anew. None means no answer.

        A page that is busy for `seconds` does not start it afterwards.
        """
        # A call stands for a click, so it may open a window. Activation is dear, and lasts a while.
        now = time.monotonic()
        if gesture := now - self.gesture_at >= _GESTURE_LASTS:
            self.gesture_at = now
        expected = ("serial", registration.serial) if exact else ("version", registration.version)
        args = id, registration.tool.name, *expected, input, self.now() + seconds * 1000
        self._post(f"{AGENT}.call", args, lambda value: on_end(parse_answer(value)), userGesture=gesture)

    def post(self, function: str, *args: Any, on_end: Callable[[Answer | None], None] | None = None) -> None:
        """Call a function of another script of ours. With `on_end`, it is a call and gives an answer."""
        self._post(function, args, lambda value: on_end(parse_answer(value)) if on_end else None)

    def gesture_spent(self) -> None:
        self.gesture_at = -_GESTURE_LASTS
