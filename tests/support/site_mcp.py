"""The official MCP client on a site's server endpoint, from synchronous code."""

from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.faces import McpClient


@contextmanager
def agent(url, token, era="auto", headers=None):
    @asynccontextmanager
    async def connect():
        sent = {"Authorization": f"Bearer {token}"} | (headers or {})
        async with (
            httpx2.AsyncClient(headers=sent, trust_env=False, verify=False) as http,
            Client(streamable_http_client(f"{url}/webmcp/mcp", http_client=http), mode=era) as client,
        ):
            yield client

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connect()) as client:
        yield McpClient(portal, client)


def status(result):
    return result.meta["pywebmcp/status"], result.meta.get("pywebmcp/reason")
