"""The Python API and MCP behind one interface. Each method gives an outcome as JSON."""

import os
from contextlib import asynccontextmanager

import pywebmcp
from pywebmcp import aio
from soak.processes import ours

CALL_TIMEOUT = 20


class PythonClient:
    def __init__(self, browser):
        self.pid, self._browser = os.getpid(), browser

    async def _reply(self, work):
        try:
            return (await work).as_json()
        except pywebmcp.CallError as error:
            return error.outcome.as_json()

    async def open(self, url, tab):
        """The tab that shows the page, or None if it could not be opened."""
        try:
            if tab is None:
                return await self._browser.open(url)
            await tab.goto(url)
        except (pywebmcp.PageError, pywebmcp.BrowserError):
            return None
        return tab

    async def close(self, tab):
        await tab.close()

    async def call(self, tab, name, input):
        return await self._reply(tab.call(name, input))

    async def read(self, tab):
        return await self._reply(tab.read())

    async def act(self, tab, steps):
        return await self._reply(tab.act(**steps[0], then=steps[1:]))

    async def resume(self, tab, call_id, action):
        return await self._reply(tab.resume(call_id, action))

    @asynccontextmanager
    async def guest(self):
        yield self


class McpClient:
    def __init__(self, client, connect=None):
        self.pid, self._client, self._connect = ours("\0serve\0")[0], client, connect

    async def _ask(self, tool, **arguments):
        from support.faces import parse_reply

        return parse_reply((await self._client.call_tool(tool, arguments)).content[0].text)

    async def open(self, url, tab):
        reply = await self._ask("open_page", url=url, tab=tab or "new")
        return reply["tab"] if reply["status"] == "ok" else None

    async def close(self, tab):
        await self._ask("manage_tabs", action="close", tab=tab)

    async def call(self, tab, name, input):
        return await self._ask("call_page_tool", tab=tab, name=name, input=input)

    async def read(self, tab):
        return await self._ask("read_page", tab=tab)

    async def act(self, tab, steps):
        return await self._ask("act_on_page", tab=tab, **steps[0], then=steps[1:])

    async def resume(self, tab, call_id, action):
        return await self._ask("resume_call", call_id=call_id, action=action)

    @asynccontextmanager
    async def guest(self):
        """Over HTTP, another client with the same tabs, whose connections end with its task."""
        if self._connect is None:
            yield self
            return
        async with self._connect() as client:
            yield McpClient(client)


@asynccontextmanager
async def python():
    async with aio.launch(confirm=lambda request: True, timeout=CALL_TIMEOUT) as browser:
        yield PythonClient(browser)


SERVE = ("--yes", "--isolated", "--timeout", str(CALL_TIMEOUT))


@asynccontextmanager
async def stdio():
    from mcp import Client, StdioServerParameters
    from support.faces import ERAS, WEBMCP

    server = StdioServerParameters(command=WEBMCP[0], args=[*WEBMCP[1:], "serve", *SERVE], env={**os.environ})
    async with Client(server, mode=ERAS[0]) as client:
        yield McpClient(client)


@asynccontextmanager
async def http():
    from support.faces import ERAS
    from support.http_server import http_server, token

    with http_server(*SERVE, callers=1) as server:
        async with server.connect(token(0), mode=ERAS[1]) as client:
            yield McpClient(client, lambda: server.connect(token(0), mode=ERAS[1]))
