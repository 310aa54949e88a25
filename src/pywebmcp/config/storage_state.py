"""Playwright's storage-state file: the cookies and localStorage of a browser that is signed in."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from pywebmcp.config.source import error_at, read_text
from pywebmcp.config.writing import replace_file
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import origin_of
from pywebmcp.core.tools import Json

_MAX_CHARS = 100_000_000
_YEAR_10000 = 253_402_300_800
_HOW_TO_MAKE = "`webmcp login URL --storage-state FILE` writes such a file"


def _web_origin(text: str) -> str:
    if not (origin := origin_of(text.strip())).startswith(("http://", "https://")):
        raise ValueError("Give an origin such as https://rooms.example")
    return origin


def _seconds(expires: float) -> float:
    if expires != -1 and not 0 <= expires < _YEAR_10000:
        raise ValueError("Give seconds since 1970, or -1 for a session cookie")
    return expires


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, hide_input_in_errors=True)


class Cookie(_Model):
    name: str
    value: str = Field(repr=False)
    url: str | None = None
    domain: str | None = None
    path: str | None = None
    expires: Annotated[float, AfterValidator(_seconds)] = -1
    httpOnly: bool = False
    secure: bool | None = None
    sameSite: Literal["Strict", "Lax", "None"] | None = None
    partitionKey: str | None = None
    cross_site_ancestor: bool | None = Field(None, alias="_crHasCrossSiteAncestor")

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if not (self.url or self.domain):
            raise ValueError('Give the cookie a "domain" or a "url"')
        return self

    def for_browser(self) -> Json:
        """In the form that `Browser.add_cookies` takes."""
        cookie = self.model_dump(exclude_none=True, exclude={"partitionKey", "cross_site_ancestor"})
        if self.partitionKey:
            crosses = self.cross_site_ancestor is not False
            cookie["partitionKey"] = {"topLevelSite": self.partitionKey, "hasCrossSiteAncestor": crosses}
        if self.sameSite == "None" and self.secure is False:
            # Firefox and WebKit report this for a cookie with no SameSite. Chromium would drop that cookie.
            del cookie["sameSite"]
        return cookie if self.url else {"path": "/"} | cookie

    @classmethod
    def from_browser(cls, cookie: Json) -> Self:
        partition = cookie.get("partitionKey", {})
        own = {
            "partitionKey": partition.get("topLevelSite"),
            "_crHasCrossSiteAncestor": partition.get("hasCrossSiteAncestor"),
        }
        return cls.model_validate({"sameSite": "Lax"} | cookie | own)


class Item(_Model):
    name: str
    value: str = Field(repr=False)


class Origin(_Model):
    origin: Annotated[str, AfterValidator(_web_origin)]
    localStorage: list[Item]
    indexedDB: list[Any] | None = Field(None, repr=False)


class StorageState(_Model):
    cookies: list[Cookie] = []
    origins: list[Origin] = []


def read_storage_state(path: Path) -> StorageState:
    """No error quotes a value, since each may be as good as a password."""
    try:
        content = json.loads(read_text(path, limit=_MAX_CHARS))
    except json.JSONDecodeError as error:
        raise error_at(path, error.lineno, f"this is not JSON ({error.msg}). {_HOW_TO_MAKE}") from None
    except (ValueError, RecursionError):
        content = None
    if not (isinstance(content, dict) and content.keys() & StorageState.model_fields):
        raise ConfigError(f'{path} is not an object with "cookies" and "origins". {_HOW_TO_MAKE}.')
    try:
        return StorageState.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])[1:]
        problem = first["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
        raise ConfigError(f"{path}, at {where}: {problem}. {_HOW_TO_MAKE}.") from None


def write_storage_state(path: Path, cookies: list[Json], storage: dict[str, dict[str, str]]) -> None:
    """`storage` has each origin's localStorage. Only the user can read the file afterwards."""
    state = StorageState(
        cookies=[Cookie.from_browser(cookie) for cookie in cookies],
        origins=[
            Origin.model_construct(
                origin=origin,
                localStorage=[Item.model_construct(name=name, value=value) for name, value in items.items()],
            )
            for origin, items in storage.items()
            if items
        ],
    )
    text = json.dumps(state.model_dump(by_alias=True, exclude_none=True), indent=2) + "\n"
    try:
        replace_file(Path(os.path.realpath(path)), text.encode(), private=True)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}. Name another file.") from error
