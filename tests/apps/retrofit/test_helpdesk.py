"""django-helpdesk gets five tools from its own API, by the lines of docs/site-routes.md."""

from pathlib import Path

import pytest
from support.faces import outcome_of

import pywebmcp
from apps.outline import find
from apps.server import CACHE, PASSWORD, USER, App

pytestmark = pytest.mark.slow

SETTINGS = """
INSTALLED_APPS += ["django.contrib.sites", "django.contrib.humanize", "rest_framework", "helpdesk"]
MIDDLEWARE.insert(2, "django.middleware.locale.LocaleMiddleware")
TEMPLATES[0]["DIRS"] = [BASE_DIR / "templates"]
SITE_ID = 1
LANGUAGE_CODE = "en"
LOGIN_URL = "helpdesk:login"
LOGIN_REDIRECT_URL = "helpdesk:home"
HELPDESK_TEAMS_MODE_ENABLED = False
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
"""
URLS = """
from django.conf.urls.i18n import i18n_patterns
from django.urls import include, path

urlpatterns = i18n_patterns(path("support/", include("helpdesk.urls")))
"""
SEED = f"""
from django.contrib.auth.models import User
from helpdesk.models import CustomField, Queue

User.objects.create_superuser({USER!r}, "mina@example.com", {PASSWORD!r})
User.objects.create_user("jun", "jun@example.com", {PASSWORD!r})
Queue.objects.create(title="Office", slug="office")
CustomField.objects.create(name="room", label="Room", data_type="varchar", max_length=20, required=False)
"""
ADDED = {
    "desk/urls.py": """
from pywebmcp.site import Site
from pywebmcp.site.django import publish, urls

site = Site(authenticate=lambda request: request.user)
publish(site, "GET /support/api/tickets/", name="list_tickets")
publish(site, "POST /support/api/tickets/", name="create_ticket")
publish(site, "PATCH /support/api/tickets/{id}/", name="update_ticket")
publish(site, "DELETE /support/api/tickets/{id}/", name="delete_ticket", consequential=True)
publish(site, "POST /support/api/followups/", name="add_followup")
urlpatterns += i18n_patterns(*urls(site))
""",
    "templates/helpdesk/base.html": """{% extends "helpdesk/base.html" %}
{% block footer %}{{ block.super }}<script type="module" src="{% url 'webmcp' 'tools.js' %}"></script>{% endblock %}
""",
}


class Helpdesk(App):
    name = "helpdesk"
    program = CACHE / "helpdesk-env/bin/python"
    sign_in_path = "/en/support/login/"

    def prepare(self):
        self.process_options["env"]["PYTHONPATH"] = str(Path(pywebmcp.__file__).parents[1])
        self.run("-m", "django", "startproject", "desk", ".")
        (self.folder / "desk/urls.py").write_text(URLS)
        (self.folder / "templates/helpdesk").mkdir(parents=True)
        for path, text in ("desk/settings.py", SETTINGS), *ADDED.items():
            with (self.folder / path).open("a") as file:
                file.write(text)
        self.run("manage.py", "migrate")  # it loads the tools before the database has a table
        return ["manage.py", "runserver", "--noreload", f"127.0.0.1:{self.port}"]

    def seed(self):
        self.run("manage.py", "shell", "--command", SEED)

    def open_as(self, browser, user, path):
        page = browser.open(self.url + self.sign_in_path)
        page.act("type", find(page, 'textbox "Username'), user)
        page.act("type", find(page, r'\w+ "Password'), PASSWORD)
        page.act("click", find(page, 'button "Login"'))
        page.goto(self.url + path)
        return page

    def tickets(self):
        return self.rows("select title, priority from helpdesk_ticket order by id")


def test_five_operations_take_at_most_15_lines():
    added = "\n".join(text.strip() for text in ADDED.values())
    assert added.count("publish(site") == 5 and len(added.splitlines()) <= 15


def test_staff_work_on_tickets_and_a_customer_is_refused(start):
    app = start(Helpdesk)
    ticket = {"queue": 1, "title": "Printer jams", "description": "At every page.", "priority": 3}
    with pywebmcp.launch(confirm=lambda request: True) as browser:
        page = app.open_as(browser, USER, "/de/support/dashboard/")
        once = ticket | {"custom_room": "B12", "idempotency_key": "first"}
        id, again = (page.call("create_ticket", once).output["id"] for _ in range(2))
        assert (again, app.tickets()) == (id, [("Printer jams", 3)])
        assert app.rows("select value from helpdesk_ticketcustomfieldvalue") == [("B12",)]

        wrong = outcome_of(page.call, "create_ticket", ticket | {"queue": 99})
        assert wrong.status == "refused" and "queue: Ungültiger" in wrong.error

        page.call("update_ticket", {"id": id, "priority": 1})
        assert app.tickets() == [("Printer jams", 1)]
        page.call("add_followup", {"ticket": id, "user": 1, "comment": "New rollers."})
        assert (id,) in app.rows("select ticket_id from helpdesk_followup where comment = 'New rollers.'")
        spare = page.call("create_ticket", ticket | {"title": "Spare"}).output["id"]
        assert page.call("list_tickets", {"page_size": 1}).output["count"] == 2
        page.call("delete_ticket", {"id": spare})
        assert app.tickets() == [("Printer jams", 1)]

        followups = app.rows("select * from helpdesk_followup")
        page = app.open_as(browser.new_context(), "jun", "/en/support/")
        for tool, input in {
            "list_tickets": {},
            "create_ticket": ticket,
            "update_ticket": {"id": id, "priority": 5},
            "delete_ticket": {"id": id},
            "add_followup": {"ticket": id, "user": 2, "comment": "Mine."},
        }.items():
            outcome = outcome_of(page.call, tool, input)
            assert outcome.status == "refused" and "permission" in outcome.error
        assert app.tickets() == [("Printer jams", 1)]
        assert app.rows("select * from helpdesk_followup") == followups
