"""Time a read tool's endpoint beside a hand-written route: `python -m benchmarks.site`."""

import argparse
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median, quantiles

ROWS = {
    "Starlette, sync": ("starlette", False),
    "Starlette, async": ("starlette", True),
    "FastAPI and fastapi-webmcp, sync": ("fastapi", False),
    "FastAPI and fastapi-webmcp, async": ("fastapi", True),
    "Django WSGI, sync": ("django_wsgi", False),
    "Django ASGI, sync": ("django_asgi", False),
    "Django ASGI, async": ("django_asgi", True),
    "Flask, sync": ("flask", False),
}
OURS, HAND = "/webmcp/call/search", "/hand"
CONNECTIONS, WAVES = 4, 15
_BODY = '{"capacity":4}'
_HEADERS = (
    "Host: 127.0.0.1\r\nAccept: application/json\r\nContent-Type: application/json\r\n"
    f"Content-Length: {len(_BODY)}\r\nOrigin: http://127.0.0.1\r\nSec-Fetch-Site: same-origin\r\n"
    "Sec-Fetch-Mode: cors\r\nSec-Fetch-Dest: empty\r\nReferer: http://127.0.0.1/\r\n"
    "User-Agent: benchmark\r\nAccept-Language: en\r\nCookie: session=secret\r\n"
)
_UVICORN = """
import socket, uvicorn
from benchmarks import site_apps
config = uvicorn.Config(site_apps.{app}, log_level="warning", lifespan="off")
uvicorn.Server(config).run([socket.socket(fileno={descriptor})])
"""


@contextmanager
def server(framework: str, is_async: bool) -> Iterator[list[socket.socket]]:
    """One worker, and connections to it."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app, descriptor = f"{framework}({is_async})", listener.fileno()
        command = ["-c", _UVICORN.format(app=app, descriptor=descriptor)]
        if framework in ("flask", "django_wsgi"):
            command = ["-m", "gunicorn", f"--bind=fd://{descriptor}", f"--threads={CONNECTIONS}"]
            command += ["--log-level=warning", "--keep-alive=60", "--no-control-socket"]
            command += [f"benchmarks.site_apps:{app}"]
        process = stack.enter_context(subprocess.Popen([sys.executable, *command], pass_fds=[descriptor]))
        stack.callback(process.terminate)
        address = listener.getsockname()
        yield [stack.enter_context(socket.create_connection(address, 60)) for _ in range(CONNECTIONS)]


def wave(connections: list[socket.socket], path: str) -> list[bytes]:
    for each in connections:
        each.sendall(f"POST {path} HTTP/1.1\r\n{_HEADERS}\r\n{_BODY}".encode())
    return [*map(_reply, connections)]


def _reply(connection: socket.socket) -> bytes:
    data = b""
    while chunk := connection.recv(65536):
        data += chunk
        head, found, body = data.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if found and length and len(body) == int(length[1]) and head.startswith(b"HTTP/1.1 200"):
            return body
    raise RuntimeError(f"The server answered {data!r}")


def turn(connections: list[socket.socket], path: str, expected: list[bytes]) -> tuple[float, float]:
    """Seconds for each request: on the clock, and of the server's CPU."""
    cpu, started = float(wave(connections[:1], "/cpu")[0]), time.perf_counter()
    for _ in range(WAVES):
        if wave(connections, path) != expected:
            raise RuntimeError(f"{path} gave another answer")
    seconds, count = time.perf_counter() - started, WAVES * CONNECTIONS
    return seconds / count, (float(wave(connections[:1], "/cpu")[0]) - cpu) / count


def measure(framework: str, is_async: bool, rounds: int) -> list[str]:
    turns: dict[str, list[tuple[float, float]]] = {OURS: [], HAND: []}
    with server(framework, is_async) as connections:
        expected = wave(connections, HAND)
        for number in range(rounds + 2):
            for path in (OURS, HAND) if number % 2 else (HAND, OURS):
                turns[path].append(turn(connections, path, expected))
    cells = []
    for index in 0, 1:
        ours, hand = ([each[index] for each in turns[path][2:]] for path in (OURS, HAND))
        low, middle, high = quantiles(theirs / mine for mine, theirs in zip(ours, hand, strict=True))
        cells += [f"{median(each) * 1e6 if index else 1 / median(each):,.0f}" for each in (ours, hand)]
        cells.append(f"{middle:.2f} ({low:.2f} to {high:.2f})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--only", default="", help="part of a row's name")
    options = parser.parse_args()
    print("| Server, function | Tool, req/s | Route, req/s | Ratio | Tool, CPU µs | Route, CPU µs | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, row in ROWS.items():
        if options.only.lower() in name.lower():
            print(f"| {name} | {' | '.join(measure(*row, options.rounds))} |", flush=True)
    print(
        f"\nAbove 1, the tool is faster. A ratio is the median and quartiles of {options.rounds} pairs of "
        f"turns on one worker, with {CONNECTIONS} connections. {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}."
    )


if __name__ == "__main__":
    main()
