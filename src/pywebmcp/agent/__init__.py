"""Models that use a page's tools. Needs the `agent` extra, which is loaded on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pywebmcp.agent.chat import add_chat
    from pywebmcp.agent.loop import ask
    from pywebmcp.agent.models import ModelError, resolve_model
    from pywebmcp.agent.toolset import PageToolset

__all__ = ["ModelError", "PageToolset", "add_chat", "ask", "resolve_model"]

_HOMES = {"add_chat": "chat", "PageToolset": "toolset", "ask": "loop"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module(f"{__name__}.models").require_extra()
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'models')}"), name)
