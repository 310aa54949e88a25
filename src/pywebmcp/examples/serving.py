"""Running an ASGI app on loopback for the length of a `with` block."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp


@contextmanager
def serve(app: ASGIApp, port: int = 0) -> Iterator[str]:
    """Serve `app` from a thread and yield its base URL, which has no trailing slash.

    Port 0 picks a free port. The app gets no lifespan events.
    """
    # Browsers hold idle connections open, so shutdown must not wait for them for long.
    config = uvicorn.Config(app, lifespan="off", log_config=None, timeout_graceful_shutdown=1)
    config.load()
    server = uvicorn.Server(config)
    # The socket listens before the thread starts: an early request queues, so there is nothing to wait for.
    with socket.create_server(("127.0.0.1", port)) as listener:
        # Accepted sockets inherit this. Without it, a kept-alive reply stalls 40 ms on a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name=url, daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
