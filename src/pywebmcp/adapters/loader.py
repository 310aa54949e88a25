"""The adapter loader: it finds files, reads them, and refuses scripts that the user has not trusted."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from pywebmcp.adapters.brave import read_header
from pywebmcp.adapters.format import VERSION, AdapterFile
from pywebmcp.adapters.url_patterns import Pattern, base_of, is_relative
from pywebmcp.adapters.validate import mistakes_in, reworded
from pywebmcp.adapters.yaml_source import YamlSource
from pywebmcp.config.adapter_specs import is_path, split_spec, user_folder
from pywebmcp.config.source import Mistake, error_at, read_text
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Json

_SHOWN_MISTAKES = 10
SHIPPED = Path(__file__).with_name("shipped")


@dataclass(frozen=True, slots=True)
class Adapter:
    """An adapter file that was read and checked, with its scripts and the address of its site."""

    name: str
    path: Path
    file: AdapterFile
    base: str | None
    """The site's address, ending in a slash."""
    text: str
    scripts: Mapping[str, str] = field(default_factory=dict)
    """The JavaScript of each tool that has some."""
    schemas: Mapping[str, Json] = field(default_factory=dict)
    """Input schemas that were given whole."""

    @property
    def needs_url(self) -> bool:
        patterns = [*self.file.match, *(p for tool in self.file.tools.values() for p in tool.match or ())]
        return self.base is None and any(map(is_relative, patterns))

    @property
    def patterns(self) -> list[Pattern]:
        return [] if self.needs_url else [Pattern.parse(each, self.base) for each in self.file.match]

    @property
    def digest(self) -> str:
        """A hash of the exact content of the file and its scripts."""
        return hashlib.sha256(json.dumps([self.text, self.scripts]).encode()).hexdigest()

    def patterns_of(self, tool: str) -> list[Pattern]:
        """A tool's URL patterns. A page must match one of these as well as one of the adapter's."""
        own = self.file.tools[tool].match
        return [Pattern.parse(each, self.base) for each in own] if own and self.patterns else self.patterns

    def tools_at(self, url: str) -> list[str]:
        here = any(each.matches(url) for each in self.patterns)
        return [n for n in self.file.tools if here and any(p.matches(url) for p in self.patterns_of(n))]

    def input_schema(self, tool: str) -> Json:
        return self.schemas.get(tool) or self.file.tools[tool].input_schema()


def load_adapter(path: Path, url: str | None = None) -> Adapter:
    """Read a YAML adapter or one of Brave's scripts. `url` says where the site is."""
    return parse_adapter(read_text(path), path, url)


def parse_adapter(text: str, path: Path, url: str | None = None) -> Adapter:
    try:
        base = base_of(url) if url else None
    except ValueError as error:
        raise ConfigError(f"{error}.") from None
    if path.suffix.lower() == ".js":
        file, schema = read_header(text, path)
        (tool,) = file.tools
        return Adapter(path.stem, path, file, base, text, {tool: text}, {tool: schema})
    source = YamlSource(text, path)
    try:
        file = _validated(source.data)
        if not (mistakes := list(mistakes_in(file))):
            base = base or (base_of(file.url) if file.url else None)
            scripts = {n: _script(path, n, tool.script) for n, tool in file.tools.items() if tool.script}
            return Adapter(file.name or path.stem, path, file, base, text, scripts)
    except ValidationError as error:
        mistakes = reworded(error)
    except Mistake as mistake:
        mistakes = [mistake]
    lines = {source.line(each.where): each for each in reversed(mistakes)}
    shown = [str(error_at(path, line, lines[line])) for line in sorted(lines)[:_SHOWN_MISTAKES]]
    raise ConfigError("\n".join(shown))


def _validated(data: object) -> AdapterFile:
    if not isinstance(data, dict) or "version" not in data:
        raise Mistake((), f"an adapter begins with `version: {VERSION}`, then has url or match, and tools")
    if str(data["version"]) != str(VERSION):
        problem = f"this release reads version {VERSION}, not {data['version']!r}. Upgrade pywebmcp"
        raise Mistake(("version",), problem)
    return AdapterFile.model_validate(data | {"version": VERSION})


def _script(adapter: Path, tool: str, name: str) -> str:
    where, path = ("tools", tool, "script"), adapter.parent / name
    if path.suffix != ".js" or not path.resolve().is_relative_to(adapter.parent.resolve()):
        raise Mistake(where, "a script is a .js file in the adapter's folder, or below it")
    try:
        return read_text(path)
    except ConfigError as error:
        raise Mistake(where, str(error).rstrip(".")) from None


def files_in(folder: Path) -> list[Path]:
    """The adapter files in a folder. A script without Brave's header belongs to another adapter."""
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
    paths, url = spec_files(spec)
    return [load_adapter(each, url) for each in paths]


def spec_files(spec: str) -> tuple[list[Path], str | None]:
    """The files that `load_spec` reads, and the URL that it gives them."""
    name, url = split_spec(spec)
    if is_path(name):
        path = Path(name).expanduser()
        if not (paths := files_in(path) if path.is_dir() else [path]):
            raise ConfigError(f"{path} holds no adapter. Check the path.")
        return paths, url
    named = {path.stem: path for folder in (SHIPPED, user_folder()) for path in files_in(folder)}
    if name not in named:
        raise ConfigError(
            f"No adapter is called {name!r}. Give a path such as ./{name}.yaml, "
            f"or one of: {', '.join(named) or 'none'}."
        )
    return [named[name]], url


def usable(adapter: Adapter) -> Adapter:
    """Raises unless the adapter has a site and, if it has scripts, the user's trust."""
    if adapter.needs_url:
        name = adapter.path.stem if adapter.path.parent in (SHIPPED, user_folder()) else adapter.path
        raise ConfigError(f"{adapter.name} does not say where its site is. Give it as {name}=URL.")
    if not is_trusted(adapter):
        raise ConfigError(
            f"{adapter.path} runs JavaScript as you on its site, and its present content is not trusted. "
            f"The person must read it and run `webmcp adapter trust {adapter.path}`."
        )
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


def list_tools(specs: Iterable[str], url: str | None, notify: Callable[[str], None]) -> list[Json]:
    """The rows of `webmcp adapter list`. Without a URL, the shipped adapters are listed too."""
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


def trust_folder() -> Path:
    return user_folder().with_name("trusted-adapters")


def _trust_file(adapter: Adapter) -> Path:
    """The file that says that the user trusts this exact content."""
    return trust_folder() / f"v1-{adapter.digest}"


def is_trusted(adapter: Adapter) -> bool:
    return not adapter.scripts or _trust_file(adapter).exists()


def set_trust(adapter: Adapter, *, trusted: bool) -> None:
    record = _trust_file(adapter)
    try:
        if trusted:
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(f"{adapter.path.resolve()}\n", encoding="utf-8")
        else:
            record.unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(f"{record} cannot be written: {error.strerror}. Check its folder.") from error
