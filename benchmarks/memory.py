"""Memory (PSS) of a browser, a context and a tab, on Linux: `python -m benchmarks.memory [URL]`."""

import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import pywebmcp
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

COUNT = 20
SETTLE = 3


def family(pid):
    yield pid
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in task.read_text().split():
                yield from family(child)


def megabytes():
    """This process and all below it. PSS splits a shared page among its users, so the sum is fair."""
    time.sleep(SETTLE)
    total = 0
    for pid in family("self"):
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return total / 1024


def measure(url):
    last = megabytes()

    def row(what, count=1):
        nonlocal last
        before, last = last, megabytes()
        print(f"| {what} | {(last - before) / count:.0f} |", flush=True)

    with pywebmcp.launch() as browser:
        browser.open(url).tools()
        print(f"{browser.version}\n\n| What | PSS, MB |\n|---|---|")
        row("A browser with its first tab")
        contexts = [browser.new_context() for _ in range(COUNT)]
        for context in contexts:
            context.open(url).tools()
        row("Each further context with its first tab", COUNT)
        for context in contexts:
            context.open(url).tools()
        row("Each further tab in a context", COUNT)


if __name__ == "__main__":
    with nullcontext(sys.argv[1]) if sys.argv[1:] else serve(create_app()) as page:
        measure(page)
