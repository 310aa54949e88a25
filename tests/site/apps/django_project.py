"""A Django project with its real login, database and guards. Run it: Django's settings are global."""

import asyncio
import json
import sys
from contextlib import suppress

import django
from django.conf import settings

settings.configure(
    SECRET_KEY="tests",
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db", "ATOMIC_REQUESTS": True}},
    MIDDLEWARE=[
        "django.middleware.cache.UpdateCacheMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
        "django.middleware.cache.FetchFromCacheMiddleware",
    ],
)
django.setup()

from django.contrib.auth.models import Group, User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import IntegrityError, connection  # noqa: E402
from django.test import AsyncClient, Client  # noqa: E402

from pywebmcp.site import Site, ToolError  # noqa: E402
from pywebmcp.site.django import urls  # noqa: E402

site = Site(lambda request: request.user)


@site.tool(allow=lambda caller: caller.user.is_staff)
def add(name: str, fail: bool) -> bool:
    """Add a group."""
    Group.objects.create(name=name)
    if fail:
        raise ToolError("No.")
    return connection.in_atomic_block


@site.tool
async def add_async(name: str, fail: bool) -> None:
    """Add a group."""
    await Group.objects.acreate(name=name)
    if fail:
        raise ToolError("No.")


@site.tool
def add_badly(how: str) -> int:
    """Add a group, and then go wrong."""
    Group.objects.create(name=how)
    if how == "caught":
        with suppress(IntegrityError):
            Group.objects.create(name=how)
    return "not a number" if how == "result" else 1


urlpatterns = urls(site)


def send(method, *args, **options):
    response = method(*args, **options)
    return asyncio.run(response) if asyncio.iscoroutine(response) else response


def visit(client, user):
    if user:
        client.force_login(user)
    seen = {"tools": len(send(client.get, "/webmcp/tools").json()["tools"])}
    for tool in "add", "add_async":
        for fail in False, True:
            input = {"name": f"{user} {tool} {fail}", "fail": fail}
            response = send(client.post, f"/webmcp/call/{tool}", input, content_type="application/json")
            seen.setdefault("statuses", []).append(response.status_code)
    return seen


call_command("migrate", verbosity=0)
users = [User.objects.create(username="jun", is_staff=True), User.objects.create(username="mina"), None]
kind = {"wsgi": Client, "asgi": AsyncClient}[sys.argv[1]]
report = {str(user): visit(kind(enforce_csrf_checks=True), user) for user in users}
client = kind()
client.force_login(users[0])
for how in "result", "caught":
    response = send(client.post, "/webmcp/call/add_badly", {"how": how}, content_type="application/json")
    report[how] = response.json()["_meta"]["pywebmcp/reason"]
print(json.dumps(report | {"groups": sorted(Group.objects.values_list("name", flat=True))}))
