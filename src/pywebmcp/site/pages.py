"""The pages that a person gets in answer to a form, and refusals on any road."""

from __future__ import annotations

import re
from typing import Any

from pywebmcp.core.text import to_json
from pywebmcp.site import forms
from pywebmcp.site.answers import Answer
from pywebmcp.site.caller import Caller, Via
from pywebmcp.site.fields import Texts, as_text
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import Request, Response, answer_as_json
from pywebmcp.site.markup import Html, join, linked_data, tag
from pywebmcp.site.running import log, record
from pywebmcp.site.site import Site

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def from_script(request: Request) -> bool:
    return request.header("accept") == "application/json"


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
    return await page(site, host, request, answer, "Not sent", content, page_of(request, {}))


def page_of(request: Request, sent: Texts) -> str:
    """The path of the page that the form was first on."""
    referring = "/" + "".join(request.header("referer").split("/", 3)[3:])
    path = sent.get(forms.PAGE, [referring])[-1]
    usable = _OWN_PATH.fullmatch(path) and path.startswith(request.root) and not request.is_cross_site
    return path if usable and not path.partition("?")[0].endswith(f"/{request.path}") else f"{request.root}/"


def words(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]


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
    site: Site, host: Host, request: Request, answer: Answer, title: str, content: Html, back: str
) -> Response:
    link = tag("p", {}, tag("a", {"href": back}, "Back"))
    content = tag("div", {"class": "webmcp-answer"}, tag("h1", {}, title), content, link)
    body = None
    if site.layout:
        try:
            body = (await host.call(site.layout, request.native, title, content)).encode()
        except Exception:  # the tool has run, so its answer must still be shown
            log.exception("Site(layout=...) failed, or did not return text")
    body = body or _plain_page(f"{request.root}{site.prefix}/form.css", title, content).encode()
    return Response(answer.http_status, body, "text/html; charset=utf-8")


def _plain_page(styles: str, title: str, content: Html) -> Html:
    head = join(
        tag("meta", {"charset": "utf-8"}),
        tag("meta", {"name": "viewport", "content": "width=device-width, initial-scale=1"}),
        tag("title", {}, title),
        tag("link", {"rel": "stylesheet", "href": styles}),
    )
    body = tag("body", {"class": "webmcp-page"}, tag("main", {}, content))
    return join(Html("<!doctype html>"), tag("html", {"lang": "en"}, tag("head", {}, head), body))
