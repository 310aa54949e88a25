"""A site whose pages come in any size: `/NAME?n=SIZE`."""

from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pywebmcp.site import Site
from pywebmcp.site.starlette import mount

TOKEN = "benchmark"
_HEAD = '<!doctype html><meta charset="utf-8"><title>Wide</title><link rel="icon" href="data:,">'
_SDK = '<script type="module" src="/webmcp/tools.js"></script>'
_REGISTER = """<script>
for (let i = %d; i <= %d; i++)
  document.modelContext.registerTool({
    name: `get_item_${i}`,
    description: `Get the item on shelf ${i}, with the count that was asked for.`,
    inputSchema: { type: "object", properties: { count: { type: "integer", description: "How many." } } },
    annotations: { readOnlyHint: true },
    execute: ({ count }) => `Shelf ${i} gave ${count}.`,
  });
</script>"""
_ANSWER = """<script>
document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  const right = [...new FormData(event.target)].filter(([name, value]) => value === name.toUpperCase());
  event.respondWith(Promise.resolve(`Got ${right.length} fields.`));
};
</script>"""


def _each(template: str, count: int) -> str:
    return "".join(template.format(number) for number in range(1, count + 1))


def _form(fields: int) -> str:
    inputs = _each('<p><label for="f{0}">Field {0}</label> <input id="f{0}" name="f{0}">', fields)
    marks = 'toolname="send" tooldescription="Send the fields." toolautosubmit'
    return f"<form {marks}>{inputs}<button>Send</button></form>{_ANSWER}"


def _nodes(elements: int) -> str:
    row = """<li><b>Item {0}.</b> <a href="/{0}">More</a> <i>new</i>
        <button onclick="this.textContent = 'Took {0}.'">Take {0}.</button>"""
    return f"<ul>{_each(row, elements // 5)}</ul>"


_PAGES: dict[str, Callable[[int], str]] = {
    "tools": lambda count: _REGISTER % (1, count),
    "tool": lambda number: _REGISTER % (number, number),
    "frames": lambda count: _each('<iframe src="/tool?n={0}"></iframe>', count),
    "form": _form,
    "nodes": _nodes,
    "rows": lambda _: Path(__file__).parents[1].joinpath("page.html").read_text(),
    "sdk": lambda _: _SDK,
    "sdk-form": lambda _: f"{site.form(list_rooms, autosubmit=True)}{_SDK}",
    "sdk-plain-form": lambda _: site.form(list_rooms, autosubmit=True),
}

site = Site(verify_token=lambda token: "mina" if token == TOKEN else None)


@site.tool(read_only=True, public=True)
def list_rooms(count: int) -> list[str]:
    """List this many rooms, of about 100 bytes each."""
    return [f"Room {number}. {'x' * 85}" for number in range(1, count + 1)]


def _page(request: Request) -> HTMLResponse:
    return HTMLResponse(_HEAD + _PAGES[request.url.path[1:]](int(request.query_params["n"])))


app = Starlette()
mount(app, site)
for _name in _PAGES:
    app.add_route(f"/{_name}", _page)
