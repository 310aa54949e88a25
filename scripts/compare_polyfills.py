"""Print the table in docs/polyfill.md: the behaviour suite against our polyfill and @mcp-b's.

Each case that fails is named on standard error.
"""

import gzip
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.runners import BEHAVIOURS, ROOT, Runner, behaviour_names

from pywebmcp.js import source

SECONDS_PER_CASE = 3
OURS = source("polyfill")
THEIRS = (ROOT / "node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js").read_text()
# It takes arguments only as JSON text, and that one difference would hide everything else about calls.
AS_TEXT = """
;{
  const context = document.modelContext, executeTool = context.executeTool.bind(context);
  context.executeTool = async (tool, input = {}, more) => executeTool(tool, JSON.stringify(input), more);
}"""
COLUMNS = {
    "Chromium's own": ("native", "", ""),
    "Ours, Chromium": ("chromium", OURS, ""),
    "Ours, Firefox": ("firefox", OURS, ""),
    "@mcp-b, Chromium": ("chromium", THEIRS, ""),
    "@mcp-b, given text arguments": ("chromium", THEIRS, AS_TEXT),
}
CASES = {file: behaviour_names(file) for file in BEHAVIOURS}


def passes(runner, title, file, name):
    result = runner.observe(file, name, SECONDS_PER_CASE)
    passed = result["observed"] in (result["expected"], result["native"])
    if not passed:
        print(f"{title}: {file}: {name}: {result['observed'][:200]}", file=sys.stderr)
    return passed


def column(title, browser, script, shim):
    with closing(Runner(browser, script + shim)) as runner:
        counts = [sum(passes(runner, title, file, name) for name in names) for file, names in CASES.items()]
    return [title, *counts, sum(counts), f"{len(gzip.compress(script.encode())):,}" if script else ""]


sizes = [len(names) for names in CASES.values()]
table = [
    ["Behaviours", *(file.capitalize() for file in CASES), "All", "Bytes, gzipped"],
    ["Cases", *sizes, sum(sizes), ""],
    *(column(title, *setup) for title, setup in COLUMNS.items()),
]
heading, *rows = zip(*table, strict=True)
for row in [heading, ["---"] * len(heading), *rows]:
    print("|", " | ".join(map(str, row)), "|")
