"""Pages that are hard to hold a write on, or to follow one through. The site's record is the judge."""

import pytest
from support.faces import outcome_of

FORM = "<form id=f toolname=t tooldescription=d method=post action=/hit/saved><input name=x><button id=go>Go</button></form>"
POST = 'fetch("/hit/early", {method: "POST", body: %s}).finally(() => fetch("/tried"))'
AUTOSAVES = {
    "another name": f"setInterval(() => f.x.value && (fetch('/tried'), {POST % 'JSON.stringify({qty: +f.x.value})'}), 50)",
    "a blob": f"setInterval(() => f.x.value && (fetch('/tried'), {POST % 'new Blob([f.x.value])'}), 50)",
    "a worker": "const w = new Worker('/worker.js'); f.oninput = () => w.postMessage(f.x.value)",
    "a frame's form": "f.oninput = () => { frames[0].document.forms[0].submit(); fetch('/tried') }",
    "a synchronous request": """f.oninput = () => { fetch("/tried"); const r = new XMLHttpRequest();
        r.open("POST", "/hit/early", false); r.send() }""",
}


@pytest.mark.parametrize("script", AUTOSAVES.values(), ids=AUTOSAVES)
def test_nothing_leaves_before_approval(browser, site, script):
    worker = "onmessage = ({data}) => { fetch('/hit/early', {method: 'POST', body: data}); fetch('/tried') }"
    site.respond("/worker.js", body=worker, Content_Type="text/javascript")
    frame = "<iframe srcdoc='<form method=post action=/hit/early></form>'></iframe>"
    page = browser.open(site.page(FORM + frame, script))
    waiting = page.call("t", {"x": "12"})
    site.await_request("/tried")
    outcome = outcome_of(page.resume, waiting.call_id, confirm=lambda request: False)
    assert (outcome.reason, site.hits("early"), site.hits("saved")) == ("declined", 0, 0)


def test_a_service_worker_is_no_way_out_and_goes_on_working(browser, site):
    worker = """oninstall = () => skipWaiting(); onactivate = (event) => event.waitUntil(clients.claim());
        onfetch = (event) => { if (event.request.url.endsWith("/api")) event.respondWith(fetch("/hit/api", {method: "POST"})) }"""
    site.respond("/sw.js", body=worker, Content_Type="text/javascript")
    script = """navigator.serviceWorker.oncontrollerchange = () => fetch("/ready"); navigator.serviceWorker.register("/sw.js");
        const save = () => fetch("/api", {method: "POST"});
        f.oninput = save; f.onsubmit = (event) => { event.preventDefault(); save() }"""
    page = browser.open(site.page(FORM, script))
    site.await_request("/ready")
    waiting = page.call("t", {"x": "12"})
    assert site.hits("api") == 0
    assert (page.resume(waiting.call_id).status, site.hits("api")) == ("ok", 2)


def test_what_was_held_may_enable_the_button(browser, site):
    script = "f.oninput = async () => { go.disabled = true; await hit('check'); go.disabled = false }"
    page = browser.open(site.page(FORM, script))
    assert (page.resume(page.call("t", {"x": "12"}).call_id).status, site.hits("saved")) == ("ok", 1)


def test_a_declined_call_does_not_stop_the_next_ones_outbox(browser, site):
    script = """let queued; f.onsubmit = (event) => { event.preventDefault(); queued = `x=${f.x.value}` };
        setInterval(() => { if (queued) fetch("/hit/saved", {method: "POST", body: queued}); queued = "" }, 50)"""
    page = browser.open(site.page(FORM, script))
    outcome_of(page.resume, page.call("t", {"x": "Seoul"}).call_id, "cancel")
    assert (page.resume(page.call("t", {"x": "Seoul"}).call_id).status, site.hits("saved")) == ("ok", 1)


@pytest.mark.parametrize(
    "animation",
    [
        "let n = 0; const step = () => ++n < 25 ? requestAnimationFrame(step) : hit('save'); step()",
        "this.animate({opacity: 0}, 300).finished.then(() => hit('save'))",
    ],
)
def test_a_write_after_an_animation_counts(browser, site, animation):
    site.respond("/hit/save", 500)
    page = browser.open(site.page(f'<button onclick="{animation}">Go</button>'))
    assert (
        outcome_of(page.act, "click", page.read("Go").output.split("[")[1].split("]")[0]).http_status == 500
    )
