"""Reading the text that a tool returned."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from pywebmcp.core.limits import too_deep
from pywebmcp.core.outcome import Image, Outcome, Status
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

CHECK_FIRST = "It may have had effects: check the page's state before calling it again."

STATUS_KEY = "pywebmcp/status"
REASON_KEY = "pywebmcp/reason"

_CLAIMS: dict[str, tuple[Status, str]] = {
    "failed": ("failed", CHECK_FIRST),
    "refused": ("refused", "The page says that nothing ran. Remove the cause and call again."),
    "unknown": ("unknown", CHECK_FIRST),
}
_STRUCTURE = re.compile(r"\s*[\[{]")
_IMAGE_TYPE = re.compile(r"image/[a-z0-9.+-]{1,40}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_PART_TYPES = ("text", "image", "audio", "resource", "resource_link")
_ENVELOPE_KEYS = {"content", "isError", "structuredContent", "_meta", "resultType"}


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number


parse_json = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode


def decode(text: str) -> Any:
    """A JSON object or array as its value; any other text exactly as it is."""
    if not _STRUCTURE.match(text):
        return text
    try:
        value = parse_json(text)
    except (ValueError, RecursionError):
        return text
    return text if too_deep(value) else value


def read_result(text: str | None) -> Outcome:
    output: Any = None if text is None else decode(text)
    return _unwrap(output) if _is_envelope(output) else Outcome("ok", Reason.COMPLETED, output)


def _is_envelope(value: object) -> bool:
    """Whether this is an MCP-style result, as against data that has a `content` field of its own."""
    if not isinstance(value, dict) or not isinstance(parts := value.get("content"), list):
        return False
    return (value.keys() <= _ENVELOPE_KEYS or value.get("isError") is True) and all(
        isinstance(part, dict) and part.get("type") in _PART_TYPES for part in parts
    )


def _image(part: Json) -> Image | None:
    kind, data = str(part.get("mimeType")), str(part.get("data"))
    if part["type"] == "image" and _IMAGE_TYPE.fullmatch(kind) and len(data) % 4 == 0:
        return Image(kind, data) if _BASE64.fullmatch(data) else None
    return None


def _unwrap(result: Json) -> Outcome:
    images, values = [], []
    for part in result["content"]:
        if image := _image(part):
            images.append(image)
        else:
            text = part.get("text")
            values.append(decode(text) if isinstance(text, str) else part)
    output = values[0] if len(values) == 1 else values or result.get("structuredContent")
    if len(values) > 1 and all(isinstance(value, str) for value in values):
        output = "\n".join(values)
    structured = result.get("structuredContent")
    details: Json = {"images": tuple(images), "content": None if structured == output else structured}
    if not result.get("isError"):
        return Outcome("ok", Reason.COMPLETED, output, **details)
    meta = result["_meta"] if isinstance(result.get("_meta"), dict) else {}
    claim = str(meta.get(STATUS_KEY))
    status, advice = _CLAIMS.get(claim, _CLAIMS["failed"])
    reason = Reason.SIGN_IN_REQUIRED if meta.get(REASON_KEY) == Reason.SIGN_IN_REQUIRED else Reason.TOOL_ERROR
    cause = output if isinstance(output, str | None) else to_json(output)
    cause = cause or "The tool reported an error and gave no text."
    output = None if isinstance(output, str) else output
    return Outcome(status, reason, output, cause, advice, claimed=claim in _CLAIMS, **details)
