"""The Agent Skill, which teaches an agent with a shell to use the `webmcp` command."""

from __future__ import annotations

import shlex
import sys
from contextlib import suppress
from pathlib import Path

from pywebmcp.cli.clients.files import rewrite
from pywebmcp.core.errors import ConfigError

_MARK = "installed-by: pywebmcp"


def render() -> str:
    text = Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
    return text.replace("PYTHON", shlex.quote(sys.executable))


def write(path: Path) -> bool:
    """Add or refresh the skill, and say whether the file changed."""
    return rewrite(path, lambda text: _if_ours(text, render()))


def remove(path: Path) -> bool:
    """Delete the skill, and say whether it was there."""
    if not rewrite(path, lambda text: _if_ours(text, "")):
        return False
    try:
        path.unlink()
    except OSError as error:
        raise ConfigError(f"{path} was emptied but not deleted: {error.strerror}. Delete it.") from error
    if path.parent.name == "webmcp":
        with suppress(OSError):  # it stays if the person keeps more in it
            path.parent.rmdir()
    return True


def _if_ours(text: str, replacement: str) -> str:
    if text and _MARK not in text:
        raise ValueError("it holds a skill that pywebmcp did not install, which needs another name")
    return replacement
