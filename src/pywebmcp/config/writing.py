"""Writing a user's file so that nothing is lost if it fails."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(target: Path, content: bytes, *, private: bool = False) -> None:
    """A file that exists keeps its mode and owner, unless it is to be `private`."""
    # A rename asks only the folder's permission, so it would walk over a file that was made read-only.
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if target.exists() and not private:
            shutil.copymode(target, draft)
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
