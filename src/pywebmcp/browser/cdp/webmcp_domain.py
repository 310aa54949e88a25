"""The `WebMCP` domain's account of how a call ended, as an outcome."""

from __future__ import annotations

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import read_result
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json


def parse_response(event: Json) -> Outcome:
    if event["status"] == "Completed":
        output = event.get("output")
        output = output() if callable(output) else output  # a pipe decodes it only when asked
        return read_result(output if isinstance(output, str) else to_json(output))
    if event["status"] == "Canceled":
        return Outcome("unknown", Reason.CANCELLED, cause=event.get("errorText") or "It was cancelled.")
    thrown = event.get("exception", {})
    message = str(thrown.get("description") or thrown.get("value") or "").partition("\n    at ")[0]
    return Outcome("failed", Reason.TOOL_ERROR, cause=event.get("errorText") or message or "The tool failed.")
