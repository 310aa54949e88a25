"""Which adapters are in use: those that were named, and those in the user's folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from pywebmcp.adapters.loading import Adapter, load_adapter
from pywebmcp.adapters.reading import read_text
from pywebmcp.adapters.trust import require_trust
from pywebmcp.core.adapter_specs import is_path, split_spec, user_folder
from pywebmcp.core.errors import ConfigError

SHIPPED = Path(__file__).with_name("shipped")


def files_in(folder: Path) -> list[Path]:
    """A script without Brave's header is some adapter's, not one itself."""
    return [
        path
        for path in sorted(folder.glob("[!.]*"))
        if path.suffix.lower() in (".yaml", ".yml") or (path.suffix == ".js" and _has_header(path))
    ]


def _has_header(path: Path) -> bool:
    try:
        return "==WebMCP==" in read_text(path)
    except ConfigError:
        return True  # loading it says what is wrong


def load_spec(spec: str) -> list[Adapter]:
    """The adapters of a `PATH`, `NAME`, `PATH=URL` or `NAME=URL`. A path may be a folder."""
    name, url = split_spec(spec)
    if is_path(name):
        path = Path(name).expanduser()
        if not (paths := files_in(path) if path.is_dir() else [path]):
            raise ConfigError(f"{path} holds no adapter. Check the path.")
        return [load_adapter(each, url) for each in paths]
    named = {path.stem: path for folder in (SHIPPED, user_folder()) for path in files_in(folder)}
    if name not in named:
        raise ConfigError(
            f"No adapter is called {name!r}. Give a path such as ./{name}.yaml, "
            f"or one of: {', '.join(named) or 'none'}."
        )
    return [load_adapter(named[name], url)]


def usable(adapter: Adapter) -> Adapter:
    """Raises unless the adapter has a site and, if it has scripts, the person's trust."""
    if adapter.needs_url:
        name = adapter.path.stem if adapter.path.parent in (SHIPPED, user_folder()) else adapter.path
        raise ConfigError(f"{adapter.name} does not say where its site is. Give it as {name}=URL.")
    require_trust(adapter)
    return adapter


def load_adapters(specs: Iterable[str]) -> list[Adapter]:
    """The named adapters, ready to run."""
    return [usable(adapter) for spec in specs for adapter in load_spec(spec)]


def installed(
    named: list[Adapter], notify: Callable[[str], None], check: Callable[[Adapter], Adapter] = usable
) -> list[Adapter]:
    """The rest of the user's folder. One bad file there must not stop work on other sites."""
    adapters, taken = [], {adapter.path.resolve() for adapter in named}
    for path in files_in(user_folder()):
        try:
            if path.resolve() not in taken:
                adapters.append(check(load_adapter(path)))
        except ConfigError as error:
            notify(f"An adapter was left out. {error}")
    return adapters
