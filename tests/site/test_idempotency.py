"""One key, one effect."""

import asyncio
import logging
import os
import queue
import re
import runpy
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from uuid import uuid4

import httpx2
import pytest
from pydantic import SecretStr

from pywebmcp import ConfigError
from pywebmcp.site import Caller, RedisStore, Site, SqliteStore, ToolError, _idempotency

KEY = "idempotency_key"
DEADLINE = 30


def text(response):
    return response.json()["content"][0]["text"]


def verdict(response):
    return tuple(response.json()["_meta"].values())


def named_key(response):
    return re.search(rf'{KEY} "(.+?)"', text(response))[1]


@contextmanager
def redis_server(folder):
    options = ["--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    with subprocess.Popen(
        ["redis-server", *options], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any("ready to accept connections" in line.lower() for line in server.stdout)
            yield f"unix://{folder}/redis.sock"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture(scope="module")
def served(module_web):
    site = Site(module_web.authenticate)
    app = module_web.serve(site)
    app.name = module_web.name

    def act(how, caller):
        app.ran.append(how)
        caller.refresh("bookings")
        if error := {"refuse": ToolError("Taken."), "crash": KeyError()}.get(how):
            raise error
        app.during()
        return "a bad result" if how == "bad" else len(app.ran)

    @site.tool(public=True)
    def book(caller: Caller, how: str = "well", notes: dict[str, SecretStr] | None = None) -> int:
        """Book."""
        return act(how, caller)

    site.tool(name="cancel")(book)

    @site.tool
    async def book_async(caller: Caller) -> int:
        """Book."""
        return await asyncio.to_thread(act, "well", caller)

    site.tool(name="ping", description="Answer.", read_only=True)(lambda: "pong")
    return app


@pytest.fixture
def app(served, tmp_path):
    served.ran, served.during, served.site.store = [], lambda: None, SqliteStore(tmp_path / "keys")
    return served


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path, redis_url):
    if request.param == "redis":
        return lambda **options: RedisStore(redis_url, prefix=str(uuid4()), **options)
    return lambda **options: SqliteStore(tmp_path / "keys", **options)


@contextmanager
def held(app):
    """Calls stop inside the tool until the block ends. Yields a wait for one to get there."""
    entered, leave = threading.Event(), threading.Event()
    app.during = lambda: (entered.set(), leave.wait(DEADLINE))
    try:
        yield lambda: entered.wait(DEADLINE)
    finally:
        leave.set()


def test_a_repeat_gets_the_first_answer(app, store, caplog):
    caplog.set_level(logging.INFO, "pywebmcp.site")
    app.site.store = store()
    for input in (
        {"notes": {"a": "1", "b": "2"}},
        {"notes": {"b": "2", "a": "1"}, "how": "well"},
    ):
        response = app.call("book", input | {KEY: "열쇠"}, "mina")
        assert (response.json(), response.headers["WebMCP-Page"]) == (1, '{"refresh": ["bookings"]}')
    assert [each.webmcp["repeat"] for each in caplog.records if hasattr(each, "webmcp")] == [False, True]
    for tool, notes in ("book", {"a": "1", "b": "3"}), ("cancel", {"a": "1", "b": "2"}):
        assert verdict(app.call(tool, {"notes": notes, KEY: "열쇠"}, "mina")) == ("refused", "key_reused")
    assert [text(app.call("book", {"how": "refuse", KEY: "k"}, "mina")) for _ in "12"] == ["Taken."] * 2
    assert app.ran == ["well", "refuse"]


def test_keys_belong_to_their_owner(app):
    owners = [("mina", ""), ("jun", ""), (None, "mina"), (None, "other")]
    for _ in range(2):
        calls = [app.call("book", {KEY: "k"}, user, {"WebMCP-Visitor": each}) for user, each in owners]
        assert [call.json() for call in calls] == [1, 2, 3, 4]
    assert [app.call("book", {}, "mina").json() for _ in "12"] == [5, 6]


def test_the_length_of_a_key_is_limited(app):
    assert [app.call("book", {KEY: "k" * size}, "mina").status_code for size in (200, 201)] == [200, 422]


def test_a_refusal_neither_uses_up_a_key_nor_reveals_its_answer(app):
    assert app.call("cancel", {KEY: "k", "how": 1}, "mina").status_code == 422
    assert app.call("cancel", {KEY: "k"}, "mina").json() == 1
    assert app.call("cancel", {KEY: "k"}).status_code == 401


def test_an_uncertain_outcome_names_a_key_that_is_safe_to_repeat(app):
    for how in "crash", "bad":
        first = app.call("book", {"how": how}, "mina")
        assert app.call("book", {"how": how, KEY: named_key(first)}, "mina").json() == first.json()
    assert app.ran == ["crash", "bad"]


def test_a_slow_call_is_unknown_until_it_ends(app):
    app.site.store.wait = 0
    with ThreadPoolExecutor() as pool, held(app) as entered:
        first = pool.submit(app.call, "book", {KEY: "k"}, "mina")
        assert entered()
        repeat = app.call("book", {KEY: "k"}, "mina")
        assert (verdict(repeat), named_key(repeat)) == (("unknown", "unfinished"), "k")
    assert first.result().json() == app.call("book", {KEY: "k"}, "mina").json() == 1


def test_waiting_repeats_leave_threads_for_others(app, monkeypatch):
    on_loop, arrived = app.name in ("starlette", "fastapi"), threading.Semaphore(0)
    count = 45 if on_loop else 5  # AnyIO has 40 threads
    monkeypatch.setattr(_idempotency, "_THREAD_WAIT_TIMEOUT", 0)
    monkeypatch.setattr(app.site, "user_id", lambda user: arrived.release() or user)
    with ThreadPoolExecutor(count) as pool, held(app) as entered:
        calls = [pool.submit(app.call, "book", {KEY: "k"}, "mina") for _ in range(count)]
        assert entered() and all(arrived.acquire(timeout=DEADLINE) for _ in calls)
        if not on_loop:
            done = as_completed(calls, DEADLINE)
            assert {verdict(next(done).result()) for _ in range(count - 2)} == {("unknown", "unfinished")}
        assert app.call("ping", {}, "mina").json() == "pong"
    assert [call.result().text for call in calls].count("1") == (count if on_loop else 2)
    assert app.ran == ["well"]


@pytest.mark.parametrize("tool", ["book", "book_async"])
def test_a_client_that_leaves_does_not_lose_the_record(app, tool):
    body = f'{{"{KEY}": "k"}}'
    head = f"POST /webmcp/call/{tool} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: user=mina\r\n"
    with held(app) as entered:
        with socket.create_connection(("127.0.0.1", httpx2.URL(app.url).port)) as client:
            client.sendall(
                f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            assert entered()
        app.call("ping", {}, "mina")  # by now the server has seen the client go
    assert app.call(tool, {KEY: "k"}, "mina").json() == 1


@pytest.mark.parametrize("web", ["starlette"], indirect=True)
def test_a_cancelled_task_finishes_its_write(web):
    site, tasks, ends = Site(web.authenticate), [], queue.Queue()

    def remember_the_task(app):
        async def middleware(scope, receive, send):
            tasks.append(asyncio.current_task())
            try:
                await app(scope, receive, send)
            except asyncio.CancelledError:
                ends.put("cancelled")

        return middleware

    @site.tool
    async def book() -> int:
        """Book."""
        for _ in range(5):
            tasks[0].cancel()
            await asyncio.sleep(0)
        ends.put("booked")
        return 7

    app = web.serve(site, setup=lambda app: app.add_middleware(remember_the_task))
    assert app.call("book", {KEY: "k"}, "mina", {"Connection": "close"}).status_code == 500
    assert app.call("book", {KEY: "k"}, "mina").json() == 7
    assert list(ends.queue) == ["booked", "cancelled"]


def test_a_store_that_goes_down(app, tmp_path_factory):
    with ExitStack() as stack:
        app.site.store = RedisStore(stack.enter_context(redis_server(tmp_path_factory.mktemp("redis"))))
        app.during = stack.close
        assert app.call("book", {}, "mina").json() == 1
    assert verdict(app.call("book", {}, "mina")) == ("refused", "store_unavailable")
    assert app.call("ping", {}, "mina").json() == "pong"
    assert app.ran == ["well"]


def test_records_expire(store):
    store = store(ttl=0.05, wait=0)
    assert store.add("name", "first") == "first"
    deadline = time.monotonic() + DEADLINE
    while store.get("name"):
        assert time.monotonic() < deadline
    assert store.add("name", "second") == "second"


def test_two_apps_started_in_one_directory_share_no_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for name in "shop.py", "wiki.py":
        (tmp_path / name).write_text("from pywebmcp.site import Site\nstore = Site().store\n")
    shop, wiki, worker = (
        runpy.run_path(str(tmp_path / name))["store"] for name in ("shop.py", "wiki.py", "shop.py")
    )
    shop.add("name", "record")
    assert (wiki.get("name"), worker.get("name")) == (None, "record")


def test_the_default_file_is_private_lazy_versioned_and_one_for_each_app(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    other = SqliteStore()
    monkeypatch.chdir(tmp_path)
    store = SqliteStore()
    assert not (tmp_path / "state").exists()
    store.add("name", "record")
    assert [each.stat().st_mode & 0o777 for each in (tmp_path / "state").rglob("*")] == [0o700, 0o600]
    assert (SqliteStore().get("name"), other.get("name")) == ("record", None)
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ConfigError, match="format 2"):
        store.get("name")


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_two_worker_processes(kind, redis_url, tmp_path):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        urls = [f"http://127.0.0.1:{each.getsockname()[1]}/webmcp/call/book" for each in listeners]
        descriptors = [each.fileno() for each in listeners]
        script = Path(__file__).parent / "apps/worker.py"
        client = httpx2.Client(verify=False, trust_env=False, timeout=60, limits=httpx2.Limits())
        stack.enter_context(client)
        pool = stack.enter_context(ThreadPoolExecutor(100))
        workers = subprocess.Popen(
            [sys.executable, "-P", script, redis_url if kind == "redis" else "", *map(str, descriptors)],
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=descriptors,
            process_group=0,
        )
        stack.enter_context(workers)
        stack.callback(os.killpg, workers.pid, signal.SIGKILL)
        booking = {"people": ["mina", "jun"], KEY: "k"}

        calls = [pool.submit(client.post, urls[n % 2], json=booking) for n in range(100)]
        assert len({workers.stdout.readline() for _ in calls}) == 2
        workers.stdin.close()
        answers = [call.result().text for call in calls]
        (booked_by,) = (tmp_path / "bookings").read_text().split()
        assert answers == [booked_by] * 100

        fatal = booking | {"die": True, KEY: "fatal"}
        with pytest.raises(httpx2.TransportError):
            client.post(urls[0], json=fatal)
        for _ in range(2):
            repeat = client.post(urls[1], json=fatal, headers={"X-Wait": "0.1"})
            assert (verdict(repeat), named_key(repeat)) == (("unknown", "unfinished"), "fatal")
        assert len((tmp_path / "bookings").read_text().split()) == 2
