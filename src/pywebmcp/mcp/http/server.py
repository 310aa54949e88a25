"""Serving over Streamable HTTP, from the first connection to a clean end."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import uvicorn

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.context import Advice
from pywebmcp.bridge.quota import Quota
from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.grid import is_grid
from pywebmcp.core.errors import ConfigError
from pywebmcp.mcp.http.auth import PATH, AuthMiddleware, Tokens, check_exposure
from pywebmcp.mcp.http.tenants import Tenant
from pywebmcp.mcp.tools import ToolHandler

_SHUTDOWN_TIMEOUT = 2

_HOW_TO_ADD_ORIGIN = "Only whoever runs this server can add it, with --origin or `origins` in its settings."


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int
    allowed_hosts: Sequence[str]


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Uvicorn would end the streams first, and then the process before browsers are released."""
        return nullcontext()


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ConfigError(
            f"Cannot listen on {address.host} port {address.port}: {cause}. Choose another, "
            "or --http 0 for any free port."
        ) from error
    # Accepted sockets inherit this. Without it, a kept-alive reply stalls 40 ms on a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _with_own_files(settings: Settings, name: str) -> Settings:
    if settings.downloads:
        own = name if name.strip(".") else f"caller {name}"  # `..` is a valid name for a caller
        settings = replace(settings, downloads=str(Path(settings.downloads, own)))
    if not settings.log:
        return settings
    log = Path(settings.log)
    return replace(settings, log=str(log.with_name(f"{log.stem}.{name}{log.suffix}")))


async def serve_http(
    settings: Settings,
    address: Address,
    tokens: Tokens,
    quota: Quota,
    new_handler: Callable[[Browser], ToolHandler],
    url: str | None,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until a signal comes. `on_ready` gets the endpoint's URL."""
    alone = len(tokens.names) == 1
    exposed = check_exposure(settings.policy, len(tokens.names), address.host, address.allowed_hosts)
    shared = None
    if not alone:
        if url or settings.profile:
            what = "a URL to open" if url else f"the profile {settings.profile!r}"
            raise ConfigError(
                f"Several callers cannot share {what}: each starts with an empty context. "
                + ("Leave the URL out." if url else "Use --isolated, or one token.")
            )
        if settings.storage_state:
            raise ConfigError("Several callers cannot share a storage state. Leave it out, or use one token.")
        if not settings.connect:
            shared = Browser(replace(settings, log=None))
        elif not await is_grid(settings.connect, settings.headers):
            raise ConfigError(
                "With several callers, --connect must be a running Selenium Grid, and none answers there. "
                "Check the URL, or leave it out to start a browser here."
            )

    def new_browser(name: str) -> Browser:
        own = settings if alone else _with_own_files(settings, name)
        advice = Advice(how_to_add_origin=_HOW_TO_ADD_ORIGIN)
        own = replace(own, local_files=False, approval_window=own.approval_window and not exposed)
        return Browser(own, None, shared, advice=advice, quota=quota)

    callers = {name: Tenant(new_browser(name), new_handler, quota) for name in tokens.names}
    url = url and callers[tokens.names[0]].handler.browser.context.permitted(url)
    listener = _listen(address)
    host, port = listener.getsockname()[:2]
    own = f"[{host}]" if ":" in host else host
    hosts = [f"{name}:{port}" for name in (own, "localhost", "127.0.0.1", "[::1]")]
    config = uvicorn.Config(
        AuthMiddleware([*hosts, *address.allowed_hosts], tokens, callers),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # a client may put its token in the query
        server_header=False,
        timeout_keep_alive=75,  # longer than clients keep theirs, so that no request meets a closing socket
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
    )
    server, stop = _Server(config), asyncio.Event()
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        for caller in callers.values():
            await stack.enter_async_context(caller.serving(url))
        serving = asyncio.create_task(server.serve([listener]))
        serving.add_done_callback(lambda task: stop.set())
        on_ready(f"http://{own}:{port}{PATH}")
        try:
            await stop.wait()
        finally:
            # The browsers go first, so that each running call is still answered.
            await asyncio.gather(*(caller.close() for caller in callers.values()))
            if shared:
                await shared.close()
    server.should_exit = True
    await serving
