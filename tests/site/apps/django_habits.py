"""Tests of Django's translations and querysets. They need a process of their own, for the settings."""

from datetime import date
from typing import Annotated, Any

import django
import pytest
from django.conf import settings

settings.configure(
    SECRET_KEY="tests",
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF=__name__,
    LANGUAGE_CODE="en",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    MIDDLEWARE=["django.middleware.locale.LocaleMiddleware"],
)
django.setup()

from django.conf.urls.i18n import i18n_patterns  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.core.exceptions import ValidationError  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db.models import IntegerChoices  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import path  # noqa: E402
from django.utils.translation import gettext_lazy  # noqa: E402
from pydantic import BaseModel, Field  # noqa: E402

from pywebmcp.site import Site, ToolError  # noqa: E402
from pywebmcp.site.django import urls  # noqa: E402

YES = gettext_lazy("Yes")  # Django's own catalogues have it
site = Site()


class Answer(IntegerChoices):
    AGREED = 1, YES


@site.tool(public=True, read_only=True, title=YES, description=YES, pages="tickets/<int:id>/")
def agree(
    how: str,
    day: Annotated[date, Field(title=YES, description=YES)] = date.min,
    answer: Answer = Answer.AGREED,
) -> dict[str, list[str]] | str:
    if error := {"error": ToolError, "invalid": ValidationError}.get(how):
        raise error(YES)
    return YES if how == "text" else {"said": [YES]}


urlpatterns = [
    *urls(site),
    *i18n_patterns(path("tickets/<int:id>/", lambda request, id: HttpResponse(site.form(agree)))),
]


def call(name, page="/", **input):
    referer = f"http://testserver{page}"
    return (
        Client(HTTP_HOST="testserver")
        .post(f"/webmcp/call/{name}", input, "application/json", HTTP_REFERER=referer)
        .json()
    )


@pytest.mark.parametrize(("code", "yes"), [("de", "Ja"), ("ko", "예"), ("en", "Yes")])
def test_lazy_translations_are_in_the_language_of_the_page(code, yes):
    page = f"/{code}/tickets/7/"
    [tool] = Client().get("/webmcp/tools", {"page": page}, HTTP_ACCEPT_LANGUAGE="fr").json()["tools"]
    assert (tool["title"], tool["description"]) == (yes, yes)
    assert tool["inputSchema"]["properties"]["day"]["description"] == f"{yes} (YYYY-MM-DD)"
    assert [call("agree", page, how=how) for how in ("text", "nested")] == [yes, {"said": [yes]}]
    assert [call("agree", page, how=how)["content"][0]["text"] for how in ("error", "invalid")] == [yes, yes]
    form = Client().get(page).content.decode()
    assert all(part in form for part in (f'tooltitle="{yes}"', f">{yes}</label>", f">{yes}</option>"))


class Team(BaseModel):
    name: str


class Member(BaseModel):
    username: str
    groups: list[Team]


@pytest.fixture(scope="module")
def users():
    call_command("migrate", verbosity=0)
    User.objects.create(username="mina", password="secret").groups.create(name="staff")
    return User.objects


MINA = {"username": "mina", "groups": [{"name": "staff"}]}


@pytest.mark.parametrize(
    ("result", "kind", "shown"),
    [
        (lambda users: users.prefetch_related("groups"), list[Member], [MINA]),
        (lambda users: users.get(), Member, MINA),
        (lambda users: {"found": users.all()}, dict[str, list[Member]], {"found": [MINA]}),
        (lambda users: users.values("username"), list[dict], [{"username": "mina"}]),
        (lambda users: users.values_list("username", flat=True), Any, ["mina"]),
        (lambda users: users.get(), Any, None),
        (lambda users: users.all(), list, None),
        (lambda users: {"user": users.get()}, dict, None),
        (lambda users: users.values(), list[dict], None),
        (lambda users: {"found": users.values()}, dict, None),
        (lambda users: {"found": users.values()}, dict[str, list[dict]], None),
    ],
)
def test_only_named_fields_of_a_row_are_shown(users, result, kind, shown):
    def rows() -> kind:
        """Give rows."""
        return result(users)

    site.tools.pop("rows", None)
    site.tool(public=True, read_only=True, pages="/none")(rows)
    answer = call("rows")
    assert answer == shown if shown else "bad_result" in answer["_meta"].values()
