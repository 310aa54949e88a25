import asyncio
import contextvars
import re
import threading
from contextlib import closing

import flask
import pytest
from starlette.responses import StreamingResponse
from support.drivers import Chromium, Firefox
from support.site import DEADLINE

from pywebmcp.examples.serving import serve
from pywebmcp.site.slots import Slots


@pytest.fixture(params=["stream", "astream"])
def chunks(request):
    """Reads a page chunk by chunk, by either method."""

    def read(slots, page):
        with asyncio.Runner() as runner:
            body = slots.astream(page)

            async def following():
                return await anext(body, None)

            while (chunk := runner.run(following())) is not None:
                yield chunk

    return Slots.stream if request.param == "stream" else read


def contents(chunks):
    return re.findall(r"<template [^>]*>(.*?)</template>", "".join(chunks))


def test_the_page_comes_first_and_slots_as_they_finish(chunks):
    slots, gate = Slots(), threading.Event()

    async def quick():
        return "<b>quick</b>"

    slow = slots.add(lambda: gate.wait(DEADLINE) and "slow")
    body = chunks(slots, f"<body>{slow}{slots.add(quick)}{slots.add(lambda: quick())}</BODY></html>")
    assert next(body).count("Loading…") == 3
    assert contents([next(body), next(body)]) == ["<b>quick</b>"] * 2
    gate.set()
    assert contents([next(body)]) == ["slow"]
    assert list(body) == ["</BODY></html>"]


def test_a_failing_slot_leaks_nothing_and_the_page_goes_on(chunks, caplog):
    async def cancelled():
        raise asyncio.CancelledError

    slots = Slots()
    failing = [lambda: {}["hunter2"], lambda: ["hunter2"], cancelled]
    page = "".join(slots.add(each, error="<Sorry>") for each in failing) + slots.add(lambda: "fine")
    body = "".join(chunks(slots, f"{page}</body>"))
    assert sorted(contents([body])) == ["&lt;Sorry&gt;"] * 3 + ["fine"]
    assert "hunter2" not in body
    assert body.endswith("</body>")
    assert "KeyError: 'hunter2'" in caplog.text


def test_a_slot_that_hangs_is_given_up(chunks, caplog):
    slots, gate = Slots(timeout=0.01), threading.Event()
    body = chunks(slots, slots.add(lambda: gate.wait(DEADLINE) and "late", error="Gave up"))
    assert contents([next(body), next(body)]) == ["Gave up"]
    gate.set()
    assert contents(body) == []
    assert "Slots(timeout=...)" in caplog.text


def test_slots_see_the_views_context_and_unused_ones_do_not_run(chunks):
    slots, user, ran = Slots(), contextvars.ContextVar("user"), []
    token = user.set("mina")
    page = slots.add(user.get)
    slots.add(lambda: ran.append(1))
    user.reset(token)
    assert (contents(chunks(slots, page)), ran) == (["mina"], [])


def test_a_reader_who_leaves_cancels_the_slots():
    async def main():
        slots, started, ended = Slots(), asyncio.Event(), asyncio.Event()

        async def endless():
            started.set()
            try:
                await asyncio.Future()
            finally:
                ended.set()

        body = slots.astream(slots.add(endless))
        await anext(body)
        await started.wait()
        await body.aclose()
        await ended.wait()

    asyncio.run(asyncio.wait_for(main(), DEADLINE))


def test_flask_and_jinja():
    app = flask.Flask(__name__)

    @app.get("/")
    def index():
        slots = Slots()
        slot = slots.add(flask.copy_current_request_context(lambda: flask.request.path), placeholder="<wait>")
        return slots.stream(flask.render_template_string("<p>{{ slot }}</p>", slot=slot))

    body = app.test_client().get("/").text
    assert body.startswith('<p><?start name="webmcp-slot-0">&lt;wait&gt;<?end></p>')
    assert contents([body]) == ["/"]


def test_mistakes_are_explained():
    slots = Slots()
    with pytest.raises(TypeError, match="takes a function"):
        slots.add("<p>rendered</p>")
    slots.stream("")
    with pytest.raises(RuntimeError, match="new Slots"):
        slots.add(str)


@pytest.mark.parametrize("start", [Chromium, Firefox])
def test_a_browser_shows_each_slot_as_it_arrives_under_a_strict_policy(start):
    shown = asyncio.Event()

    async def first():
        await shown.wait()
        return "<tr><td>첫째</td></tr>"

    # The first slot finishes only once the page has reported, from inside the second, what it shows.
    second = "<b id=b>second</b><script nonce=n>window.early = [t.textContent, p.firstElementChild.id]; fetch('/shown')</script>"

    async def app(scope, receive, send):
        if scope["path"] == "/shown":
            shown.set()
        slots = Slots(nonce="n")
        table = f"<table><tbody id=t>{slots.add(first, placeholder=' ')}</tbody></table>"
        page = f"<!doctype html><body>{table}<p id=p>{slots.add(lambda: second)}!</p><p id=e>{slots.add(dict)}</p></body>"
        # Only a browser that patches by itself can do without the nonce.
        if scope["path"] == "/plain":
            slots = Slots()
            page = f"<!doctype html><body><p id=p>{slots.add(lambda: 'patched')}</p></body>"
        policy = "script-src 'nonce-n'; require-trusted-types-for 'script'"
        response = StreamingResponse(
            slots.astream(page), 200, {"Content-Security-Policy": policy}, "text/html"
        )
        await response(scope, receive, send)

    with serve(app) as url, closing(start()) as browser:
        browser.open(url)
        seen = "() => [early, t.rows[0].textContent, p.innerText, e.innerText, document.querySelector('template')]"
        assert browser.evaluate(seen) == [[" ", "b"], "첫째", "second!", "This could not be loaded.", None]
        browser.open(f"{url}/plain")
        assert browser.evaluate("() => p.innerText") == ("patched" if start is Chromium else "Loading…")
