"""Idempotency keys, which make a repeated write run only once.

A write claims its key before it runs and stores its answer afterwards. A claim is never given up:
a slow worker cannot be told from a dead one, so a key with no answer stays `unknown` until it expires.
Only the tool's own word that it changed nothing lets another call take the key over.
"""

from __future__ import annotations

import json
import secrets
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Any

from pydantic_core import to_jsonable_python

from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._call import SiteAnswer, log, refused
from pywebmcp.site._concurrency import Executor, ThreadExecutor, after_commit
from pywebmcp.site._http import SiteRequest
from pywebmcp.site._stores import Store
from pywebmcp.site._tool import KEY

_FORMAT = 1
# A WSGI server has few threads. Once a call has run this many seconds, only one may wait for it.
_THREAD_WAIT_TIMEOUT = 2.0
_long_wait = threading.Lock()

_NO_STORE = refused(
    "store_unavailable",
    503,
    f"The site cannot take changes just now, so this request was not run. Try later, with the same {KEY}.",
)
_REUSED = refused(
    "key_reused",
    422,
    f"This {KEY} was used for another tool or other arguments. For a new action, leave it out.",
)
_NOT_ISSUED = refused(
    "key_not_private",
    422,
    f"Another visitor could choose the same {KEY}. Leave it out, or send a WebMCP-Visitor header "
    "with a random id of your own.",
)
_UNFINISHED = SiteAnswer(
    "unknown", "unfinished", 409, "The first call with this key is still running, or its worker stopped."
)


@dataclass(frozen=True, slots=True)
class KeyOwner:
    """The user or visitor whose keys a call uses."""

    name: str
    credentials: tuple[str, ...] = ()
    """Where several people may share the name, only a caller who still has all these gets the answer.

    They are no part of the name, or a cookie that changed would let a repeat run again.
    """
    may_choose: bool = True
    """If not, a key must be one that an earlier call was given."""


def visitor(request: SiteRequest) -> KeyOwner:
    """The owner for a caller whom `authenticate` does not know. The tool may have a login of its own."""
    id = request.header("webmcp-visitor")
    held = [*request.header("cookie").split(";"), request.header("authorization")]
    return KeyOwner(f"visitor:{id}", tuple(filter(None, map(str.strip, held))), may_choose=bool(id))


async def once(
    store: Store,
    executor: Executor,
    owner: KeyOwner,
    tool: str,
    given_key: str | None,
    arguments: object,
    work: Callable[[], Awaitable[SiteAnswer]],
) -> SiteAnswer:
    """Run `work`, unless the key was used before. Then give the first call's answer."""
    key = given_key or secrets.token_urlsafe(16)
    name = _digest(owner.name, key)
    claim = {
        "format": _FORMAT,
        "call": _digest(key, tool, _canonical(arguments)),
        "credentials": [_digest(key, each)[:24] for each in owner.credentials],
        "started": time.time(),
        # A client that retries a claim whose reply was lost must recognise its own.
        "run": secrets.token_hex(8),
    }
    try:
        if given_key and not owner.may_choose and await executor.call(store.get, name) is None:
            return _NOT_ISSUED
        places = [name]
        first = _read(await executor.call(store.add, name, json.dumps(claim)))
        while _changed_nothing(first):
            # All who saw this refusal compete for one new name, so only one of them runs.
            places = [name, _digest(name, first["run"])]
            first = _read(await executor.call(store.add, places[-1], json.dumps(claim)))
        if first["run"] == claim["run"] and len(places) > 1:
            await executor.call(store.put, name, json.dumps(claim))
    except Exception:
        log.exception("The idempotency store failed, so %s was not run", tool)
        return _NO_STORE
    if first["call"] != claim["call"]:
        return _REUSED
    if first["run"] != claim["run"]:
        return replace(
            _naming(key, await _first_answer(store, executor, places[-1], first, claim)), repeat=True
        )

    async def keep(answer: SiteAnswer) -> SiteAnswer:
        try:
            for place in places:  # the key first, before the other name can lead a later call to take it
                await executor.call(store.put, place, json.dumps(claim | {"answer": asdict(answer)}))
        except Exception:
            log.exception("The answer of %s was not stored, so a repeat will be told it is unknown", tool)
        return _naming(key, answer)

    return await after_commit(await work(), keep)


def _changed_nothing(record: Json) -> bool:
    answer = record.get("answer", {})
    return (answer.get("status"), answer.get("reason")) == ("refused", "tool_error")


async def _first_answer(store: Store, executor: Executor, name: str, record: Json, claim: Json) -> SiteAnswer:
    # The claim may come from a machine whose clock is ahead.
    started, pause, rationed = min(record["started"], time.time()), 0.01, isinstance(executor, ThreadExecutor)
    with ExitStack() as stack:
        while "answer" not in record:
            if (age := time.time() - started) > store.wait:
                return _UNFINISHED
            if rationed and age > _THREAD_WAIT_TIMEOUT:
                if not _long_wait.acquire(blocking=False):
                    return _UNFINISHED
                stack.callback(_long_wait.release)
                rationed = False
            await executor.sleep(pause := min(pause * 2, 0.25))
            try:
                if (text := await executor.call(store.get, name)) is None:
                    return _UNFINISHED
                if (record := _read(text))["call"] != claim["call"]:
                    return _REUSED
            except Exception:
                log.exception("The idempotency store failed while a repeat was waiting")
                return _UNFINISHED
    if not set(record.get("credentials", ())) <= set(claim["credentials"]):
        text = (
            "This key was used for the same call under other cookies, perhaps by someone else. That call's "
            f"status was {record['answer']['status']}, but its answer is not shown. Nothing ran this time."
        )
        return SiteAnswer("unknown", "answer_withheld", 409, text)
    return SiteAnswer(**record["answer"])


def _naming(key: str, answer: SiteAnswer) -> SiteAnswer:
    if answer.status != "unknown" and answer.http_status < 500:
        return answer
    advice = (
        f"It may have taken effect. A repeat with {KEY} {to_json(key)} is safe: it will not run again. "
        "Check the site's state before using a new key."
    )
    return replace(answer, text=f"{answer.text} {advice}")


def _read(text: str) -> Json:
    record: Json = json.loads(text)
    if record["format"] != _FORMAT:
        raise ValueError(f"A record has format {record['format']}, not {_FORMAT}. Upgrade pywebmcp.")
    return record


def _digest(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _canonical(value: Any) -> Any:
    """The same JSON for equal arguments in every process, which a set's order and a secret's mask are not."""
    if isinstance(value, dict):
        return {str(name): _canonical(each) for name, each in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted(map(_canonical, value), key=repr)
    if isinstance(value, (list, tuple)):
        return [*map(_canonical, value)]
    if hasattr(value, "get_secret_value"):
        return _canonical(value.get_secret_value())
    return to_jsonable_python(value, bytes_mode="hex", serialize_unknown=True)
