"""The tools that adapters would add, known without a browser."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from pywebmcp.adapters.finding import SHIPPED, files_in, installed, load_spec
from pywebmcp.adapters.loading import Adapter, load_adapter
from pywebmcp.adapters.trust import is_trusted
from pywebmcp.core.tools import Json


def list_tools(specs: Iterable[str], url: str | None, notify: Callable[[str], None]) -> list[Json]:
    """Without a URL, the shipped adapters that are not in use are listed too."""
    adapters = [adapter for spec in specs for adapter in load_spec(spec)]
    adapters += installed(adapters, notify, check=lambda adapter: adapter)
    if not url:
        used = {adapter.path for adapter in adapters}
        adapters += [load_adapter(path) for path in files_in(SHIPPED) if path not in used]
    return [
        {
            "adapter": adapter.name,
            "path": str(adapter.path),
            "name": name,
            "description": adapter.file.tools[name].description,
            "input_schema": adapter.input_schema(name),
            "match": [pattern.text for pattern in adapter.patterns_of(name)],
            "live": False,
            "state": _state(adapter),
        }
        for adapter in adapters
        for name in (adapter.tools_at(url) if url else adapter.file.tools)
    ]


def _state(adapter: Adapter) -> str:
    if adapter.needs_url:
        return f"needs --adapter {adapter.path.stem}=URL"
    return "not yet live" if is_trusted(adapter) else "not trusted"
