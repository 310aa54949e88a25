"""Remembering which origins have shown a tool that a rule denies."""

from __future__ import annotations

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from pywebmcp.bridge.approval import Approvals
from pywebmcp.core.policy import Policy
from pywebmcp.core.tools import Registration, Tool

_denied: WeakKeyDictionary[Approvals, dict[str, dict[str, Tool]]] = WeakKeyDictionary()
"""The denied tools that each origin has shown, for as long as the same rules are in use."""


def remember_denied(approvals: Approvals, policy: Policy, tools: Iterable[Registration]) -> None:
    """Another page of the origin, such as one that asks "Are you sure?", may do what such a tool does."""
    for tool in (each.tool for each in tools if policy.decide(each) == "deny"):
        _denied.setdefault(approvals, {}).setdefault(tool.origin, {})[tool.name] = tool


def denied_on(approvals: Approvals, origin: str) -> list[Tool]:
    return list(_denied.get(approvals, {}).get(origin, {}).values())
