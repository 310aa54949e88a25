"""Running `webmcp check` in this process."""

import asyncio

from pywebmcp.bridge.settings import load_settings
from pywebmcp.checks.rules import choose_rules
from pywebmcp.checks.runner import Plan, check

ONE_RUNTIME = choose_rules(["result-null"], ["page-*-only"])
READS = """const reads = (name, execute, properties = {}, more = {}) => tool(name, execute, {
  annotations: {readOnlyHint: true}, inputSchema: {type: 'object', properties, required: Object.keys(properties)}, ...more});
"""


def run(url, options=None, **plan):
    return asyncio.run(check(load_settings(options or {}), url, Plan(**{"rules": ONE_RUNTIME} | plan)))


def by_tool(report, *prefixes):
    return {(each.place.tool, each.id) for each in report.findings if each.id.startswith(prefixes)}
