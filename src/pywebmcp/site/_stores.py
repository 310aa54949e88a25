"""The stores of idempotency records, and the name of the default file. Every method may block."""

from __future__ import annotations

import inspect
import os
import re
import sqlite3
import tempfile
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import cast

from pywebmcp.core.errors import ConfigError

_DAY = 24 * 3600
_REPEAT_TIMEOUT = 20
_STORE_TIMEOUT = 5
_FORMAT = 1
_TABLES = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS webmcp_keys (name TEXT PRIMARY KEY, record TEXT, expires REAL);
    CREATE INDEX IF NOT EXISTS webmcp_expiry ON webmcp_keys (expires);
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""


class Store(ABC):
    """Text by name, shared by all of an app's workers.

    A record lasts `ttl` seconds from its last write. A repeat waits for the first call's answer until
    that call is `wait` seconds old.
    """

    def __init__(self, *, ttl: float = _DAY, wait: float = _REPEAT_TIMEOUT) -> None:
        if not 0 <= wait < ttl:
            raise ConfigError(f"A store needs 0 <= wait < ttl, in seconds, but got {wait=} and {ttl=}.")
        self.ttl = ttl
        self.wait = wait

    @abstractmethod
    def add(self, name: str, record: str) -> str:
        """Atomically store the record unless the name has one. Returns the one that it now has."""

    @abstractmethod
    def put(self, name: str, record: str) -> None: ...

    @abstractmethod
    def get(self, name: str) -> str | None: ...


class SqliteStore(Store):
    """A store for the workers of one machine. With no path, the file is named after the app.

    An app is its working directory and the source file that makes the store or its `Site`: every
    service of a machine may start in `/`, and one file may be deployed twice. The part of those paths
    that names a release does not count.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, ttl: float = _DAY, wait: float = _REPEAT_TIMEOUT
    ) -> None:
        super().__init__(ttl=ttl, wait=wait)
        self._given = path
        self._directory = Path.cwd()
        # This module must stay in the folder of `Site`, or every app would get the same file name.
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
        self._maker = next(each for each in files if Path(each).parent != Path(__file__).parent)
        # Now, because a deploy may move the link to this release before the first write.
        self._app = stable_path(self._directory), self._maker_in(stable_path(Path(self._maker).parent))

    def _maker_in(self, folder: Path) -> str:
        maker = Path(self._maker)
        return self._maker if folder == maker.parent else str(folder / maker.name)

    def _file(self, directory: Path, maker: str) -> Path:
        from platformdirs import user_state_path

        digest = sha256(os.fsencode(f"{directory}\0{maker}")).hexdigest()[:16]
        return user_state_path("pywebmcp", appauthor=False) / f"idempotency-{digest}.sqlite3"

    @cached_property
    def path(self) -> Path:
        if self._given is not None:
            return self._directory / Path(self._given).expanduser()
        return self._file(*self._app)

    @cached_property
    def _earlier(self) -> set[Path]:
        """The files of the app's other releases, which are only read.

        A relative path is in the release's own folder. And the first version of this class named its file
        after the whole paths.
        """
        if self._given is not None:
            given = Path(self._given).expanduser()
            files = {directory / given for [directory] in in_each_release(self._directory)}
        else:
            releases = in_each_release(self._directory, Path(self._maker).parent)
            files = {self._file(directory, self._maker_in(folder)) for directory, folder in releases}
        # A file that only links to ours must not be opened beside it.
        own = self.path.resolve()
        return {each for each in files if os.path.exists(each) and each.resolve() != own}

    def _find_earlier(self, name: str) -> str | None:
        written = {}
        for path in self._earlier:
            with suppress(FileNotFoundError):  # its release has been removed
                written[path] = path.stat().st_mtime
        for path in sorted(written, key=written.__getitem__, reverse=True):
            if written[path] + max(self.ttl, _DAY) < time.time():
                break
            with closing(
                sqlite3.connect(f"{path.as_uri()}?mode=rw", timeout=_STORE_TIMEOUT, uri=True)
            ) as database:
                if _format(database, path) and (found := _find(database, name)):
                    return found
        return None

    def add(self, name: str, record: str) -> str:
        with self._open() as database:
            if found := _find(database, name) or self._find_earlier(name):
                return found
            # This takes the write lock, which makes the second look and the insert one step.
            database.execute("DELETE FROM webmcp_keys WHERE expires <= ?", (time.time(),))
            return _find(database, name) or self._write(database, name, record)

    def put(self, name: str, record: str) -> None:
        with self._open() as database:
            self._write(database, name, record)

    def get(self, name: str) -> str | None:
        with self._open() as database:
            return _find(database, name) or self._find_earlier(name)

    def _write(self, database: sqlite3.Connection, name: str, record: str) -> str:
        database.execute("REPLACE INTO webmcp_keys VALUES (?, ?, ?)", (name, record, time.time() + self.ttl))
        return record

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """A connection for each use, so that none is carried across a fork or between threads."""
        if not self.path.exists():
            _create_private(self.path)
        database = sqlite3.connect(self.path, timeout=_STORE_TIMEOUT, isolation_level="IMMEDIATE")
        with closing(database), database:
            if not _format(database, self.path):
                database.executescript(_TABLES)
            yield database


def _format(database: sqlite3.Connection, path: Path) -> int:
    """0 for a file that has no tables yet."""
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found not in (0, _FORMAT):
        raise ConfigError(f"{path} has format {found}, not {_FORMAT}. Upgrade pywebmcp or give another path.")
    return found


def _find(database: sqlite3.Connection, name: str) -> str | None:
    query = "SELECT record FROM webmcp_keys WHERE name = ? AND expires > ?"
    row = database.execute(query, (name, time.time())).fetchone()
    return row[0] if row else None


def _create_private(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Made under another name, as closing a file drops the locks that other threads hold on it.
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    os.close(descriptor)
    try:
        with suppress(FileExistsError):
            os.link(temporary, path)
    finally:
        os.unlink(temporary)


class RedisStore(Store):
    """A store for several machines, on Redis 7 or later. Apps that share a database need their own prefix."""

    def __init__(
        self, url: str, *, prefix: str = "webmcp:", ttl: float = _DAY, wait: float = _REPEAT_TIMEOUT
    ) -> None:
        super().__init__(ttl=ttl, wait=wait)
        try:
            from redis import Redis
        except ImportError as error:
            raise ConfigError("RedisStore needs redis. Run: pip install redis") from error
        self._prefix = prefix
        self._milliseconds = max(1, round(ttl * 1000))
        # The client connects on first use, and again after a fork.
        self._redis = Redis.from_url(
            url, decode_responses=True, socket_timeout=_STORE_TIMEOUT, socket_connect_timeout=_STORE_TIMEOUT
        )

    def add(self, name: str, record: str) -> str:
        found = self._redis.set(self._prefix + name, record, px=self._milliseconds, nx=True, get=True)
        return cast("str | None", found) or record

    def put(self, name: str, record: str) -> None:
        self._redis.set(self._prefix + name, record, px=self._milliseconds)

    def get(self, name: str) -> str | None:
        return cast("str | None", self._redis.get(self._prefix + name))


_LINKS = ("current", "live", "latest", "active")
_HOLDER = re.compile(r"[._]?(releases?|versions|revisions|revs|deploys|deployments|builds)", re.I)
_MASK = "current"


def _words(pattern: str) -> re.Pattern[str]:
    """One or more in a row, as whole words of a name."""
    return re.compile(rf"(?<![^-_+])(?:{pattern})(?:[-_.+](?:{pattern}))*(?![^-_+])", re.I)


_VERSION = r"v?\d+\.\d+(?:\.\d+)?(?:\.?(?:a|b|rc|post|dev)\d+)?"
_DATE = r"20\d\d-?(?:0[1-9]|1[0-2])-?[0-3]\d(?:[-_T]?\d\d(?:[-:]?\d\d){1,2}Z?)?"
_SURE = _words(rf"{_DATE}|{_VERSION}|[\da-f]{{40}}|(?:release|build|deploy|rev)[-_]?[\da-f]*\d[\da-f]*")
"""What names a release wherever it stands."""
_LIKELY = _words(rf"{_DATE}|{_VERSION}|(?:v|r|rel|release|build|deploy|rev)?\d+|[\da-f]{{7,}}|blue|green")
"""What names a release in a folder of releases. Elsewhere it may name a customer."""


def _stable_name(folder: Path) -> str:
    in_holder = bool(_HOLDER.fullmatch(folder.parent.name))
    shape = _LIKELY.sub(_MASK, folder.name)
    for place, name in product([folder.parent, folder.parent.parent][: 1 + in_holder], _LINKS):
        if os.path.islink(link := place / name) and link != folder:
            # The link may not have moved to this release yet, or may have moved on.
            target = Path(os.path.realpath(link))
            beside = target.parent == Path(os.path.realpath(folder.parent))
            if beside and _LIKELY.sub(_MASK, target.name) == shape:
                return name
    return shape if in_holder else _SURE.sub(_MASK, folder.name)


def stable_path(folder: Path) -> Path:
    """The same path for the folder in each release. A path that names no release stays as it is.

    `/srv/shop/releases/41` and `/srv/shop/releases/42` are one app. `/srv/shops/41` and `/srv/shops/42` are
    two, unless a link such as `/srv/shops/current` says that they are releases.
    """
    names = [_stable_name(each) for each in reversed([folder, *folder.parents][:-1])]
    return Path(folder.anchor, *names)


def in_each_release(*folders: Path) -> Iterator[list[Path]]:
    """These folders as they are in each release that is still on the disk, this one included."""
    steps = {each for folder in folders for each in (folder, *folder.parents) if each.name}
    choices = {step: _siblings(step) for step in steps if _stable_name(step) != step.name}
    for names in product(*choices.values()):
        chosen = dict(zip(choices, names, strict=True))
        yield [
            Path(folder.anchor, *(chosen.get(each, each.name) for each in [folder, *folder.parents][-2::-1]))
            for folder in folders
        ]


def _siblings(release: Path) -> set[str]:
    try:
        names = os.listdir(release.parent)
    except OSError:
        names = []
    name = _stable_name(release)
    return {release.name} | {each for each in names if _stable_name(release.parent / each) == name}
