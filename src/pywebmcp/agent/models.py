"""From a model's name to a Pydantic AI model. This module loads without the extra."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pywebmcp.core.errors import ConfigError, WebMCPError
from pywebmcp.core.reasons import Reason

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_TIMEOUT = 120.0

_HOW_TO_NAME = (
    "Give --model PROVIDER:NAME, or --model NAME --base-url URL for an OpenAI-compatible server "
    "(or set WEBMCP_MODEL and WEBMCP_BASE_URL)."
)


class ModelError(WebMCPError):
    """The model gave no usable answer. The message may quote the provider."""

    reason = Reason.MODEL_ERROR


class ContextFull(ModelError):
    """The conversation and the tools are more than the model can read."""


class CallAsText(ModelError):
    """The model wrote a call into its answer, and the server did not turn that into a call."""


def require_extra() -> None:
    if not find_spec("pydantic_ai"):
        raise ConfigError(
            "Using a model needs the agent extra. In a clone of pywebmcp, run: pip install '.[agent]'"
        )


def _variable(name: str) -> str:
    return os.environ.get(f"WEBMCP_{name}", "").strip()


def model_is_configured() -> bool:
    return bool(_variable("MODEL"))


def request_timeout(given: float | None = None) -> float:
    """Seconds for one request to a model, its retries included."""
    if given is not None:
        return given
    if not (text := _variable("MODEL_TIMEOUT")):
        return _TIMEOUT
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", text) or not float(text):
        raise ConfigError(f"WEBMCP_MODEL_TIMEOUT is {text!r}. Give a number of seconds above 0, like 600.")
    return float(text)


def resolve_model(name: str | None = None, base_url: str | None = None) -> Model:
    """`provider:name`, or with `base_url` any name that an OpenAI-compatible server knows.

    They default to `WEBMCP_MODEL` and `WEBMCP_BASE_URL`. A model belongs to one event loop.
    """
    require_extra()
    name, base_url = (name or _variable("MODEL")).strip(), (base_url or _variable("BASE_URL")).strip()
    if not name:
        raise ConfigError(f"No model is named. {_HOW_TO_NAME}")
    if base_url and not re.fullmatch(r"https?://[^\s/]+\S*", base_url):
        raise ConfigError(
            "The base URL is not an http or https URL. Write it like http://localhost:11434/v1."
        )
    if not base_url and ":" not in name:
        raise ConfigError(f"The model {name!r} has no provider. {_HOW_TO_NAME}")

    from pydantic_ai.models import infer_model

    try:
        return _compatible(name, base_url) if base_url else infer_model(name)
    except Exception as error:  # each provider's SDK has errors of its own
        raise ConfigError(f"The model {name!r} cannot be used: {error}\n{_HOW_TO_NAME}") from error


def _compatible(name: str, base_url: str) -> Model:
    from pydantic_ai.providers.openai import OpenAIProvider

    from pywebmcp.agent.compatible import CompatibleModel

    # Never left to default to OPENAI_API_KEY, which is not this server's to see.
    provider = OpenAIProvider(base_url=base_url, api_key=_variable("API_KEY") or "none")
    return CompatibleModel(name.removeprefix("openai:"), provider=provider)
