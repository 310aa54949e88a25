"""The JavaScript that the bridge puts into documents."""

from __future__ import annotations

import json
import os
from functools import cache

from pywebmcp import js
from pywebmcp.core import limits
from pywebmcp.core.secrets import NOT_SECRET_NAME, SECRET_AUTOCOMPLETE, SECRET_NAME

# A top-level `const` cannot be listed by any script, so a random name keeps the agent from the page.
AGENT = f"a{os.urandom(12).hex()}"
SUPPLIED = f"s{os.urandom(12).hex()}"
CHANNEL = f"c{os.urandom(12).hex()}"


@cache
def polyfill_source() -> str:
    """Our polyfill, for a document that has run no script yet. It stands down where WebMCP is on."""
    polyfill = js.with_builtins(f"(() => {{{js.source('polyfill')}}})()")
    return f"const {SUPPLIED} = true; {polyfill}"


@cache
def agent_source() -> str:
    settings = {
        "channel": CHANNEL,
        "maxTools": limits.MAX_TOOLS,
        "maxSchema": limits.MAX_SCHEMA_CHARS,
        "maxResult": limits.MAX_RESULT_CHARS,
        "secrets": [each.pattern for each in (SECRET_NAME, NOT_SECRET_NAME, SECRET_AUTOCOMPLETE)],
    }
    first = f"typeof {SUPPLIED} !== 'undefined'"
    scope = f"{{...{json.dumps(settings)}, first: {first}}}"
    agent = js.with_builtins(f"((settings) => {js.source('injected')})({scope})")
    return f"'use strict'; const {AGENT} = {agent};"


def _late(function: str) -> str:
    """A function that we send to a document whose own scripts have run."""
    return f"(...args) => {js.with_builtins(function, f'{AGENT}.builtins')}(...args)"


def scan_source(name: str) -> str:
    """A function that reads something from a document, and leaves nothing behind."""
    return _late(js.source(name))


def actions_source() -> str:
    """A function that gives the agent the scripts for reading and acting."""
    return _late(f"() => {AGENT}.equip((injected) => {js.source('actions')})")
