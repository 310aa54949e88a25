"""`webmcp record`, in a real window, with the display's own mouse and keyboard."""

import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support.screen import await_window, screen, xdotool
from support.site import document, response

import pywebmcp
from pywebmcp.cli import main

# The page tells where its elements are on the screen, once the pointer has shown it the offset.
PLACES = """addEventListener('pointermove', ({screenX, screenY, clientX, clientY}) => {
  const places = [...document.querySelectorAll('[id]')].map((each) => {
    const {x, y, width, height} = each.getBoundingClientRect()
    return [each.id, [screenX - clientX + x + width / 2 | 0, screenY - clientY + y + height / 2 | 0]]
  })
  fetch('/hit/places?' + new URLSearchParams({json: JSON.stringify(Object.fromEntries(places))}))
}, {once: true})"""
FORM = """<title>New note</title><form method=post action=/notes>
<p><label>Title <input id=title name=title></label><p><label>Body <textarea id=body name=body></textarea></label>
<p><label>Kind <select name=kind><option>Plain<option>Urgent</select></label>
<p><label id=share><input type=checkbox name=shared> Shared</label>
<p><label id=pin><input type=checkbox name=pinned> Pinned</label><p><button id=add>Add note</button></form>"""


@pytest.mark.parametrize(
    ("name", "said"), [("tools.txt", "must end in .yaml"), ("taken/tools.yaml", "cannot be written")]
)
def test_a_wrong_path_is_refused_before_the_task(name, said, site, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *args: None)
    (tmp_path / "taken").touch()
    result = CliRunner().invoke(main, ["record", site.url, "-o", str(tmp_path / name)])
    assert result.exit_code
    assert said in result.output


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["enter", "interrupt", "close"])
def test_a_recording_in_a_window_replays_in_a_new_browser(ending, site, tmp_path):
    def notes(request):
        rows = "".join(f"<li><b class=title>{each['title'][0]}</b>" for each in site.requests["/notes"])
        page = f"<title>All notes</title><p class=success>The note was created.</p><ul id=all aria-label=Notes>{rows}</ul>"
        return response(body=document(page, PLACES))

    def places(title, times):
        await_window(title)
        for step in range(200):
            xdotool("mousemove", "--sync", 300 + step, 400)
            if site.hits("places") >= times:
                break
        site.await_hit("places", times)
        return json.loads(site.requests["/hit/places"][-1]["json"][0])

    def hear(words):
        heard = ""
        while not heard.endswith(words):
            heard += (letter := command.stderr.read(1))
            assert letter, heard
        return heard

    def answer(question, text=""):
        heard = hear(question)
        print(text, file=command.stdin, flush=True)
        return heard

    site.handle("/notes", notes)
    url, file = site.page(FORM, PLACES, "/new"), tmp_path / "notes.yaml"
    words = [sys.executable, "-m", "pywebmcp", "record", url, "-o", file, "--isolated"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with screen(), subprocess.Popen(words, text=True, **pipes) as command:
        try:
            hear("press Enter here.")
            at = places("New note", 1)
            xdotool("mousemove", *at["title"], "click", 1, "type", "Printer jamz")
            xdotool("key", "BackSpace", "s", "Tab", "o", "n", "e", "Return", "t", "w", "o", "Tab", "Down")
            for id in "pin", "share", "add":
                xdotool("mousemove", *at[id], "click", 1)
            at = places("All notes", 2)
            if ending == "enter":
                answer("\n")
            elif ending == "interrupt":
                command.send_signal(signal.SIGINT)
            else:
                xdotool("key", "ctrl+w")
            listed = answer("[none]: ", "9")
            assert '  6  click "Add note" (sent POST /notes)\n\n' in listed, listed
            assert "from 1 to 6" in answer("[none]: ", "4")
            answer('"Printer jams" [title]: ', "no name")
            answer("[title]: ")
            answer("[body]: ", "text")
            answer("[kind]: ")
            answer("[none]: ")
            if ending == "interrupt":
                hear("[add_note]: ")
                command.send_signal(signal.SIGINT)
                answer("[y/N]: ")
            answer("[add_note]: ")
            answer("[Add note.]: ")
            hear("pick none.")
            if ending == "enter":
                xdotool("mousemove", *at["all"])
                while not file.exists():  # the picker starts a moment after its question
                    xdotool("click", "--delay", 200, "--repeat", 2, 1)
            else:
                answer("\n")
            assert command.wait(60) == 0, command.stderr.read()
        finally:
            command.terminate()

    assert len(site.requests["/notes"]) == 1
    with pywebmcp.launch(adapter=[file], confirm=lambda request: True) as browser:
        values = {"title": "Toner", "text": '한글\n"two"', "kind": "Plain"}
        outcome = browser.open(url).call("add_note", values)
    sent = {"title": ["Toner"], "body": ['한글\r\n"two"'], "kind": ["Plain"], "shared": ["on"]}
    assert site.requests["/notes"][1:] == [sent]
    if ending == "enter":
        assert [row["title"] for row in outcome.output] == ["Printer jams", "Toner"]
