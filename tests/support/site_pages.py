"""A small hotel on the site SDK, under a path prefix and a nonce-only policy, for tests in a browser."""

import threading
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from pywebmcp.site import Caller, Site, ToolError

ROOT = "/hotel"
POLICY = {
    "Content-Security-Policy": "default-src 'none'; script-src 'nonce-n'; connect-src 'self'; "
    "form-action 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
}
HEAD = (
    f'<!doctype html><meta charset=utf-8><script type=module nonce=n src="{ROOT}/webmcp/tools.js"></script>'
)

# For `Runner.evaluate`. `until` wakes on `toolchange`, and `call` is what any in-page agent does.
HELPERS = f"""async () => {{
  Object.assign(window, await import("{ROOT}/webmcp/tools.js"));
  const context = document.modelContext;
  window.names = async () => (await context.getTools()).map((tool) => tool.name);
  window.until = async (test) => {{
    for (;;) {{
      const changed = new Promise((resolve) => context.addEventListener("toolchange", resolve, {{ once: true }}));
      if (test(await context.getTools())) return true;
      await changed;
    }}
  }};
  window.listed = (name, wanted = true) => until((tools) => tools.some((tool) => tool.name === name) === wanted);
  window.call = async (name, input = {{}}, options) => {{
    await listed(name);
    const tool = (await context.getTools()).find((tool) => tool.name === name);
    return context.executeTool(tool, context.executeTool.length > 1 ? JSON.stringify(input) : input, options);
  }};
  await listed("search_rooms");
}}"""


class Hotel:
    def __init__(self, web, **options):
        self.site = site = Site(authenticate=web.authenticate, **options)
        self.bookings, self.entered, self.release = [], threading.Event(), threading.Event()

        @site.tool(read_only=True, public=True)
        def search_rooms(capacity: Annotated[int, Field(ge=1)]) -> list[dict]:
            """Find rooms."""
            return [{"name": "한강", "id": 2**64 + 1, "seats": capacity}]

        @site.tool(read_only=True, public=True)
        def echo(text: str) -> str:
            """Say it back."""
            return text

        @site.tool(refresh="count")
        def book(room: str, caller: Caller, tip: Decimal = Decimal(0)) -> dict:
            """Book a room."""
            if room == "taken":
                raise ToolError("That room is taken.")
            self.bookings.append((caller.user, caller.via, room, str(tip)))
            return {"booking": len(self.bookings)}

        @site.tool(read_only=True, public=True)
        def go(to: str, caller: Caller, push: bool = False) -> dict:
            """Go somewhere."""
            (caller.push_url if push else caller.navigate)(to)
            caller.refresh("where")
            return {"went": to}

        @site.tool(read_only=True, public=True, pages="/예약/*")
        def on_booking_pages() -> None:
            """Only there."""

        @site.tool(read_only=True, public=True)
        def slow() -> None:
            """Wait for the test."""
            self.entered.set()
            self.release.wait(20)

        self.app = web.serve(site, root=ROOT)
        self.home = self.page("/", lambda: "")

    def page(self, path, body, headers=POLICY):
        def html(request):
            regions = (
                f"<p data-webmcp-region=count>{len(self.bookings)} booked</p>"
                f"<p data-webmcp-region=where>at {path}</p>"
            )
            return f"{HEAD}<main>{regions}{body()}</main>"

        return self.app.page(path, html, headers)

    def form(self, tool="book", **options):
        return self.site.form(tool, root=ROOT, **options)
