"""Importing only as much of the MCP SDK as a server on stdio uses.

`import mcp` loads the SDK's client, its HTTP stack and its high-level server, and builds several hundred
Pydantic models. That is most of our start. Here both are put off until something uses them. This relies
on the SDK's modules being importable one by one, so check it when the SDK is upgraded.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec

from pydantic import BaseModel


def _postpone(package: str) -> None:
    """Let a package's modules be imported alone. Its `__init__` runs when one of its own names is read."""
    if package in sys.modules or not ((spec := find_spec(package)) and (loader := spec.loader)):
        return
    module = sys.modules[package] = module_from_spec(spec)

    def load(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if (part := f"{package}.{name}") in sys.modules or find_spec(part):
            return import_module(part)
        del module.__getattr__
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = load


@contextmanager
def lean_sdk() -> Iterator[None]:
    """For a process that runs nothing but our server."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # the search reads every installed package
    for package in ("mcp", "mcp.server"):
        _postpone(package)
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
