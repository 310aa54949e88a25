"""Answering a submitted form: with JSON for tools.js, and otherwise with a page."""

from __future__ import annotations

import json
import math
import re
from dataclasses import replace
from secrets import token_hex
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, quote, urljoin

from pywebmcp.core.text import to_json
from pywebmcp.site import answers, forms
from pywebmcp.site.answers import Answer
from pywebmcp.site.caller import Caller, Via
from pywebmcp.site.fields import Texts, as_text, read
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import PRIVATE, Request, Response, answer_as_json
from pywebmcp.site.markup import Html, join, linked_data, tag
from pywebmcp.site.running import log, record, run
from pywebmcp.site.tools import KEY, SiteTool

if TYPE_CHECKING:
    from pywebmcp.site.site import Site

_ENCODING = "application/x-www-form-urlencoded"
_UNREADABLE = answers.refused("invalid_input", 415, f"Send the form as {_ENCODING}, in UTF-8.")
# A person knows nothing of idempotency keys.
_FOR_A_PERSON = {
    "key_reused": "This form was already sent, with other values. Submit it again to send these too.",
    "key_not_private": "This form was not sent. Submit it again.",
    "unfinished": "This form was already sent, and has no answer yet. Submitting it again is safe.",
    "store_unavailable": "The site cannot take changes just now. Submit the form again later.",
} | dict.fromkeys(
    ("server_error", "bad_result"),
    "The site had an internal error. Check whether this took effect before you submit it again.",
)
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_VISITOR = re.compile(r"(?:^|;)\s*webmcp-visitor-1=(\w{32})\b", re.ASCII)
_SECOND_TRY = "webmcp-again"


def from_script(request: Request) -> bool:
    return request.header("accept") == "application/json"


async def submit(site: Site, host: Host, request: Request, tool: SiteTool) -> Response:
    """Visitors who got one copy of a form from a shared cache hold one key, so a cookie tells them apart."""
    if tool.hints.read_only or not tool.public or request.header("sec-fetch-mode") != "navigate":
        return await _submit(site, host, request, tool, request.header("webmcp-visitor"))
    action = quote(site.form_action(tool, request.root))
    visitor = found[1] if (found := _VISITOR.search(request.header("cookie"))) else ""
    if visitor or request.query == _SECOND_TRY:
        response = await _submit(site, host, request, tool, visitor)
    else:
        # Nothing runs before the browser has the cookie, or a repeat would seem to be another visitor's.
        response = Response(307, headers=PRIVATE | {"Location": f"{action}?{_SECOND_TRY}"})
    scope = f"Path={action}; Max-Age={math.ceil(site.store.ttl)}; HttpOnly; SameSite=Lax"
    cookie = {"Set-Cookie": f"webmcp-visitor-1={visitor or token_hex(16)}; {scope}"}
    # A cookie that came late would give the key a new owner after it had been used.
    return (
        replace(response, headers=response.headers | cookie)
        if visitor or response.status == 307
        else response
    )


async def _submit(site: Site, host: Host, request: Request, tool: SiteTool, visitor: str) -> Response:
    try:
        sent = parse_qs((request.body or b"").decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        return await turn_away(site, host, request, _UNREADABLE)
    if request.media_type != _ENCODING:
        return await turn_away(site, host, request, _UNREADABLE)
    input = read(forms.visible_fields(tool), sent)
    if KEY in sent and not tool.hints.read_only:
        input[KEY] = sent[KEY][-1]
    caller = Caller(None, request.native, "page_agent" if from_script(request) else "person")
    answer = await run(site, host, tool, caller, input, visitor)
    if from_script(request):
        return answer_as_json(answer)

    back = _page_of(request, sent)
    if target := answer.status == "ok" and (answer.effects.get("navigate") or answer.effects.get("push")):
        location = quote(urljoin(back, target), safe="%/:?#[]@!$&'()*+,;=")
        return Response(303, headers=PRIVATE | {"Location": location})
    if answer.status == "ok":
        result = json.loads(answer.text, parse_float=str)
        shown = join(tag("p", {"role": "status"}, "Done."), "" if result is None else _show(result))
        content = join(shown, linked_data(tool.name, "result", answer.text))
    elif answer.http_status in (401, 403):
        # The form would describe the tool to someone who may not see it.
        return await refuse(site, host, request, answer)
    else:
        kept = {name: texts for name, texts in sent.items() if name != KEY} | {forms.PAGE: [back]}
        if answer.status == "unknown" or answer.reason == "store_unavailable":
            kept[KEY] = sent.get(KEY, [""])
        told = replace(answer, text=_FOR_A_PERSON.get(answer.reason, answer.text))
        form = forms.render(tool, site.form_action(tool, request.root), kept, answer=told)
        content = join(form, linked_data(tool.name, "error", to_json(answer.text)))
    return await _page(site, host, request, answer, tool.title or _words(tool.name), content, back)


async def turn_away(site: Site, host: Host, request: Request, answer: Answer) -> Response:
    """Log and answer a call or a submission that is refused before anyone is identified."""
    route, _, name = request.path.partition("/")
    by_person = route == "form" and not from_script(request)
    via: Via = "server_agent" if route == "mcp" else "person" if by_person else "page_agent"
    record(site, site.tools.get(name), Caller(None, request.native, via), answer)
    return await refuse(site, host, request, answer) if by_person else answer_as_json(answer)


async def refuse(site: Site, host: Host, request: Request, answer: Answer) -> Response:
    if from_script(request):
        return answer_as_json(answer)
    alert = tag("p", {"role": "alert", "class": "webmcp-alert"}, answer.text)
    content = join(alert, linked_data("refusal", "error", to_json(answer.text)))
    return await _page(site, host, request, answer, "Not sent", content, _page_of(request, {}))


def _page_of(request: Request, sent: Texts) -> str:
    """The path of the page that the form was first on."""
    referring = "/" + "".join(request.header("referer").split("/", 3)[3:])
    path = sent.get(forms.PAGE, [referring])[-1]
    usable = _OWN_PATH.fullmatch(path) and path.startswith(request.root) and not request.is_cross_site
    return path if usable and not path.endswith(f"/{request.path}") else f"{request.root}/"


def _words(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def _show(value: Any) -> str:
    if value is None or value in ([], {}):
        return "None"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return tag("ul", {}, *(tag("li", {}, _show(each)) for each in value))
    if isinstance(value, dict):
        rows = (join(tag("dt", {}, _words(key)), tag("dd", {}, _show(each))) for key, each in value.items())
        return tag("dl", {}, *rows)
    return as_text(value)


async def _page(
    site: Site, host: Host, request: Request, answer: Answer, title: str, content: Html, back: str
) -> Response:
    link = tag("p", {}, tag("a", {"href": back}, "Back"))
    content = tag("div", {"class": "webmcp-answer"}, tag("h1", {}, title), content, link)
    page = None
    if site.layout:
        try:
            page = (await host.call(site.layout, request.native, title, content)).encode()
        except Exception:  # the tool has run, so its answer must still be shown
            log.exception("Site(layout=...) failed, or did not return text")
    page = page or _plain_page(f"{request.root}{site.prefix}/form.css", title, content).encode()
    return Response(answer.http_status, page, PRIVATE | {"Content-Type": "text/html; charset=utf-8"})


def _plain_page(styles: str, title: str, content: Html) -> Html:
    head = join(
        tag("meta", {"charset": "utf-8"}),
        tag("meta", {"name": "viewport", "content": "width=device-width, initial-scale=1"}),
        tag("title", {}, title),
        tag("link", {"rel": "stylesheet", "href": styles}),
    )
    body = tag("body", {"class": "webmcp-page"}, tag("main", {}, content))
    return join(Html("<!doctype html>"), tag("html", {"lang": "en"}, tag("head", {}, head), body))
