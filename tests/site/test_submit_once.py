"""`submit_once` on an app's own views. tests/examples/test_by_hand.py double-clicks them in a browser."""

import re
import subprocess
import sys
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
        flask.session["last"] = form.text.data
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


def test_another_visitor_with_the_same_form_gets_nothing_of_the_first(app):
    hidden, browser = open_form(app)
    app.release.set()
    browser().post("/", data=hidden | {"text": "own"})
    other = open_form(app)[1]()
    assert other.post("/", data=hidden | {"text": "own"}).status_code == 409
    with other.session_transaction() as session:
        assert [*session] == ["csrf_token"]
    assert app.notes == ["own"]


def test_a_late_repeat_leaves_a_newer_value_in_the_session(app):
    hidden, browser = open_form(app)
    app.release.set()
    client = browser()
    for text in "old", "new", "old":
        assert client.post("/", data=hidden | {"text": text}).status_code == 302
    with client.session_transaction() as session:
        assert session["last"] == "new"


ATOMIC_PROJECT = """
import django
from django.conf import settings

database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "ATOMIC_REQUESTS": True}
settings.configure(ROOT_URLCONF=__name__, SECRET_KEY="s", ALLOWED_HOSTS=["*"], DATABASES={"default": database})
django.setup()

from django.db import connection
from django.http import HttpResponse
from django.test import Client
from django.urls import path
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.django import submit_once

class Store(SqliteStore):
    def put(self, name, record):
        print("stored in a transaction" if connection.in_atomic_block else "stored")
        super().put(name, record)

@submit_once(Site(store=Store("keys")))
def write(request):
    connection.cursor().execute("insert into notes values (%s)", [int(request.POST["n"])])
    (response := HttpResponse(1 / int(request.POST["n"]))).set_cookie("seen", "yes")
    return response

urlpatterns = [path("", write)]
connection.cursor().execute("create table notes (n)")
for n in "220":
    response = Client(raise_request_exception=False).post("/", {"webmcp-key": "k", "n": n})
    print(response.status_code, *response.cookies)
print(connection.cursor().execute("select n from notes").fetchall())
"""


def test_with_atomic_requests_the_answer_is_stored_after_the_commit_and_an_error_rolls_back(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", ATOMIC_PROJECT], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["stored", "200 seen", "200 seen", "stored", "500", "[(2,)]"], (
        done.stderr
    )
