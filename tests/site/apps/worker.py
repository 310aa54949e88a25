"""Forks workers that share a store, as a preloading server does. Its files say what really ran.

Arguments: the store's URL or "", then a listening socket's descriptor for each worker.
"""

import os
import signal
import socket
import sys
import threading

import uvicorn
from starlette.applications import Starlette

from pywebmcp.site import RedisStore, Site, SqliteStore
from pywebmcp.site.starlette import mount

url, *descriptors = sys.argv[1:]
store = RedisStore(url, prefix=os.getcwd(), wait=60) if url else SqliteStore(wait=60)


def note(file, line):
    with open(file, "a") as lines:
        print(line, file=lines)


def authenticate(request):
    os.write(1, b"%d\n" % os.getpid())
    store.wait = float(request.headers.get("X-Wait", 60))
    return "mina"


site = Site(authenticate, store=store)


@site.tool
def book(people: set[str], die: bool = False) -> int:
    """Book a room. Ends when the test says so."""
    note("bookings", os.getpid())
    if die:
        os.kill(os.getpid(), signal.SIGKILL)
    sys.stdin.readline()
    return os.getpid()


app = Starlette()
mount(app, site)
if url:
    store.get("a connection from before the fork")
for descriptor in descriptors:
    if not os.fork():
        listener = socket.socket(fileno=int(descriptor))
        uvicorn.Server(uvicorn.Config(app, log_config=None)).run([listener])
        sys.exit()
threading.Event().wait()
