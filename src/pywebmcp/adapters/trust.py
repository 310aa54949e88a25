"""The person's trust in the exact content of an adapter that has scripts."""

from __future__ import annotations

from pathlib import Path

from pywebmcp.adapters.loader import Adapter
from pywebmcp.config.adapter_specs import user_folder
from pywebmcp.core.errors import ConfigError

_FORMAT = "v1"


def _record(adapter: Adapter) -> Path:
    return user_folder().with_name("trusted-adapters") / f"{_FORMAT}-{adapter.digest}"


def is_trusted(adapter: Adapter) -> bool:
    return not adapter.scripts or _record(adapter).exists()


def require_trust(adapter: Adapter) -> None:
    if not is_trusted(adapter):
        raise ConfigError(
            f"{adapter.path} runs JavaScript as you on its site, and its present content is not trusted. "
            f"The person must read it and run `webmcp adapter trust {adapter.path}`."
        )


def set_trust(adapter: Adapter, *, trusted: bool) -> None:
    record = _record(adapter)
    try:
        if trusted:
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(f"{adapter.path.resolve()}\n", encoding="utf-8")
        else:
            record.unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(f"{record} cannot be written: {error.strerror}. Check its folder.") from error
