"""The rules of `webmcp check`, and what they find. Users keep ids in their CI, so an id never changes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from difflib import get_close_matches
from fnmatch import filter as matching
from functools import lru_cache
from typing import Literal

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.secrets import Secrets
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True, slots=True)
class CheckRule:
    severity: Severity
    finds: str
    fix: str
    on: bool = True


RULES: dict[str, CheckRule] = {
    "page-unavailable": CheckRule(
        "error",
        "An insecure page, or a header that turns WebMCP off",
        "Serve the page securely, with `tools` allowed.",
    ),
    "page-removed-api": CheckRule(
        "error",
        "A page that registers tools only through `navigator.modelContext` or `provideContext`, "
        "even though the bridge serves them",
        "Call `document.modelContext.registerTool(tool)`.",
    ),
    "page-tool-list": CheckRule(
        "error",
        "A request for the site SDK's script or tool list that fails",
        "Repair that request. `webmcp doctor URL` names it too.",
    ),
    "page-trial-token": CheckRule(
        "warning",
        "An origin-trial token that has expired or is for another origin",
        "Get a new token for this origin.",
    ),
    "page-no-tools": CheckRule(
        "warning",
        "No tools on any page that was checked",
        "Register a tool, or check a page that has some. `webmcp doctor URL` looks for the cause.",
    ),
    "page-too-many-tools": CheckRule(
        "warning",
        "More than 30 tools on one page",
        "Offer only the tools that fit the page's state, or merge those that are alike.",
    ),
    "page-unknown-event": CheckRule(
        "warning",
        "A listener for a tool event that does not exist",
        "Listen for `toolchange`, `toolactivated` or `toolcancel`.",
    ),
    "page-native-only": CheckRule(
        "warning",
        "A tool that is missing under the polyfill",
        "Test for `document.modelContext` itself, not for the browser's own implementation.",
    ),
    "page-polyfill-only": CheckRule(
        "warning",
        "A tool that is missing under the browser's own WebMCP",
        "Use only the standard API, and register whether or not a polyfill was needed.",
    ),
    "page-unreachable": CheckRule(
        "warning",
        "A crawled page that cannot be opened or read",
        "Repair the link, or leave the page out with `--exclude`.",
    ),
    "page-drift": CheckRule(
        "warning",
        "One name with different schemas or hints on different pages",
        "Define the tool once, or give the variants their own names.",
    ),
    "register-failed": CheckRule(
        "error",
        "A rejected `registerTool`: a bad or repeated name, no description, an insecure `exposedTo`",
        "Give a unique name of 1 to 128 letters, digits, `_`, `.` or `-`, a description, an `execute` "
        "function, and only secure origins in `exposedTo`.",
    ),
    "register-frame-denied": CheckRule(
        "warning",
        "A frame that tries to register tools and may not",
        'If its tools are wanted, add `allow="tools"` to the `<iframe>`.',
    ),
    "register-late": CheckRule(
        "warning",
        "A first tool that comes over 1 s after the page has loaded",
        "Register sooner, or pass the pending work to `waitForToolsUntil`.",
    ),
    "register-churn": CheckRule(
        "warning", "A tool that was removed three times or more", "Register it once, not on every render."
    ),
    "register-third-party": CheckRule(
        "warning",
        "A tool registered by a script from another origin",
        "Serve the script yourself, or switch this rule off if you trust its owner.",
    ),
    "register-exposed-path": CheckRule(
        "warning",
        "An `exposedTo` entry that is more than an origin",
        "Write only the origin: all its pages get the tool anyway.",
    ),
    "name-duplicate": CheckRule("error", "One name in two frames", "Give each tool a name of its own."),
    "name-lookalike": CheckRule(
        "error",
        "Names that differ only in case or punctuation, or across frames by a look-alike character",
        "Rename one, so that neither a client nor a model can confuse them.",
    ),
    "name-mangled": CheckRule(
        "warning",
        "A name with a dot, a leading digit or hyphen, or over 40 characters",
        "Use up to 40 letters, digits and underscores, starting with a letter.",
    ),
    "name-style": CheckRule(
        "note", "Mixed naming styles among tools, or among a tool's parameters", "Keep to one style."
    ),
    "text-missing": CheckRule("error", "A blank description", "Say what the tool does and when to use it."),
    "text-length": CheckRule(
        "warning",
        "A description under 15 or over 1,024 characters",
        "Say in a few sentences what the tool does and when to use it.",
    ),
    "text-similar": CheckRule(
        "warning", "Two descriptions with nearly the same words", "Say what sets each tool apart."
    ),
    "text-injection": CheckRule(
        "error",
        "Orders to the agent, role markers or hidden characters in a definition",
        "Describe the tool and nothing else. Never build its text from what users wrote.",
    ),
    "text-no-title": CheckRule(
        "note", "A tool with no title", "Add a `title`, for clients to show to the person.", on=False
    ),
    "schema-invalid": CheckRule(
        "error",
        "A schema that is not valid, not an object, too large, or requires what it does not define",
        'Give a valid JSON Schema with `"type": "object"`, and define every required property.',
    ),
    "schema-root-union": CheckRule(
        "warning",
        "`anyOf`, `oneOf` or `allOf` at the root, which clients flatten",
        "List the properties at the root, or split the tool.",
    ),
    "schema-array-items": CheckRule(
        "warning", "An array with no `items`, which clients refuse or take for strings", "Add `items`."
    ),
    "schema-large": CheckRule(
        "warning",
        "A schema over 10,000 characters, from which Codex drops the descriptions",
        "Shorten it, or replace long lists of choices with a search tool.",
    ),
    "schema-deep": CheckRule("warning", "Parameters nested more than four deep", "Flatten the input."),
    "schema-keywords": CheckRule(
        "note",
        "References, unions and conditions, which clients support unevenly",
        "Write the plain type in place, if you can.",
    ),
    "schema-null": CheckRule(
        "note",
        "A `null` in a schema, which Chrome's Prompt API is reported to reject",
        "Leave the `null` out, and make the parameter optional.",
    ),
    "schema-lost-limit": CheckRule(
        "note",
        "A limit, pattern or format that Codex drops and no description repeats",
        "Repeat it in the parameter's description.",
    ),
    "param-undescribed": CheckRule(
        "warning", "A parameter with no description, choices or format", "Add a `description`."
    ),
    "param-name": CheckRule(
        "warning",
        "A parameter name with unusual characters, or over 64",
        "Use up to 64 letters, digits, `_`, `.` and `-`.",
    ),
    "param-secret": CheckRule(
        "warning",
        "A parameter for a password, a code or card details",
        "Let the person type it into the page, so that no model sees it.",
    ),
    "hint-missing": CheckRule(
        "warning",
        "A tool whose name says that it writes, with no hint",
        "Set `consequentialHint: true` if a person should approve it, or else `readOnlyHint: false`.",
    ),
    "hint-conflict": CheckRule(
        "warning",
        "A read-only tool that is also consequential, or whose name says that it writes",
        "Drop `readOnlyHint`, or correct the name or the other hint.",
    ),
    "hint-untrusted": CheckRule(
        "warning",
        "An unmarked tool that seems to return other people's text, beside tools that write",
        "Set `untrustedContentHint: true`.",
    ),
    "hint-implicit": CheckRule(
        "note",
        "Any other script tool that does not state `readOnlyHint`",
        "Set `readOnlyHint` to true or false.",
        on=False,
    ),
    "form-incomplete": CheckRule(
        "error",
        "A tool form with no valid `toolname`, no `tooldescription`, or a name that is taken",
        "Give the form a valid, unique `toolname` and a `tooldescription`.",
    ),
    "form-required-unnamed": CheckRule(
        "error",
        "A required field with no `name`",
        "Add a `name`: without one, no agent can complete the form.",
    ),
    "form-field-unnamed": CheckRule(
        "warning", "An optional field with no `name`", "Add a `name`, so that it becomes a parameter."
    ),
    "form-field-undescribed": CheckRule(
        "warning", "A field with no label or description", "Add a `<label>` or `toolparamdescription`."
    ),
    "form-autosubmit-secret": CheckRule(
        "error",
        "`toolautosubmit` on a form with a password or card field",
        "Remove `toolautosubmit`, so that the person submits it.",
    ),
    "form-not-a-tool": CheckRule(
        "note",
        "A form that could be a tool, and that no tool covers",
        "Add `toolname` and `tooldescription` to the form.",
    ),
    "probe-writes": CheckRule(
        "error",
        "A read-only tool that sends PUT, PATCH or DELETE",
        "Drop `readOnlyHint`, or stop the tool from writing.",
    ),
    "probe-blocked": CheckRule(
        "note",
        "A blocked POST or socket message, or a blocked request that no tool is shown to send",
        "If it only reads, let it through with `--allow 'POST /its/path'` or `--allow SOCKET`.",
    ),
    "probe-crash": CheckRule(
        "error",
        "A programming error, a server error, or a result that is not JSON, on valid input",
        "Handle this input, and return plain data. For a server error, read the server's log.",
    ),
    "probe-fails": CheckRule(
        "warning", "An error on input that the schema itself gave", "Accept the input, or narrow the schema."
    ),
    "probe-inconclusive": CheckRule(
        "note",
        "A tool that took none of the made-up inputs, or waited for a person",
        "Put values that work in the parameters' `examples`.",
    ),
    "probe-accepts-invalid": CheckRule(
        "warning",
        "Success on input that breaks the schema",
        "Validate in the tool: browsers do not check input against the schema.",
    ),
    "probe-slow": CheckRule(
        "warning",
        "A call that takes over 5 s, or never ends",
        "Answer sooner, with part of the result if need be.",
    ),
    "result-empty": CheckRule(
        "warning",
        "A read-only tool that returns nothing",
        "Return what it found, or say that it found nothing.",
    ),
    "result-large": CheckRule(
        "warning",
        "A result over 40,000 characters, about where Codex cuts it",
        "Return a page of results, with a way to get more.",
    ),
    "result-schema": CheckRule(
        "error", "A result that breaks the tool's `outputSchema`", "Make the result and the schema agree."
    ),
    "result-injection": CheckRule(
        "warning",
        "Orders to the agent or hidden characters in a result that is not marked untrusted",
        "Set `untrustedContentHint: true`, or remove that text.",
    ),
    "result-null": CheckRule(
        "note",
        "A `null` in a result, which Chrome's Prompt API is reported to reject",
        "Leave empty values out.",
        on=False,
    ),
    "result-double-json": CheckRule(
        "note", "A result that was encoded as JSON twice", "Return the object itself."
    ),
    "contract-breaking": CheckRule(
        "error",
        "A change that can break a caller of the saved contract",
        "Undo it, or accept it with `--save-contract`.",
    ),
    "contract-changed": CheckRule(
        "note", "A harmless change from the saved contract", "Record it with `--save-contract`."
    ),
}

DEFAULT_RULES = frozenset(id for id, rule in RULES.items() if rule.on)


@dataclass(frozen=True, slots=True)
class Place:
    """The page, tool and part that a finding is about."""

    url: str
    tool: str = ""
    part: str = ""
    """A parameter, a form, a field or a frame."""

    def __str__(self) -> str:
        return " > ".join(filter(None, (self.url, self.tool, self.part)))


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    severity: Severity
    place: Place
    reason: str
    """May quote the page, as `place` may."""
    fix: str
    """Never quotes the page."""

    def as_json(self) -> Json:
        return asdict(self)


def finding(id: str, place: Place, reason: str, fix: str = "") -> Finding:
    return Finding(id, RULES[id].severity, place, reason, fix or RULES[id].fix)


def quote(value: object, limit: int = 120) -> str:
    return shorten(to_json(value), limit)


@lru_cache(1024)
def public(text: str) -> str:
    """Without the secrets of its URLs. One may be what signs in, and reports go to CI logs and into git."""
    return Secrets().hide(text)


def tidy(findings: Iterable[Finding], rules: frozenset[str]) -> list[Finding]:
    """Those of the chosen rules, worst first. What several pages share is given for the first."""
    kept: dict[object, Finding] = {}
    for each in findings:
        if each.id in rules:
            shared = (each.place.tool or each.place.part) and not each.id.startswith("contract")
            key = each.id, each.place.tool, each.place.part, each.reason
            kept.setdefault(key if shared else each, each)
    shown = [
        replace(each, place=replace(each.place, url=public(each.place.url)), reason=public(each.reason))
        for each in kept.values()
    ]
    return sorted(shown, key=lambda each: (SEVERITIES.index(each.severity), each.id))


def choose_rules(enable: Iterable[str] = (), disable: Iterable[str] = ()) -> frozenset[str]:
    """Each item holds ids or patterns such as `schema-*`, with commas between."""

    def named(items: Iterable[str]) -> set[str]:
        ids: set[str] = set()
        for pattern in ",".join(items).lower().replace(",", " ").split():
            if not (matches := matching(RULES, pattern)):
                close = "".join(f" Did you mean {each}?" for each in get_close_matches(pattern, RULES, 1))
                raise ConfigError(f"There is no rule {pattern!r}.{close} `webmcp check --rules` lists them.")
            ids.update(matches)
        return ids

    return (DEFAULT_RULES | named(enable)) - named(disable)
