"""The first draft of an adapter, made from a scan of a page's forms."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, replace
from urllib.parse import unquote_plus, urlsplit

from pywebmcp.adapters.draft.naming import parameter_name, phrase, title_of, tool_name, unique
from pywebmcp.adapters.draft.parameters import parameter, sample
from pywebmcp.adapters.format import VERSION
from pywebmcp.adapters.url_patterns import normal
from pywebmcp.adapters.yaml_output import comment, literal, to_yaml
from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.form_model import Field, Form, Survey
from pywebmcp.core.origins import origin_of
from pywebmcp.core.secrets import is_secret_in_url
from pywebmcp.core.text import inert
from pywebmcp.core.tools import Json

_DESTROYS = re.compile("delete|remove|destroy|unsubscribe|삭제|탈퇴", re.I)


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    tools: dict[str, Json]
    left_out: list[str]
    """A sentence for each form or field that is not in the draft."""


def draft_adapter(survey: Survey) -> Draft:
    """Raises `WebMCPError` if no form can be a tool."""
    page, tools, blocks, left_out = _address(survey), dict[str, Json](), [], []
    for form in survey.forms:
        if obstacle := survey.obstacle(form):
            if form.fields or form.button:
                left_out.append(f'Left out the form "{title_of(form) or inert(form.selector)}": {obstacle}.')
            continue
        name = unique(tool_name(form), tools)
        tools[name] = tool = _tool(form, survey, page)
        omitted = [
            f'Left out the field "{phrase(each.label or each.name)}" of {name}: {why}.'
            for each in form.fields
            if (why := _omission(each, form)) and (each.name or each.secret)
        ]
        left_out += omitted + _past_limit(f"fields of {name}", len(form.fields), form.more_fields)
        blocks.append(textwrap.indent(comment(*_remarks(form, tool)) + to_yaml({name: tool}), "  "))
    left_out = [*dict.fromkeys(left_out), *_past_limit("forms", len(survey.forms), survey.more_forms)]
    if survey.frames:
        left_out.append("Forms in frames are not read: give the frame's own URL.")
    if not tools:
        advice = "Give the URL of a page that shows the form, with --profile if it needs a sign-in."
        raise WebMCPError("\n".join([f"{page} has no form that can be a tool.", *left_out, advice]))
    opening = (
        f"Drafted from the forms of {page}. Improve the names and descriptions: an agent chooses by them. "
        "`webmcp adapter test` runs the examples."
    )
    head = to_yaml({"version": VERSION, "url": f"{origin_of(survey.url)}/"})
    return Draft(f"{comment(opening, *left_out)}{head}tools:\n" + "\n".join(blocks), tools, left_out)


def _past_limit(what: str, taken: int, more: int) -> list[str]:
    return [f"Left out the last {more} of the {what}: a draft takes {taken}."] if more else []


def _address(survey: Survey) -> str:
    """The page's path, with as much of the rest as is neither a secret nor what the user searched for."""
    parts = urlsplit(normal(survey.url))
    typed = {field.name for form in survey.forms if not form.posts for field in form.fields}
    pairs = [(unquote_plus(pair.partition("=")[0]), pair) for pair in parts.query.split("&") if pair]
    query = "&".join(pair for key, pair in pairs if key not in typed and not is_secret_in_url(key))
    route = parts.fragment.partition("?")[0] if parts.fragment.startswith(("/", "!")) else ""
    path = re.sub(";[^/]*=[^/]*", "", parts.path)
    # A path that begins with two slashes would be read as a host.
    origin = origin_of(survey.url) if path.startswith("//") else ""
    return origin + path + (query and f"?{query}") + (route and f"#{route}")


def _omission(field: Field, form: Form) -> str | None:
    if field.secret:
        return "it takes a password or card details"
    if field.type == "file":
        return "it takes a file"
    if form.scripted:
        return None if field.shown else "it is not visible"
    return None if field.served else "a script adds it"


def _fields(form: Form) -> dict[str, Field]:
    """The fields by the names of their parameters."""
    named: dict[str, Field] = {}
    for field in (each for each in form.fields if not _omission(each, form)):
        same = next((key for key, each in named.items() if each.name == field.name), None)
        if same and not form.scripted:
            named[same] = replace(named[same], multiple=True)
            continue
        parts = [field]
        if form.scripted and field.type == "checkbox" and field.multiple:
            lone = replace(field, multiple=False, required=False)
            parts = [replace(lone, name=o.value, label=o.label, selector=o.selector) for o in field.options]
        for part in parts:
            named[unique(parameter_name(part), named)] = part
    return named


def _tool(form: Form, survey: Survey, page: str) -> Json:
    fields = _fields(form)
    boxes = [name for name, each in fields.items() if each.type in ("text", "search", "textarea")]
    required = [name for name, each in fields.items() if each.required and not each.filled]
    if len(fields) == 1 and (form.searches or not any(each.filled for each in fields.values())):
        required = boxes or required
    parameters = {name: parameter(each, required=name in required) for name, each in fields.items()}
    # Most forms want something in their first box, whether or not they say so.
    first = [name for name in boxes[:1] if not fields[name].filled and (form.writes or form.searches)]
    example = {name: sample(fields[name], parameters[name]) for name in required or first}
    signs = f"{title_of(form)} {form.path} {form.commands} {example}"
    untried = None in example.values() or (form.writes and _DESTROYS.search(signs))
    effect = "Submits the form" if form.writes else "Fills in the form"
    in_place = form.scripted and not form.goes_to_file
    tool = {
        "description": f"{title_of(form) or 'A form'}. {effect} on {page} and returns the result's text.",
        "match": page if in_place else None,
        "consequential" if form.writes else "read_only": True,
        "parameters": parameters,
        "steps": _dom_steps(form, fields, survey, page)
        if form.scripted
        else [_http(form, fields, survey, page)],
        "examples": None if untried else [{"url": page, "input": example}],
    }
    return {key: each for key, each in tool.items() if each}


def _content(survey: Survey) -> str:
    """A result page need not be laid out like the form's."""
    return "body" if survey.main == "body" else f"{survey.main}, body:not(:has({survey.main}))"


def _http(form: Form, fields: dict[str, Field], survey: Survey, page: str) -> Json:
    button = form.button
    pressed = button.selector if button and button.submits and (button.name or button.method) else None
    request = {
        "method": "POST" if form.posts else None,
        "url": literal(page.partition("#")[0]),
        "submit": literal(pressed or form.selector),
        "form": {each.name: f"${name}" for name, each in fields.items()},
        "error": survey.errors if form.posts else None,
        "extract": None if survey.main in ("main", "[role=main]", "body") else _content(survey),
    }
    return {"http": {key: each for key, each in request.items() if each}}


def _dom_steps(form: Form, fields: dict[str, Field], survey: Survey, page: str) -> list[Json]:
    steps: list[Json] = [{"navigate": literal(page)}] if form.goes_to_file else []
    for name, field in fields.items():
        if field.type == "radio":
            steps.append({"check": f'{literal(field.selector)}[value="${name}"]', "if": name})
        else:
            verb = "check" if field.type == "checkbox" else "select" if "select" in field.type else "fill"
            steps.append({verb: {"css": literal(field.selector), "value": f"${name}"}})
    if button := form.button:
        steps.append({"submit" if button.submits and not form.handled else "click": literal(button.selector)})
    elif form.is_form:
        steps.append({"submit": literal(form.selector)})
    # A search that runs in the browser draws its results one by one.
    return [*steps, {"extract": _content(survey)} | ({"timeout": 60} if form.goes_to_file else {})]


def _remarks(form: Form, tool: Json) -> list[str]:
    remarks = [
        "Scripts drive this form, so the steps use the page itself."
        if form.scripted
        else "Each call fetches the form afresh. Hidden fields, and those not given, keep the page's values."
    ]
    if form.writes and form.posts and form.searches:
        remarks.append("If it only searches, say `read_only: true`, and `writes: false` beside the step.")
    elif form.writes and not form.posts:
        remarks.append(
            "Nothing shows that it only reads, so a person approves each call, and its example needs "
            "--writes. If you know that it does, put `read_only: true` in place of `consequential`."
        )
    elif form.writes:
        remarks.append("It may write, so a person approves each call, and its example needs --writes.")
    if "examples" not in tool:
        remarks.append("Add an example: none was found that is both valid and safe to try.")
    return remarks
