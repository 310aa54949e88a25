"""The work of `webmcp adapter test`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pywebmcp.adapters.examples import fault_in, start_url
from pywebmcp.adapters.format import Example
from pywebmcp.adapters.loader import Adapter, load_adapters
from pywebmcp.bridge.settings import Options
from pywebmcp.cli.oneshot import new_session
from pywebmcp.core.errors import PageError
from pywebmcp.core.policy import approve_all
from pywebmcp.core.tools import Json
from pywebmcp.sync import Browser, launch, run, unwrap


def run_examples(specs: Sequence[str], writes: bool, options: Options) -> Iterator[Json]:
    # Each has its own browser, so that one adapter's tool cannot stand in for another's.
    for adapter in load_adapters(specs):
        own: Options = {"adapter": f"{adapter.path}={adapter.base}" if adapter.base else adapter.path}
        with launch(confirm=approve_all if writes else lambda request: False, **(options | own)) as browser:
            for name, tool in adapter.file.tools.items():
                row: Json = {"adapter": adapter.name, "tool": name}
                if not tool.examples:
                    yield row | {"result": "skipped", "why": "It has no examples."}
                elif not writes and (tool.is_consequential or (tool.acts and not tool.read_only)):
                    yield row | {"result": "skipped", "why": "It may write. Pass --writes to run it."}
                else:
                    for number, example in enumerate(tool.examples, 1):
                        why = _try(browser, adapter, name, example)
                        yield row | {"example": number, "result": "failed" if why else "passed", "why": why}


def _try(browser: Browser, adapter: Adapter, name: str, example: Example) -> str | None:
    if not (url := start_url(adapter, name, example)):
        return "No pattern names a page to start on. Give the example a url."
    try:
        page = browser.open(url)
    except PageError as error:
        return str(error)
    try:
        tool = page.tool(name)
        if tool and tool.description != adapter.file.tools[name].description:
            return "The site now has its own tool of this name, which wins. Remove or rename the adapter's."
        outcome = run(new_session(unwrap(page)).complete(lambda tab: tab.call(name, example.input)))
    finally:
        page.close()
    return f"{outcome.status}: {outcome.error}" if outcome.is_error else fault_in(outcome.output, example)
