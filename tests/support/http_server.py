"""`webmcp serve --http` as a process, and the official client on it."""

import os
import re
import subprocess
from contextlib import asynccontextmanager, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.faces import WEBMCP, McpClient

ANY_LOCAL_PORT = ("--origin", "http://127.0.0.1:*")


def token(number):
    return f"token-of-caller-{number}"


class HttpServer:
    def __init__(self, process):
        self.process, self.said = process, ""
        for line in process.stderr:
            self.said += line
            if found := re.search(r"Serving MCP at (\S+)", line):
                self.url = found[1]
                return
        raise AssertionError(self.said)

    @asynccontextmanager
    async def connect(self, token, cookies=True, **options):
        headers = {"Authorization": f"Bearer {token}"}
        jar = CookieJar(DefaultCookiePolicy(allowed_domains=None if cookies else []))
        async with (
            httpx2.AsyncClient(
                headers=headers, cookies=jar, trust_env=False, verify=False, timeout=90
            ) as http,
            Client(streamable_http_client(self.url, http_client=http), **options) as client,
        ):
            yield client

    @contextmanager
    def client(self, token, **options):
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(self.connect(token, **options)) as client,
        ):
            yield McpClient(portal, client)

    def stop(self):
        """Returns the exit code, and what it said after it had started."""
        self.process.terminate()
        return self.process.wait(30), self.process.stderr.read()


@contextmanager
def http_server(*args, callers=0):
    """With no callers, the server makes its own token."""
    environment = os.environ | {"WEBMCP_HEADLESS": "1"}
    environment |= {"WEBMCP_TOKEN": ",".join(map(token, range(callers)))} if callers else {}
    command = [*WEBMCP, "serve", "--http", "0", *args]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            server = HttpServer(process)
            yield server
            server.stop()
        finally:
            process.kill()
