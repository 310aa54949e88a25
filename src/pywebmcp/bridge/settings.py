"""Settings, from an argument, else a `WEBMCP_*` variable, else the configuration file."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from pywebmcp.browser.chromium.executable import has_display
from pywebmcp.browser.chromium.profiles import check_profile_name
from pywebmcp.config.adapter_specs import anchored
from pywebmcp.config.file import KEYS, MAX_TIMEOUT, read_config
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.policy import Policy

if TYPE_CHECKING:
    from pywebmcp.config.storage_state import StorageState

_SWITCHES = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


class Options(TypedDict, total=False):
    """What `launch` and `connect` take. None means "not given"."""

    headless: bool | None
    browser: str | os.PathLike[str] | None
    connect: str | None
    headers: Mapping[str, str] | Sequence[str] | None
    profile: str | None
    isolated: bool | None
    storage_state: str | os.PathLike[str] | None
    timeout: float | None
    debugging: bool | None
    native: bool | None
    log: str | os.PathLike[str] | None
    downloads: str | os.PathLike[str] | None
    adapter: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
    config: str | os.PathLike[str] | None


@dataclass(frozen=True)
class StorageStateFile:
    path: Path

    @classmethod
    def at(cls, given: str | os.PathLike[str]) -> StorageStateFile:
        if not isinstance(given, str | os.PathLike) or not os.fspath(given).strip():
            raise ConfigError(
                "The storage state must be the path of a file. Name one, or leave the option out."
            )
        return cls(Path(os.path.abspath(os.path.expanduser(given))))

    @cached_property
    def state(self) -> StorageState:
        """It is read once, so that a pipe can serve every context."""
        from pywebmcp.config.storage_state import read_storage_state

        return read_storage_state(self.path)


@dataclass(frozen=True, slots=True)
class Settings:
    policy: Policy
    config: Path
    headless: bool = True
    browser: str | None = None
    connect: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    profile: str | None = None
    """None for a throwaway one."""
    storage_state: StorageStateFile | None = None
    """What the browser and each new context start with."""
    timeout: float = 300
    debugging: bool = False
    native: bool = True
    log: str | None = None
    downloads: str | None = None
    """An absolute path. None gives each browser a new folder of ours."""
    json: bool = False
    adapter: tuple[str, ...] = ()
    personal: bool = True
    """Whether the user's own folder of adapters counts."""
    local_files: bool = True
    """Whether a caller may name files of this computer to upload."""
    approval_window: bool = False
    """Whether the MCP server and the commands may ask the person in a window."""


def load_settings(
    options: Options,
    *,
    persistent: bool = False,
    personal: bool = True,
    environ: Mapping[str, str] = os.environ,
) -> Settings:
    """Merge the options, the variables and the file.

    With `persistent`, the defaults are a window where there is a display, and the profile `default`.
    Without `personal`, nothing that the user has set up counts, except WEBMCP_BROWSER.
    """
    given = {key: value for key, value in options.items() if value is not None}
    if unknown := given.keys() - Options.__annotations__:
        raise TypeError(
            f"Unknown option {min(unknown)!r}. The options are: {', '.join(Options.__annotations__)}."
        )
    named = given.pop("config", None) or (personal and environ.get("WEBMCP_CONFIG"))
    path = Path(str(named)).expanduser() if named else _default_config()
    from_file, policy = read_config(path) if named or (personal and path.exists()) else ({}, Policy())

    values: dict[str, Any] = {"headless": not has_display(), "profile": "default"} if persistent else {}
    for layer in (from_file, _from_environment(environ, personal), given):
        if "profile" in layer and "storage_state" in layer:
            raise ConfigError("A profile and a storage state are two ways to be signed in. Give only one.")
        if "profile" in layer:  # it outranks `isolated` and `storage_state` in a lower layer
            values["isolated"] = False
            values.pop("storage_state", None)
        values |= layer
    if values.pop("isolated", False) or "storage_state" in values:
        values["profile"] = None
    if "storage_state" in values:
        values["storage_state"] = StorageStateFile.at(values["storage_state"])
    values |= {key: os.fspath(values[key]) for key in ("browser", "log") if key in values}
    if "downloads" in values:
        values["downloads"] = _download_folder(values["downloads"])
    values["approval_window"] = values.get("approval_window", not os.environ.get("CI")) and has_display()
    values["headers"] = _headers(values.get("headers", ()))
    specs = values.get("adapter", ())
    specs = [specs] if isinstance(specs, str | os.PathLike) else specs
    values["adapter"] = tuple(anchored(spec) for spec in map(os.fspath, specs) if spec.strip())
    settings = Settings(policy, path, personal=personal, **values)
    if not 0 < settings.timeout < MAX_TIMEOUT:
        raise ConfigError(f"The timeout is {settings.timeout}. Give a number of seconds above 0.")
    if settings.profile is not None:
        check_profile_name(settings.profile)
    return settings


def _download_folder(given: str | os.PathLike[str]) -> str:
    if not os.fspath(given).strip():
        raise ConfigError("The folder for downloads is empty text. Name a folder, or leave the option out.")
    folder = Path(os.path.abspath(os.path.expanduser(given)))
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
        raise ConfigError(
            f"Downloads cannot go to {folder}: {nearest} is not a folder that you can write to. Name another."
        )
    return str(folder)


def _headers(given: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        given = [f"{name}: {value}" for name, value in given.items()]
    headers = {}
    for number, line in enumerate([given] if isinstance(given, str) else given, 1):
        if not (header := re.fullmatch(r"([\w-]+) *: *([ -~]+)", str(line).strip(), re.ASCII)):
            # It is not quoted, since it holds a secret.
            raise ConfigError(f'Header {number} is malformed. Write it as "Name: value", in one ASCII line.')
        headers[header[1].title()] = header[2]
    return headers


def _default_config() -> Path:
    import platformdirs

    return platformdirs.user_config_path("pywebmcp", appauthor=False) / "config.toml"


def _from_environment(environ: Mapping[str, str], personal: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, kind in KEYS.items() if personal else [("browser", str)]:
        if text := environ.get(variable := f"WEBMCP_{key.upper()}", "").strip():
            if kind is list:
                values[key] = text.splitlines()
                continue
            try:
                values[key] = _SWITCHES[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                wanted = "true or false" if kind is bool else "a number"
                raise ConfigError(f"{variable} is {text!r}. Set it to {wanted}.") from None
    return values
