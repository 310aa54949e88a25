"""Answering a submitted form: with JSON for tools.js, and otherwise with a page."""

from __future__ import annotations

import json
import math
import re
from dataclasses import replace
from secrets import token_hex
from urllib.parse import parse_qs, quote, urljoin

from pywebmcp.core.text import to_json
from pywebmcp.site import answers, forms
from pywebmcp.site.caller import Caller
from pywebmcp.site.fields import read
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import PRIVATE, Request, Response, answer_as_json
from pywebmcp.site.idempotency import Owner, visitor
from pywebmcp.site.markup import join, linked_data, tag
from pywebmcp.site.pages import from_script, page, page_of, refuse, show, turn_away, words
from pywebmcp.site.running import run
from pywebmcp.site.site import Site
from pywebmcp.site.tab_user import USER, other_user
from pywebmcp.site.tools import KEY, SiteTool

_ENCODING = "application/x-www-form-urlencoded"
_UNREADABLE = answers.refused("invalid_input", 415, f"Send the form as {_ENCODING}, in UTF-8.")
# A person knows nothing of idempotency keys.
_FOR_A_PERSON = {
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
_REPEATED = "This form was already sent, so nothing was done again."
_COOKIE = re.compile(r"(?:^|;)\s*webmcp-visitor-1=(\w{32})\b", re.ASCII)
_SECOND_TRY = re.compile(r"webmcp-again=\w{32}", re.ASCII)
_RANDOM_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}")


async def submit(site: Site, host: Host, request: Request, tool: SiteTool) -> Response:
    """Visitors who got one copy of a form from a shared cache hold one key, so a cookie tells them apart."""
    owner = visitor(request)
    if tool.hints.read_only or not tool.public or request.header("sec-fetch-mode") != "navigate":
        return await _submit(site, host, request, tool, owner)
    action = quote(site.form_action(tool, request.root))
    if found := _COOKIE.search(request.header("cookie")):
        id = found[1]
        response = await _submit(site, host, request, tool, Owner(f"visitor:{id}", owner.credentials))
    elif _SECOND_TRY.fullmatch(request.query):
        # No cookie now: one that came late would give the key a new owner after it had been used.
        return await _submit(site, host, request, tool, owner)
    else:
        # Nothing runs before the browser has the cookie, or a repeat would seem to be another visitor's.
        id = token_hex(16)
        response = Response(307, headers=PRIVATE | {"Location": f"{action}?webmcp-again={token_hex(16)}"})
    scope = f"Path={action}; Max-Age={math.ceil(site.store.ttl)}; HttpOnly; SameSite=Lax"
    return replace(response, headers=response.headers | {"Set-Cookie": f"webmcp-visitor-1={id}; {scope}"})


def _without_an_id(request: Request, owner: Owner, key: str) -> Owner:
    """Others may hold the form's key, so only a reload of this very address gets the answer again."""
    address = request.query if _SECOND_TRY.fullmatch(request.query) else token_hex(16)
    return Owner(owner.name, (*owner.credentials, address), may_choose=bool(_RANDOM_UUID.fullmatch(key)))


async def _submit(site: Site, host: Host, request: Request, tool: SiteTool, owner: Owner) -> Response:
    try:
        sent = parse_qs((request.body or b"").decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        return await turn_away(site, host, request, _UNREADABLE)
    if request.media_type != _ENCODING:
        return await turn_away(site, host, request, _UNREADABLE)
    if refusal := await other_user(site, host, request, sent.get(USER, [""])[-1]):
        return await turn_away(site, host, request, refusal)
    input = read(forms.visible_fields(tool), sent)
    if KEY in sent and not tool.hints.read_only:
        input[KEY] = sent[KEY][-1]
        if not owner.may_choose:
            owner = _without_an_id(request, owner, input[KEY])
    caller = Caller(None, request.native, "page_agent" if from_script(request) else "person")
    answer = await run(site, host, tool, caller, input, owner)
    if from_script(request):
        return answer_as_json(answer)

    back = page_of(request, sent)
    if target := answer.status == "ok" and (answer.effects.get("navigate") or answer.effects.get("push")):
        location = quote(urljoin(back, target), safe="%/:?#[]@!$&'()*+,;=")
        return Response(303, headers=PRIVATE | {"Location": location})
    if answer.status == "ok":
        result = json.loads(answer.text, parse_float=str)
        status = tag("p", {"role": "status"}, _REPEATED if answer.repeat else "Done.")
        content = join(
            status, "" if result is None else show(result), linked_data(tool.name, "result", answer.text)
        )
    elif answer.http_status in (401, 403):
        # The form would describe the tool to someone who may not see it.
        return await refuse(site, host, request, answer)
    else:
        kept = {name: texts for name, texts in sent.items() if name != KEY} | {forms.PAGE: [back]}
        if answer.reason in ("unfinished", "store_unavailable"):
            kept[KEY] = sent.get(KEY, [""])
        told = replace(answer, text=_FOR_A_PERSON.get(answer.reason, answer.text))
        form = forms.render(tool, site.form_action(tool, request.root), kept, answer=told)
        content = join(form, linked_data(tool.name, "error", to_json(answer.text)))
    return await page(site, host, request, answer, tool.title or words(tool.name), content, back)
