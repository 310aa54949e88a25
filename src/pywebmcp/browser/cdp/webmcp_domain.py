"""Hearing of every call in a tab, whoever makes it. Off by default, as it sends each result twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from pywebmcp.browser.cdp.connection import Session
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.results import read_result
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

_STIRS = ("Page.navigatedWithinDocument", "Page.javascriptDialogOpening", "Page.javascriptDialogClosed")


def _outcome(event: Json) -> Outcome:
    if event["status"] == "Completed":
        output = event.get("output")
        return read_result(output if isinstance(output, str) else to_json(output))
    if event["status"] == "Canceled":
        return Outcome("unknown", "cancelled", cause=event.get("errorText") or "It was cancelled.")
    thrown = event.get("exception", {})
    message = str(thrown.get("description") or thrown.get("value") or "").partition("\n    at ")[0]
    return Outcome("failed", "tool_error", cause=event.get("errorText") or message or "The tool failed.")


@dataclass(frozen=True, slots=True)
class CallMonitor:
    on_call: Callable[[str, str, str, str], None]
    """Gets an id, the frame, the tool's name and its input as JSON text."""
    on_answer: Callable[[str, Outcome], None]
    """May come twice for one id, or never."""
    on_stir: Callable[[], None]
    """The URL or the dialog has changed."""

    def prepare(self, session: Session) -> None:
        session.post("WebMCP.enable")

    def on_event(self, method: str, event: Json) -> None:
        if method == "WebMCP.toolInvoked":
            self.on_call(event["invocationId"], event["frameId"], event["toolName"], event["input"])
        elif method == "WebMCP.toolResponded":
            self.on_answer(event["invocationId"], _outcome(event))
        elif method in _STIRS:
            self.on_stir()
