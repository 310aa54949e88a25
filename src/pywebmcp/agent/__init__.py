"""Models that use a page's tools. Needs the `agent` extra, which is loaded on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pywebmcp.agent.chat import add_chat
    from pywebmcp.agent.loop import Run, ask
    from pywebmcp.agent.messages import Call, Result, Turn
    from pywebmcp.agent.models import ModelError, resolve_model
    from pywebmcp.agent.toolset import PageToolset

__all__ = ["Call", "ModelError", "PageToolset", "Result", "Run", "Turn", "add_chat", "ask", "resolve_model"]

_HOMES = {
    "chat": ("add_chat",),
    "loop": ("Run", "ask"),
    "messages": ("Call", "Result", "Turn"),
    "models": ("ModelError", "resolve_model"),
    "toolset": ("PageToolset",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                import_module(f"{__name__}.models").require_extra()
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
