"""How a call to a site's tool ended, whichever road it came by."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from pywebmcp.core.results import REASON_KEY, STATUS_KEY
from pywebmcp.core.tools import Json


@dataclass(slots=True)
class Answer:
    status: Literal["ok", "failed", "refused", "waiting", "unknown"]
    reason: str
    http_status: int
    text: str
    """As JSON, the result if `ok` and the request to send if `waiting`. Otherwise a message to show."""
    fields: dict[str, str] = field(default_factory=dict)
    """What is wrong with each argument."""
    effects: Json = field(default_factory=dict)
    repeat: bool = False
    """Whether an earlier call had this idempotency key, so that nothing ran this time."""

    def as_error(self) -> Json:
        """An MCP-style result, because a browser drops the message of anything that a tool throws."""
        return {
            "content": [{"type": "text", "text": self.text}],
            "isError": True,
            "_meta": {STATUS_KEY: self.status, REASON_KEY: self.reason},
        }


def refused(reason: str, http_status: int, text: str) -> Answer:
    return Answer("refused", reason, http_status, text)


SIGN_IN = refused("sign_in_required", 401, "This tool needs a sign-in, and nobody is signed in.")
FORBIDDEN = refused("forbidden", 403, "This user is not allowed to use this tool.")
CROSS_SITE = refused("cross_site", 403, "Requests from other sites are refused.")
NO_SUCH_TOOL = refused("no_such_tool", 404, "This site has no such tool.")
CRASHED = Answer("failed", "server_error", 500, "The site had an internal error. Its log has the details.")
BAD_RESULT = Answer(
    "failed", "bad_result", 500, "The tool ran, but its result does not match its declared output schema."
)


def too_large(limit: int) -> Answer:
    return refused("too_large", 413, f"The request is past this site's limit of {limit:,} bytes. Send less.")


def invalid(fields: dict[str, str]) -> Answer:
    problems = "; ".join(f"{name}: {problem}" for name, problem in fields.items())
    return Answer("refused", "invalid_input", 422, f"Invalid input: {problems}", fields)


def from_http_error(status: int, text: str) -> Answer:
    """For a framework's own exception, such as `HTTPException` or `PermissionDenied`."""
    if status == 401:
        return SIGN_IN
    if status == 403:
        return refused("forbidden", 403, text or FORBIDDEN.text)
    return (
        Answer("failed", "tool_error", status, text or f"HTTP {status}") if 400 <= status < 500 else CRASHED
    )
