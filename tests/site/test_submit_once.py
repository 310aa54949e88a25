"""`submit_once` on an app's own views. tests/examples/test_by_hand.py double-clicks them in a browser."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import flask
import pytest
from flask_wtf import FlaskForm
from wtforms import TextAreaField
from wtforms.validators import Length

from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.flask import submit_once
from pywebmcp.site.wtforms import tool_form


@tool_form("write", "Write a note.")
class NoteForm(FlaskForm):
    text = TextAreaField(validators=[Length(max=3)])


@pytest.fixture
def app(tmp_path):
    app = flask.Flask(__name__)
    app.secret_key, app.notes, app.entered, app.release = "test", [], threading.Event(), threading.Event()

    @app.route("/", methods=["GET", "POST"])
    @submit_once(Site(store=SqliteStore(tmp_path / "keys")))
    def write():
        form = NoteForm()
        if not form.validate_on_submit():
            return f"{form.hidden_tag()}{form.tool_key}{flask.get_flashed_messages()}"
        app.entered.set()
        app.release.wait(20)
        app.notes.append(form.text.data)
        if form.text.data == "bad":
            raise RuntimeError
        flask.flash(f"Note {len(app.notes)}")
        return flask.redirect("/")

    return app


def open_form(app):
    """The form's hidden fields, and a function that gives a browser with the cookie of that moment."""
    page = (first := app.test_client()).get("/")
    assert page.headers["Cache-Control"] == "no-store"

    def browser():
        (client := app.test_client()).set_cookie("session", first.get_cookie("session").value)
        return client

    return dict(re.findall(r'name="([\w-]+)"[^>]* value="(.*?)"', page.text)), browser


def test_a_repeat_gets_the_first_answer_with_its_flashed_message(app):
    hidden, browser = open_form(app)

    def send(text):
        return browser().post("/", data=hidden | {"text": text}, follow_redirects=True).text

    with ThreadPoolExecutor() as pool:
        first = pool.submit(send, "a\r\nb")
        assert app.entered.wait(20)
        second = pool.submit(send, "a\r\nb")
        app.release.set()
    assert all(page.endswith("['Note 1']") for page in (first.result(), second.result(), send("a\r\nb")))
    assert send("new").endswith("['Note 2']")
    assert app.notes == ["a\nb", "new"]


def test_a_view_that_failed_is_not_run_again_and_a_form_with_no_key_always_runs(app):
    hidden, browser = open_form(app)
    app.release.set()
    first, second = (browser().post("/", data=hidden | {"text": "bad"}) for _ in range(2))
    assert (first.status_code, second.status_code) == (500, 500)
    assert "Check whether this took effect" in second.text
    for _ in range(2):
        browser().post("/", data={"csrf_token": hidden["csrf_token"], "text": "ok"})
    assert app.notes == ["bad", "ok", "ok"]
