"""A site's own tool beside clicks, and the size of an outline: `python -m benchmarks.ways`.

The steps are scripted; no model takes part. Bytes are the tool definitions, once, and the text of each reply.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.staticfiles import StaticFiles

from benchmarks.rpc import Client, connect
from benchmarks.servers import PlaywrightMcp, Pywebmcp
from benchmarks.stage import Stage
from benchmarks.workload import WrongAnswer
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

ROUNDS = 5
DOCS = "/usr/share/doc/python3.11/html"  # Debian's python3.11-doc
ROOMS = ("남산실", "설악실", "한라실")


class Agent:
    def __init__(self, client: Client) -> None:
        self.client, self.calls, self.bytes = client, 0, 0

    def __call__(self, tool: str, /, **arguments: object) -> str:
        text = "".join(part["text"] for part in self.client.call(tool, **arguments)["content"])
        self.calls, self.bytes = self.calls + 1, self.bytes + len(text.encode())
        return text


def _output(reply: str) -> str:
    output = json.loads(reply.split("\n")[2])["output"]
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)


def _find(pattern: str, text: str) -> str:
    if match := re.search(pattern, text, re.DOTALL):
        return match[1]
    raise WrongAnswer(f"no {pattern} in {text[:2000]}")


def by_tool(agent: Agent, url: str) -> str:
    agent("open_page", url=url)
    return _output(agent("call_page_tool", name="search_rooms", input={"capacity": 4}))


def by_playwright(agent: Agent, url: str) -> str:
    """Its actions put their snapshots in files, so the model must ask for one to see the page."""
    agent("browser_navigate", url=url)
    page = agent("browser_snapshot")
    agent("browser_type", target=_find(r'spinbutton "People".*?ref=(\w+)', page), text="4")
    agent("browser_click", target=_find(r'button "Search" \[ref=(\w+)', page))
    return agent("browser_snapshot")


@contextmanager
def server(ours: bool) -> Iterator[Client]:
    with TemporaryDirectory() as scratch:
        stage = Stage(str(find_browser(None)), "", frozenset(), Path(scratch))
        with (Pywebmcp() if ours else PlaywrightMcp()).command(stage) as command:
            if not ours:  # clicks need no WebMCP, and its tools would count against it
                (stage.scratch / "playwright.json").write_text("{}")
            with connect(stage, command) as client:
                client.initialize()
                yield client


def search(label: str, way: Callable[[Agent, str], str], url: str) -> int:
    with server(way is not by_playwright) as client:
        seconds = []
        for _ in range(ROUNDS + 1):
            agent, start = Agent(client), time.perf_counter()
            answer = way(agent, url)
            seconds.append(time.perf_counter() - start)
            if [room for room in ROOMS if room in answer] != ["한라실"]:
                raise WrongAnswer(f"{label} gave {answer[:2000]}")
            if len(seconds) == 1:
                # Listed with the page open, so that our mirrored tools count too.
                listed = json.dumps(client.list_tools(), ensure_ascii=False, separators=(",", ":"))
                definitions, calls, replies = len(listed.encode()), agent.calls, agent.bytes
    figures = calls, definitions, replies, definitions + replies, round(1000 * statistics.median(seconds[1:]))
    print(f"| {label} | {' | '.join(f'{each:,}' for each in figures)} |", flush=True)
    return definitions + replies


def outline_bytes(agent: Agent, url: str) -> int:
    agent("open_page", url=url)
    size, offset = 0, 0
    while True:
        reply = agent("read_page", offset=offset)
        size += len(reply.encode())
        if not (more := re.search(r"with offset (\d+)", reply.partition("\n")[0])):
            return size
        offset = int(more[1])


def compare_outlines(pages: dict[str, str]) -> bool:
    print("\n| Page | Our outline, all its replies | Playwright MCP's snapshot |\n|---|---|---|")
    fits = True
    with server(True) as ours, server(False) as theirs:
        for label, url in pages.items():
            theirs.call("browser_navigate", url=url)
            size, snapshot = outline_bytes(Agent(ours), url), len(Agent(theirs)("browser_snapshot").encode())
            print(f"| {label} | {size:,} | {snapshot:,} |", flush=True)
            fits &= size <= snapshot
    return fits


@contextmanager
def shop() -> Iterator[str]:
    command = [sys.executable, "-m", "pywebmcp.examples.shop", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def main() -> None:
    docs_app = StaticFiles(directory=DOCS, follow_symlink=True)
    with serve(create_app()) as rooms, serve(docs_app) as docs, shop() as catalogue:
        url = f"{rooms}/login?user=mina"
        print(
            "| Way | Calls | Definitions, bytes | Replies, bytes | Total | Median ms |\n" + "|---" * 6 + "|"
        )
        tool = search("Our page tool", by_tool, url)
        clicks = search("Playwright MCP's clicks", by_playwright, url)
        print(f"\nThe page tool needs {tool / clicks:.1%} of the bytes of Playwright MCP's clicks.")
        long = f"{docs}/library/stdtypes.html"
        fits = compare_outlines({"Rooms": url, "The shop": catalogue, "Python's Built-in Types": long})
    if 4 * tool > clicks or not fits:
        sys.exit("Missed: at most a quarter of the bytes, and an outline no larger than the snapshot.")


if __name__ == "__main__":
    main()
