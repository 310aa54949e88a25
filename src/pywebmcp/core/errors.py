"""The exceptions. Each message gives the cause, then what to do next."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pywebmcp.core.reasons import Reason

if TYPE_CHECKING:  # a warm command loads this module, and needs no Outcome
    from pywebmcp.core.outcome import Outcome


class WebMCPError(Exception):
    """The base of every error that pywebmcp raises."""

    exit_code = 1
    reason = Reason.ERROR


class ConfigError(WebMCPError):
    """An option, an environment variable or a configuration file has a mistake."""

    exit_code = 2
    reason = Reason.BAD_CONFIG


class BrowserError(WebMCPError):
    """No usable browser was found, or the browser has exited or disconnected."""

    exit_code = 6
    reason = Reason.NO_BROWSER


class PageError(WebMCPError):
    """A page could not be opened, or its tab is gone."""

    exit_code = 6

    def __init__(self, message: str, reason: Reason = Reason.UNREACHABLE) -> None:
        super().__init__(message)
        self.reason = reason


class CallError(WebMCPError):
    """A call ended as `failed`, `refused` or `unknown`. `outcome` says which."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome
        self.exit_code = outcome.exit_code
        self.reason = outcome.reason

    def __str__(self) -> str:
        return f"{self.outcome.status}: {self.outcome.error}"
