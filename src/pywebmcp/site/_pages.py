"""The patterns of `pages=`: globs, and the route patterns of Django, Flask and Starlette."""

from __future__ import annotations

import fnmatch
import re

from pywebmcp.core.errors import ConfigError

_SEGMENT = "[^/]+"
_CONVERTERS = {
    "int": "[0-9]+",
    "float": r"[0-9]+(?:\.[0-9]+)?",
    "slug": "[-a-zA-Z0-9_]+",
    "uuid": "[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}",
    "path": ".+",
}
_VARIABLE = re.compile(
    r"<(?:(?P<converter>\w+)(?:\((?P<arguments>[^)]*)\))?:)?\w+>"  # Django and Flask
    r"|\{\w+(?::(?P<convertor>\w+))?\}"  # Starlette
    r"|(?<=/):[A-Za-z_]\w*(?=/|$)"  # the routers of single-page apps
)
_MISTAKES = {
    r"^\w+://|^//": "Give only the path, with no scheme or host",
    r"\?[\w-]+=|#": "Give only the path, with no query or fragment",
    r"[<>{}]": "Write a variable as <int:id> or {id}",
    r"%[0-9A-Fa-f]{2}": "Write the characters themselves, with no percent-encoding",
    r"^\s|\s$": "Remove the space at its start or end",
    r"(?:^|/)\.\.?(?:/|$)": "Give the whole path, with no '.' or '..'",
    r"\(\?P|\\[dw]|\$$": "Start a regular expression with '^'",
    r"^[^/*?\[][^/]*$": "Give a path that starts with '/', not the name of a route",
}


def compile_page(pattern: object, tool: str) -> re.Pattern[str]:
    """An expression to `match` a decoded path with. Raises `ConfigError` if no page could match."""

    def never(advice: str) -> ConfigError:
        return ConfigError(f"The tool {tool!r} has pages={pattern!r}, which can never match. {advice}.")

    if not isinstance(pattern, str):
        raise never("Give a string, such as '/tickets/<int:id>'")
    if pattern.startswith("^"):  # Django's `re_path`
        try:
            return re.compile(f"/?(?:{pattern[1:]})")
        except re.error as error:
            raise never(f"It is not a regular expression: {error}") from None
    if _VARIABLE.match(pattern) and "/" not in pattern:
        pattern = f"/{pattern}"
    outline = _VARIABLE.sub("x", pattern)
    if advice := next((advice for sign, advice in _MISTAKES.items() if re.search(sign, outline)), None):
        raise never(advice)
    # Django's patterns have no first slash.
    rooted = pattern if pattern.startswith(("/", "*", "?", "[")) else f"/{pattern}"
    # Each variable passes through `fnmatch` as one character that no path has.
    variables = map(_expression, _VARIABLE.finditer(rooted))
    glob = fnmatch.translate(_VARIABLE.sub("\0", rooted))
    return re.compile(re.sub("\0", lambda _: next(variables), glob))


def _expression(variable: re.Match[str]) -> str:
    """A converter of the app's own is taken to match one segment."""
    arguments = variable["arguments"] or ""
    if variable["converter"] == "any":
        words = (re.escape(word.strip(" '\"")) for word in arguments.split(","))
        return f"(?:{'|'.join(words)})"
    if variable["convertor"] == "path":
        return ".*"
    sign = "-?" if re.search(r"signed\s*=\s*True", arguments) else ""
    return sign + _CONVERTERS.get(variable["converter"] or variable["convertor"], _SEGMENT)
