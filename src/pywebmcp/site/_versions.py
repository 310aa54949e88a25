"""The oldest frameworks that the site SDK works with. `scripts/test-oldest` tests each."""

from __future__ import annotations

import re
from importlib import metadata

from pywebmcp.core.errors import ConfigError

OLDEST = {"Django": "4.2", "FastAPI": "0.115", "Flask": "3.0", "Starlette": "0.37.2"}


def require_supported(framework: str) -> None:
    """Raise `ConfigError` if the installed framework is too old."""
    try:
        installed = metadata.version(framework)
    except metadata.PackageNotFoundError:
        return  # a bundled app may have no metadata
    if _release(installed) < _release(oldest := OLDEST[framework]):
        raise ConfigError(
            f"pywebmcp needs {framework} {oldest} or later, and {installed} is installed. "
            f"Upgrade it: pip install '{framework.lower()}>={oldest}'"
        )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
