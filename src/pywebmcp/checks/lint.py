"""The static rules: all that can be found without calling a tool."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pywebmcp.bridge.page import Page
from pywebmcp.bridge.scan import Audit, Frame, Offer, ToolForm, audit_page
from pywebmcp.checks import text_rules
from pywebmcp.checks.rules import DEFAULT_RULES, Finding, Place, finding, quote, tidy
from pywebmcp.checks.schema_rules import check_schema, leaves
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.schema import properties
from pywebmcp.core.secrets import SECRET_AUTOCOMPLETE, is_secret_name
from pywebmcp.core.text import shorten

__all__ = ["Finding", "Place", "lint_page"]

_MAX_TOOLS = 30
_MAX_NAME = 40
_DESCRIPTION_BYTES, _DESCRIPTION_CHARS = 15, 1024  # bytes, since Korean says as much in fewer characters
_LATE_MS = 1000
_CHURN = 3
_EVENTS = ("toolchange", "toolactivated", "toolcancel")
_FAULTS = {
    "insecure_context": "page-unavailable",
    "permissions_policy": "page-unavailable",
    "origin_agent_cluster": "page-unavailable",
    "unsupported": "page-unavailable",
    "removed_api": "page-removed-api",
    "tool_list_failed": "page-tool-list",
    "trial_expired": "page-trial-token",
    "trial_wrong_origin": "page-trial-token",
}
_WHY_NO_TOOLS = ("request_failed", "script_error", "debugging_only")
_LOOKALIKES = str.maketrans("01i5", "olls")


async def lint_page(page: Page, rules: frozenset[str] = DEFAULT_RULES) -> list[Finding]:
    """The static findings for an open page, worst first. It calls no tool and leaves the page as it is.

    Raises `PageError` if the page cannot be read.
    """
    return tidy(lint(await audit_page(page)), rules)


def lint(audit: Audit) -> Iterator[Finding]:
    page = Place(audit.url)
    for fault in audit.faults:
        if fault.code in _FAULTS:
            yield finding(_FAULTS[fault.code], page, fault.cause, fault.remedy)
    if not audit.offers:
        causes = [each.cause for each in audit.faults if each.code in _WHY_NO_TOOLS]
        yield finding("page-no-tools", page, " ".join(["The page has no tools.", *causes]))
    can_write = any(not each.tool.hints.read_only for each in audit.offers)
    for offer in audit.offers:
        place = replace(page, tool=offer.tool.name)
        yield from _definition(offer, place)
        yield from _hints(offer, place, can_write)
        yield from _registration(offer, place)
    yield from _together(audit.offers, page)
    for frame in audit.frames:
        yield from _frame(frame, page)
    yield from _candidates(audit, page)


def _definition(offer: Offer, place: Place) -> Iterator[Finding]:
    tool, name = offer.tool, offer.own_name
    if len(name) > _MAX_NAME:
        reason = f"With {len(name)} characters and a server's prefix, it is past some clients' limit of 60."
        yield finding("name-mangled", place, reason)
    elif not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        yield finding("name-mangled", place, "Clients rewrite such a name, so the model sees another.")
    if not (text := tool.description.strip()):
        yield finding("text-missing", place, "The description is blank.")
    elif len(text.encode(errors="replace")) < _DESCRIPTION_BYTES or len(text) > _DESCRIPTION_CHARS:
        yield finding("text-length", place, f"The description has {len(text):,} characters.")
    if not tool.title:
        yield finding("text-no-title", place, "The tool has no title.")
    texts = {"description": text, "title": tool.title, "schema": [tool.input_schema, tool.output_schema]}
    for part, value in texts.items():
        if suspect := text_rules.injection(
            "\n".join(each for each in leaves(value) if isinstance(each, str))
        ):
            yield finding("text-injection", place, f"Its {part} has {suspect}.")
    if offer.oversized:
        yield finding("schema-invalid", place, "The schema is too large or too deep to be read.")
    else:
        yield from check_schema(tool, place)


def _hints(offer: Offer, place: Place, can_write: bool) -> Iterator[Finding]:
    hints, verb = offer.tool.hints, text_rules.writing_verb(offer.own_name)
    if hints.read_only and hints.consequential:
        yield finding("hint-conflict", place, "It is marked both read-only and consequential.")
    elif hints.read_only and verb:
        yield finding("hint-conflict", place, f'It is marked read-only, but its name says "{verb}".')
    elif verb and not (offer.made.hinted or hints.consequential):
        yield finding("hint-missing", place, f'Its name says "{verb}", and no hint says what is at stake.')
    elif not offer.made.hinted:
        yield finding("hint-implicit", place, "It does not say whether it only reads.")
    if can_write and not (hints.untrusted or offer.tool.form) and text_rules.reads_others(offer.own_name):
        yield finding("hint-untrusted", place, "What it returns could steer an agent to a tool that writes.")


def _registration(offer: Offer, place: Place) -> Iterator[Finding]:
    # A library from elsewhere that the page's own script calls is not the one that decides.
    origins = [origin_of(script) for script in offer.made.scripts]
    if origins and offer.tool.origin not in (*origins, OPAQUE):
        yield finding("register-third-party", place, f"A script from {origins[-1]} registered it.")
    for entry in offer.made.exposed_to:
        if not re.fullmatch(r"[^/]+//[^/@?#]+/?", entry):
            reason = f"An entry of exposedTo is wider than it looks: it means all of {origin_of(entry)}."
            yield finding("register-exposed-path", place, reason)


def _together(offers: list[Offer], page: Place) -> Iterator[Finding]:
    if len(offers) > _MAX_TOOLS:
        yield finding("page-too-many-tools", page, f"The page has {len(offers):,} tools.")
    spellings: dict[str, Offer] = {}
    shapes: dict[str, Offer] = {}
    for offer in offers:
        place, plain = replace(page, tool=offer.tool.name), re.sub(r"[_.-]", "", offer.own_name.lower())
        twin = spellings.setdefault(plain, offer)
        alike = shapes.setdefault(plain.translate(_LOOKALIKES).replace("rn", "m").rstrip("l"), offer)
        if twin is not offer and twin.own_name == offer.own_name:
            yield finding("name-duplicate", place, f"Another frame, from {twin.tool.origin}, has this name.")
        elif twin is not offer or alike.frame != offer.frame:
            other = alike if twin is offer else twin
            yield finding("name-lookalike", place, f"It reads like {quote(other.own_name)}.")
    styles = Counter(filter(None, (text_rules.style(each.own_name) for each in offers)))
    if len(styles) > 1:
        mix = ", ".join(f"{count} in {style}" for style, count in styles.most_common())
        yield finding("name-style", page, f"The tools' names differ in style: {mix}.")
    for index, earlier in text_rules.near_copies([each.tool.description for each in offers]):
        reason = f"Its description is nearly that of {quote(offers[earlier].tool.name)}."
        yield finding("text-similar", replace(page, tool=offers[index].tool.name), reason)


def _frame(frame: Frame, page: Place) -> Iterator[Finding]:
    place = page if frame.top else replace(page, part=f"frame {frame.origin}")
    for failure in frame.failures:
        if "NotAllowedError" not in failure:
            yield finding("register-failed", place, f"registerTool failed for {shorten(failure, 300)}")
        elif not frame.top:
            yield finding("register-frame-denied", place, "The frame may not register its tools.")
    if frame.loaded_at and frame.first_at - frame.loaded_at > _LATE_MS:
        yield finding(
            "register-late", place, "An agent that lists tools once the page has loaded finds none."
        )
    for name, times in frame.removals:
        if times >= _CHURN:
            yield finding("register-churn", replace(place, tool=name), "It keeps coming and going.")
    for event in frame.events:
        if event.lower().startswith("tool") and event not in _EVENTS:
            yield finding("page-unknown-event", place, f"No event {quote(event)} is ever fired.")
    taken: set[str | None] = set()
    for form in frame.forms:
        where = Place(page.url, form.name or "", f"{place.part} {form.label}".strip())
        yield from _form(form, where, form.name in taken)
        taken.add(form.name)


def _form(form: ToolForm, place: Place, taken: bool) -> Iterator[Finding]:
    if not re.fullmatch(r"[\w.-]{1,128}", form.name or "", re.ASCII):
        yield finding("form-incomplete", place, "The form has no valid toolname, so it is not a tool.")
    elif not form.description:
        yield finding("form-incomplete", place, "The form has no tooldescription.")
    elif taken:
        yield finding("form-incomplete", place, "An earlier form has this toolname.")
    described = {field.name for field in form.fields if field.described}
    for field in form.fields:
        where = replace(place, part=f"{place.part} > {field.name or field.label}")
        if not field.name:
            rule = "form-required-unnamed" if field.required else "form-field-unnamed"
            yield finding(rule, where, "The field has no name, so an agent cannot fill it.")
        elif field.name not in described:
            yield finding("form-field-undescribed", where, "A model has only its name to go by.")
        secret = field.type == "password" or SECRET_AUTOCOMPLETE.search(field.autocomplete)
        if form.auto and (secret or is_secret_name(field.name)):
            yield finding("form-autosubmit-secret", where, "An agent can submit this secret unseen.")


def _candidates(audit: Audit, page: Place) -> Iterator[Finding]:
    """A form is covered when tools take most of its fields, or a tool's name has its button's words."""
    taken = {name for each in audit.offers for name in properties(each.tool.input_schema)}
    names = [set(text_rules.words(each.own_name)) for each in audit.offers] if audit.candidates else []
    for form in audit.candidates:
        said = set(text_rules.words(form.button.label if form.button else ""))
        covered = 2 * sum(field.name in taken for field in form.fields) > len(form.fields)
        if not (covered or (said and any(said <= name for name in names))):
            label = form.label or form.heading or (form.button and form.button.label) or form.selector
            reason = f"Agents can use the form {quote(label)} only by clicking and typing."
            yield finding("form-not-a-tool", replace(page, part=form.selector), reason)
