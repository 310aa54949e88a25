"""The synchronous API, derived from the asynchronous one.

The bridge runs on an event loop in a thread of its own, so this works inside another running
loop too. A `confirm` function is still called on the thread that made the call.
"""

from __future__ import annotations

import asyncio
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from functools import wraps
from queue import SimpleQueue
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack
from weakref import WeakValueDictionary

from pywebmcp import aio
from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.settings import Options
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.outcome import Dialog
from pywebmcp.core.policy import ApprovalRequest, approve_all

__all__ = ["Browser", "Page", "connect", "launch"]

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_inbox: ContextVar[SimpleQueue[Callable[[], None] | asyncio.Task[Any]]] = ContextVar("inbox")


class _Loop:
    """One event loop for each process, since a forked child does not get its parent's threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._inherited: list[asyncio.AbstractEventLoop | None] = []
        """Kept from the garbage collector. Their clean-up would act on the parent's connections."""
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._inherited.append(self._loop)
        self._lock, self._loop = threading.Lock(), None

    def get(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="pywebmcp", daemon=True).start()
            return self._loop


_loop = _Loop()


def run(work: Coroutine[Any, Any, R]) -> R:
    """Wait for work on the bridge's loop, doing whatever it hands back to this thread meanwhile."""
    inbox: SimpleQueue[Callable[[], None] | asyncio.Task[R]] = SimpleQueue()
    tasks: list[asyncio.Task[R]] = []
    loop = _loop.get()

    def start() -> None:
        _inbox.set(inbox)
        tasks.append(loop.create_task(work))
        tasks[0].add_done_callback(inbox.put)

    loop.call_soon_threadsafe(start)
    try:
        while not isinstance(item := inbox.get(), asyncio.Task):
            item()
    except BaseException:  # Ctrl-C cancels the work, which aborts the page's signal
        loop.call_soon_threadsafe(lambda: tasks[0].cancel())
        raise
    return item.result()


def _on_callers_thread(confirm: Confirm | None) -> Confirm | None:
    if confirm is None or confirm is approve_all:
        return confirm

    async def ask(request: ApprovalRequest) -> bool | None:
        future: Future[Any] = Future()
        _inbox.get().put(lambda: future.set_result(confirm(request)))
        answer = await asyncio.wrap_future(future)
        approved: bool | None = await answer if inspect.isawaitable(answer) else answer
        return approved

    return ask


class _Wrapper(Generic[T]):
    def __init__(self, inner: T) -> None:
        self._wrapped = inner
        self._pid = os.getpid()

    def __repr__(self) -> str:
        return repr(self._wrapped)

    @property
    def _inner(self) -> T:
        if self._pid != os.getpid():
            raise BrowserError(
                "This browser belongs to the process that this one was forked from. "
                "Call launch() or connect() in this process."
            )
        return self._wrapped


def unwrap(wrapper: _Wrapper[T]) -> T:
    """The asynchronous object behind a wrapper. Its coroutines must be given to `run`."""
    return wrapper._inner


def _blocking(
    method: Callable[Concatenate[T, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate[_Wrapper[T], P], R]:
    @wraps(method)
    def blocking(self: _Wrapper[T], /, *args: P.args, **kwargs: P.kwargs) -> R:
        if "confirm" in kwargs:
            kwargs["confirm"] = _on_callers_thread(kwargs["confirm"])  # type: ignore[arg-type]
        return run(method(self._inner, *args, **kwargs))

    return blocking


class _Attribute(Generic[T, R]):
    def __init__(self, get: Callable[[T], R]) -> None:
        self._get = get

    def __get__(self, wrapper: _Wrapper[T], owner: type | None = None) -> R:
        return self._get(wrapper._inner) if wrapper else self  # type: ignore[return-value]


class Page(_Wrapper[aio.Page]):
    """One browser tab. It stays the same object when the tab goes to another page."""

    id = _Attribute[aio.Page, str](lambda page: page.id)
    url = _Attribute[aio.Page, str](lambda page: page.url)
    http_status = _Attribute[aio.Page, int | None](lambda page: page.http_status)
    closed = _Attribute[aio.Page, bool](lambda page: page.closed)
    dialog = _Attribute[aio.Page, Dialog | None](lambda page: page.dialog)
    dialog_id = _Attribute[aio.Page, str | None](lambda page: page.dialog_id)
    goto = _blocking(aio.Page.goto)
    tools = _blocking(aio.Page.tools)
    tool = _blocking(aio.Page.tool)
    changes = _blocking(aio.Page.changes)
    call = _blocking(aio.Page.call)
    read = _blocking(aio.Page.read)
    act = _blocking(aio.Page.act)
    save_tool = _blocking(aio.Page.save_tool)
    resume = _blocking(aio.Page.resume)
    diagnose = _blocking(aio.Page.diagnose)
    close = _blocking(aio.Page.close)


class Browser(_Wrapper[aio.Browser]):
    """A browser and its tabs, from `launch` or `connect`. Use it in `with`, or call `close`."""

    def __init__(self, inner: aio.Browser) -> None:
        super().__init__(inner)
        self._wrappers: WeakValueDictionary[str, Page] = WeakValueDictionary()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wrap(self, page: aio.Page) -> Page:
        return self._wrappers.setdefault(page.id, Page(page))

    version = _Attribute[aio.Browser, str](lambda browser: browser.version)
    headless = _Attribute[aio.Browser, bool](lambda browser: browser.headless)
    other_tabs = _blocking(aio.Browser.other_tabs)
    cookies = _blocking(aio.Browser.cookies)
    add_cookies = _blocking(aio.Browser.add_cookies)

    def close(self) -> None:
        """Cancel the running calls. Then end a launched browser, or disconnect from a connected one."""
        if self._pid == os.getpid():  # a forked child also leaves its parent's `with` block
            run(self._inner.close())

    @property
    def pages(self) -> list[Page]:
        """The open tabs, popups included, oldest first."""

        async def listed() -> list[aio.Page]:
            return self._inner.pages

        return [self._wrap(page) for page in run(listed())]

    def take_notices(self) -> tuple[str, ...]:
        """Return the messages for the user about this browser. Each message is returned only once."""
        return self._inner.take_notices()

    def open(self, url: str) -> Page:
        """Open a URL in a new tab, and return when it has loaded."""
        return self._wrap(run(self._inner.open(url)))

    def new_context(self, confirm: Confirm | None = None) -> Browser:
        """Return a `Browser` that shares this process, with its own temporary tabs, cookies and storage."""
        return Browser(self._inner.new_context(_on_callers_thread(confirm)))

    def attach(self, id: str) -> Page:
        """Return the tab with this id, which may come from `other_tabs`. The tab is not reloaded."""
        return self._wrap(run(self._inner.attach(id)))


def launch(*, confirm: Confirm | None = None, **options: Unpack[Options]) -> Browser:
    """Start a browser with WebMCP on. By default it has no window and a temporary profile.

    `confirm` is called when a request needs approval. It asks a person, and returns whether they approve.
    """
    return Browser(run(aio.launch(confirm=_on_callers_thread(confirm), **options).__aenter__()))


def connect(endpoint: str, *, confirm: Confirm | None = None, **options: Unpack[Options]) -> Browser:
    """Connect to a running browser by its DevTools URL. That browser keeps running after `close`."""
    options["connect"] = endpoint
    return launch(confirm=confirm, **options)
