"""Running `webmcp inspect`, and using its page through Playwright."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect
from support.browsers import running
from support.faces import WEBMCP
from support.site import DEADLINE

# Every request of the inspector's page is late by `latency` milliseconds, in order.
LATENCY = """{
  const {send} = WebSocket.prototype;
  let queue = Promise.resolve();
  WebSocket.prototype.send = function (text) {
    const due = new Promise((resolve) => setTimeout(resolve, window.latency ?? 0));
    queue = queue.then(() => due).then(() => send.call(this, text));
  };
}"""


@contextmanager
def inspecting(*arguments, **options):
    with running(*WEBMCP, "inspect", *arguments, text=True, **options) as process:
        yield process.stdout.readline().strip()
        process.send_signal(signal.SIGINT)
        assert process.wait(DEADLINE) == 0


@contextmanager
def viewing(viewer, link):
    """The inspector's page, which must log no error."""
    with viewer.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: errors.append(message.text))
        page.add_init_script(LATENCY)
        page.goto(link)
        expect(page.locator("#link")).to_have_text("Live")
        yield page
    assert not errors, errors


def button(ui, name):
    return ui.get_by_role("button", name=name, exact=True)


def press(ui, name):
    expect(button(ui, name)).to_be_visible()
    button(ui, name).press("Enter")


def shows(ui, place, text):
    expect(ui.locator(place)).to_contain_text(text)


def ends(ui, text):
    shows(ui, "#outcome", text)


def go(ui, url):
    ui.fill("#url", url)
    ui.keyboard.press("Enter")
    expect(ui.locator("#tabs [aria-current=true]")).to_have_attribute("title", url)
    expect(ui.locator("#link")).to_have_text("Live")


def pick(ui, name, input=None):
    ui.fill("#filter", name)
    expect(ui.locator("[role=option] b").first).to_have_text(name)
    ui.keyboard.press("Enter")
    expect(ui.locator("#name")).to_have_text(name)
    expect(
        ui.locator("#filter")
    ).not_to_be_focused()  # the form takes the focus, also if it was shown already
    ui.locator(f"[value={'json' if input else 'form'}]").press("Space")
    if input:
        ui.fill("#json", input)


def copy(ui, kind, sign):
    press(ui, kind)
    shows(ui, "#snippet", sign)
    return ui.evaluate("navigator.clipboard.readText()")


def shell(command, **options):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["sh", "-c", command], env=environment, capture_output=True, text=True, **options)


def spot(ui, x, y):
    """Where the picture shows that point of the page."""
    ui.locator("#mode-page").press("Space")
    picture = ui.locator("#picture")
    expect(picture).to_be_visible()
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    picture.scroll_into_view_if_needed()
    box = picture.bounding_box()
    scale = box["width"] / picture.evaluate("(picture) => picture.naturalWidth")
    return box["x"] + x * scale, box["y"] + y * scale
