"""The folder that holds one caller's downloads."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from pywebmcp.core.filenames import numbered, safe_name
from pywebmcp.core.outcome import Download


class DownloadFolder:
    """The folder that the user named, or else a new one of ours.

    The browser creates it, with mode 0700, when the first download begins. It writes each file under
    the download's id, so the page's name for the file never reaches the disk unchecked.
    """

    def __init__(self, named: str | None) -> None:
        self.path = Path(named) if named else _new_path()
        self._existed = os.path.exists(self.path)

    def keep(self, guid: str, suggested: str) -> Download:
        """Give a finished download its name, or that name with the first free number."""
        source = self.path / guid
        source.chmod(0o600)
        names, size = numbered(safe_name(suggested)), source.stat().st_size
        while True:
            target = self.path / next(names)
            with suppress(FileExistsError):
                # A rename would overwrite. This fails if anything has the name, even a broken link.
                os.close(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
                break
        source.replace(target)
        return Download(target.name, target, size)

    def discard(self, guid: str) -> None:
        """Delete what the browser wrote of a download that did not finish."""
        for name in (guid, f"{guid}.crdownload"):
            with suppress(OSError):
                (self.path / name).unlink()

    def remove_if_empty(self) -> None:
        if not self._existed:
            with suppress(OSError):
                self.path.rmdir()


def _new_path() -> Path:
    import platformdirs

    name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(4).hex()}"
    return platformdirs.user_data_path("pywebmcp", appauthor=False).absolute() / "downloads" / name
