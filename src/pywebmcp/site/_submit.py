"""The answer to a submitted form or a refused request: JSON for tools.js, and a page for a person."""

from __future__ import annotations

import json
import math
import re
from dataclasses import replace
from secrets import token_hex
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urljoin

from pywebmcp.core.text import to_json
from pywebmcp.site._call import (
    CROSS_SITE,
    FORBIDDEN,
    NO_SUCH_TOOL,
    OTHER_USER,
    SIGN_IN,
    Caller,
    SiteAnswer,
    Via,
    log,
    refused,
)
from pywebmcp.site._execute import USER, record, run
from pywebmcp.site._forms import PAGE, Texts, as_text, read_fields, render_form, visible_fields
from pywebmcp.site._http import PRIVATE, SiteRequest, SiteResponse, answer_as_json
from pywebmcp.site._idempotency import KeyOwner, visitor
from pywebmcp.site._tool import KEY, SiteTool
from pywebmcp.site._wording import words
from pywebmcp.site.markup import Html, join, linked_data, tag

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
# A person knows nothing of tools.
_REFUSALS = {
    SIGN_IN.text: "Sign in, then submit the form again.",
    FORBIDDEN.text: "Your account is not allowed to do this.",
    NO_SUCH_TOOL.text: "This form is no longer in use. Go back, and reload its page.",
    CROSS_SITE.text: "This form can be sent only from this site's own pages.",
}


def from_script(request: SiteRequest) -> bool:
    return request.header("accept") == "application/json"


async def reject(request: SiteRequest, answer: SiteAnswer) -> SiteResponse:
    """Log and answer a call or a submission that is refused before anyone is identified."""
    route = request.path.partition("/")[0]
    by_person = route == "form" and not from_script(request)
    via: Via = "server_agent" if route == "mcp" else "person" if by_person else "page_agent"
    record(request.site, request.tool, Caller(None, request.native, via), answer)
    return await show_refusal(request, answer) if by_person else answer_as_json(answer)


async def show_refusal(request: SiteRequest, answer: SiteAnswer) -> SiteResponse:
    if from_script(request):
        return answer_as_json(answer)
    alert = tag("p", {"role": "alert", "class": "webmcp-alert"}, _REFUSALS.get(answer.text, answer.text))
    content = join(alert, linked_data("refusal", "error", to_json(answer.text)))
    return await page(request, answer, "Not sent", content, page_of(request, {}))


def page_of(request: SiteRequest, sent: Texts) -> str:
    """The path of the page that the form was first on."""
    referring = "/" + "".join(request.header("referer").split("/", 3)[3:])
    path = sent.get(PAGE, [referring])[-1]
    usable = _OWN_PATH.fullmatch(path) and path.startswith(request.root) and not request.is_cross_site
    return path if usable and not path.partition("?")[0].endswith(f"/{request.path}") else f"{request.root}/"


def calling_page(request: SiteRequest) -> str:
    """The path, within the app, of the page that a list, a call or a form is for."""
    if request.path == "tools":
        path = parse_qs(request.query).get("page", ["/"])[0]
    else:
        is_form = request.path.startswith("form/")
        path = page_of(request, parse_qs((request.body or b"").decode(errors="replace")) if is_form else {})
    return unquote(path.partition("?")[0]).removeprefix(request.root) or "/"


def show(value: Any) -> str:
    if value is None or value in ([], {}):
        return "None"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return tag("ul", {}, *(tag("li", {}, show(each)) for each in value))
    if isinstance(value, dict):
        rows = (join(tag("dt", {}, words(key)), tag("dd", {}, show(each))) for key, each in value.items())
        return tag("dl", {}, *rows)
    return as_text(value)


async def page(
    request: SiteRequest, answer: SiteAnswer, title: str, content: Html, back: str
) -> SiteResponse:
    link = tag("p", {}, tag("a", {"href": back}, "Back"))
    content = tag("div", {"class": "webmcp-answer"}, tag("h1", {}, title), content, link)
    body = None
    if request.site.layout:
        try:
            body = (await request.executor.call(request.site.layout, request.native, title, content)).encode()
        except Exception:  # the tool has run, so its answer must still be shown
            log.exception("Site(layout=...) failed, or did not return text")
    body = body or _plain_page(f"{request.root}{request.site.prefix}/form.css", title, content).encode()
    return SiteResponse(answer.http_status, body, "text/html; charset=utf-8")


def _plain_page(styles: str, title: str, content: Html) -> Html:
    head = join(
        tag("meta", {"charset": "utf-8"}),
        tag("meta", {"name": "viewport", "content": "width=device-width, initial-scale=1"}),
        tag("title", {}, title),
        tag("link", {"rel": "stylesheet", "href": styles}),
    )
    body = tag("body", {"class": "webmcp-page"}, tag("main", {}, content))
    return join(Html("<!doctype html>"), tag("html", {"lang": "en"}, tag("head", {}, head), body))


_ENCODING = "application/x-www-form-urlencoded"
_UNREADABLE = refused("invalid_input", 415, f"Send the form as {_ENCODING}, in UTF-8.")
# A person knows nothing of idempotency keys.
FOR_A_PERSON = {
    "key_reused": "This copy of the form was already sent, with other values. Submit it again to send these.",
    "answer_withheld": "This copy of the form was already sent, by you or someone else, so nothing was done "
    "now. If you have not sent it before, submit it again.",
    "key_not_private": "This form was not sent. Submit it again.",
    "unfinished": "This form was already sent, and has no answer yet. Submitting it again is safe.",
    "store_unavailable": "The site cannot take changes just now. Submit the form again later.",
} | dict.fromkeys(
    ("server_error", "bad_result"),
    "The site had an internal error. Check whether this took effect before you submit it again.",
)
REPEATED = "This form was already sent, so nothing was done again."
_COOKIE = re.compile(r"(?:^|;)\s*webmcp-visitor-1=(\w{32})\b", re.ASCII)
_SECOND_TRY = re.compile(r"webmcp-again=\w{32}", re.ASCII)
_RANDOM_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}")


async def submit(request: SiteRequest, tool: SiteTool) -> SiteResponse:
    """Answer a form's POST. A cookie tells apart visitors who got one key from a shared cache."""
    owner = visitor(request)
    if tool.hints.read_only or not tool.public or request.header("sec-fetch-mode") != "navigate":
        return await _submit(request, tool, owner)
    action = quote(request.site.form_action(tool, request.root))
    if found := _COOKIE.search(request.header("cookie")):
        id = found[1]
        response = await _submit(request, tool, KeyOwner(f"visitor:{id}", owner.credentials))
    elif _SECOND_TRY.fullmatch(request.query):
        # No cookie now: one that came late would give the key a new owner after it had been used.
        return await _submit(request, tool, owner)
    else:
        # Nothing runs before the browser has the cookie, or a repeat would seem to be another visitor's.
        id = token_hex(16)
        response = SiteResponse(307, headers=PRIVATE | {"Location": f"{action}?webmcp-again={token_hex(16)}"})
    scope = f"Path={action}; Max-Age={math.ceil(request.site.store.ttl)}; HttpOnly; SameSite=Lax"
    return replace(response, headers=response.headers | {"Set-Cookie": f"webmcp-visitor-1={id}; {scope}"})


def _without_an_id(request: SiteRequest, owner: KeyOwner, key: str) -> KeyOwner:
    """Others may hold the form's key, so only a reload of this very address gets the answer again."""
    address = request.query if _SECOND_TRY.fullmatch(request.query) else token_hex(16)
    return KeyOwner(owner.name, (*owner.credentials, address), may_choose=bool(_RANDOM_UUID.fullmatch(key)))


async def _submit(request: SiteRequest, tool: SiteTool, owner: KeyOwner) -> SiteResponse:
    try:
        sent = parse_qs((request.body or b"").decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        sent = None
    if sent is None or request.media_type != _ENCODING:
        return await reject(request, _UNREADABLE)
    input = read_fields(visible_fields(tool), sent)
    if KEY in sent and not tool.hints.read_only:
        input[KEY] = sent[KEY][-1]
        if not owner.may_choose:
            owner = _without_an_id(request, owner, input[KEY])
    caller = Caller(None, request.native, "page_agent" if from_script(request) else "person")
    answer = await run(request, tool, caller, input, owner, sent.get(USER, [""])[-1])
    if from_script(request):
        return answer_as_json(answer)

    back = page_of(request, sent)
    if target := answer.status == "ok" and (answer.effects.get("navigate") or answer.effects.get("push")):
        location = quote(urljoin(back, target), safe="%/:?#[]@!$&'()*+,;=")
        return SiteResponse(303, headers=PRIVATE | {"Location": location})
    if answer.status == "ok":
        result = json.loads(answer.text, parse_float=str)
        status = tag("p", {"role": "status"}, REPEATED if answer.repeat else "Done.")
        content = join(
            status, "" if result is None else show(result), linked_data(tool.name, "result", answer.text)
        )
    elif answer.http_status in (401, 403) or answer is OTHER_USER:
        # The form would describe the tool to someone who may not see it.
        return await show_refusal(request, answer)
    else:
        kept = {name: texts for name, texts in sent.items() if name != KEY} | {PAGE: [back]}
        if answer.reason in ("unfinished", "store_unavailable"):
            kept[KEY] = sent.get(KEY, [""])
        told = replace(answer, text=FOR_A_PERSON.get(answer.reason, answer.text))
        form = render_form(tool, request.site.form_action(tool, request.root), kept, answer=told)
        content = join(form, linked_data(tool.name, "error", to_json(answer.text)))
    return await page(request, answer, tool.title or words(tool.name), content, back)
