"""The folder that holds one caller's downloads."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from pywebmcp.browser.chromium.confinement import confinement_of
from pywebmcp.core.filenames import numbered, safe_name
from pywebmcp.core.outcome import Download


class DownloadFolder:
    """The folder that the user named, or else a new one of ours.

    The browser creates it, with mode 0700, when the first download begins. It writes each file under
    the download's id, so the page's name for the file never reaches the disk unchecked.
    """

    def __init__(self, named: str | None) -> None:
        self.path = Path(named) if named else _new_path()
        self.incoming = self.path
        """Where the browser writes."""
        self._existed = os.path.exists(self.path)

    def receive_from(self, executable: str) -> None:
        """A confined browser writes in a folder of its own, from which each finished file is moved."""
        if self.incoming == self.path and (confinement := confinement_of(executable)):
            self.incoming = confinement.folder / "downloads" / os.urandom(8).hex()

    def keep(self, guid: str, suggested: str) -> Download:
        """Give a finished download its name, or that name with the first free number."""
        source = self.incoming / guid
        source.chmod(0o600)
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        names, size = numbered(safe_name(suggested)), source.stat().st_size
        while True:
            target = self.path / next(names)
            with suppress(FileExistsError):
                # A rename would overwrite. This fails if anything has the name, even a broken link.
                os.close(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
                break
        if self.incoming == self.path:
            source.replace(target)
        else:
            shutil.move(source, target)  # it may be another file system
        return Download(target.name, target, size)

    def discard(self, guid: str) -> None:
        """Delete what the browser wrote of a download that did not finish."""
        for name in (guid, f"{guid}.crdownload"):
            with suppress(OSError):
                (self.incoming / name).unlink()

    def remove_if_empty(self) -> None:
        for folder in {self.incoming, self.path}:
            if not (folder == self.path and self._existed):
                with suppress(OSError):
                    folder.rmdir()


def _new_path() -> Path:
    import platformdirs

    name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(4).hex()}"
    return platformdirs.user_data_path("pywebmcp", appauthor=False).absolute() / "downloads" / name
