"""Local files on their way to a page. A model never sends one by itself.

The content is sent, and not the path. So it works with a browser on another machine, and names no file there.
"""

from __future__ import annotations

import asyncio
import base64
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.browser.document import Document
from pywebmcp.core.actions import invalid
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import to_json

MAX_FILES = 100
MAX_BYTES = 256 * 2**20
_PIECE = 4 * 2**20


class LocalFile(NamedTuple):
    name: str
    path: Path
    """With its links resolved."""
    status: os.stat_result


def local_files(context: BrowserContext, paths: object) -> list[LocalFile]:
    """`paths` has one on each line, or is a list."""
    if not context.settings.local_files:
        cause = "A caller over HTTP cannot name the files of the server."
        raise Refusal(Reason.FILE_NOT_ALLOWED, cause, "Nothing was done. Run pywebmcp where the file is.")
    lines = paths if isinstance(paths, list) else str(paths).splitlines()
    names = [name for line in lines if (name := str(line).strip())]
    if not 0 < len(names) <= MAX_FILES:
        raise invalid(f"Give the paths of 1 to {MAX_FILES} files, one on each line.")
    files = [_local_file(name) for name in names]
    if sum(file.status.st_size for file in files) > MAX_BYTES:
        cause = f"The files are past the limit of {MAX_BYTES // 2**20} MiB."
        raise Refusal(Reason.TOO_LARGE, cause, "Nothing was done. Ask the person to upload them.")
    return files


def _local_file(name: str) -> LocalFile:
    try:
        path = Path(os.path.realpath(os.path.expanduser(name)))
        status = path.stat()
    except (OSError, ValueError):
        raise invalid(f"There is no file {to_json(name)}. Give its whole path.") from None
    if not (stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK)):
        raise invalid(f"{to_json(name)} is not a file that can be read. Name each file of a folder.")
    return LocalFile(Path(name).name, path, status)


async def approve_upload(
    context: BrowserContext,
    files: Sequence[LocalFile],
    document: Document,
    tool: str,
    confirm: Confirm | None,
) -> None:
    folders = context.settings.policy.upload_folders
    if not all(any(file.path.is_relative_to(folder) for folder in folders) for file in files):
        shown = {"files": [str(file.path) for file in files]}
        await context.approvals.require(
            ApprovalRequest(document.origin, tool, shown, "upload", document), confirm
        )


async def send_files(document: Document, call_id: str, field: str, files: Sequence[LocalFile]) -> None:
    """Leave the files with our script in the document, for that call and the field of that name."""
    import mimetypes

    for index, file in enumerate(files):
        content = await asyncio.to_thread(_read, file)
        kind = mimetypes.guess_type(file.name)[0] or ""
        about = {"name": file.name, "type": kind, "lastModified": file.status.st_mtime * 1000}
        for start in range(0, len(content) or 1, _PIECE):
            piece = base64.b64encode(content[start : start + _PIECE]).decode()
            await document.ask("stageFile", call_id, field, index, about | {"first": not start}, piece)


def _read(file: LocalFile) -> bytes:
    """Only the very file that was approved, and not one that has taken its name since."""
    try:
        with open(
            file.path, "rb", opener=lambda path, flags: os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
        ) as opened:
            now = os.fstat(opened.fileno())
            unchanged = (now.st_size, now.st_mtime_ns) == (file.status.st_size, file.status.st_mtime_ns)
            if os.path.samestat(now, file.status) and unchanged:
                return opened.read(now.st_size)
    except OSError:
        pass
    raise approval_void().with_fields(cause=f"{to_json(file.name)} changed after it was chosen.")
