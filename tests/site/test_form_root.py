"""`site.form` finds the path under which the app is served."""

import re

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.testclient import TestClient

from pywebmcp.site import Site
from pywebmcp.site.starlette import mount


@pytest.fixture
def site():
    site = Site()

    @site.tool(read_only=True, public=True)
    def search(words: str) -> str:
        """Search."""
        return words

    return site


def action(html):
    return re.search('action="(.*?)"', html)[1]


def test_under_a_root_path(web, site):
    app = web.serve(site, root="/shop")
    app.page("/", lambda request: site.form("search"))
    app.page("/given", lambda request: site.form("search", root=""))
    assert action(app.request("GET", "/").text) == "/shop/webmcp/form/search"
    assert action(app.request("GET", "/given").text) == "/webmcp/form/search"


def test_one_app_mounted_twice(site):
    mount(inner := Starlette(routes=[Route("/", lambda request: HTMLResponse(site.form("search")))]), site)
    client = TestClient(Starlette(routes=[Mount("/a", inner), Mount("/b", inner)]))
    for root in "/a", "/b":
        assert action(client.get(f"{root}/").text) == f"{root}/webmcp/form/search"
    assert action(site.form("search")) == "/webmcp/form/search"


@pytest.mark.parametrize("web", ["django-wsgi"], indirect=True)
def test_under_djangos_include_and_a_language_code(web, site):
    from django.conf.urls.i18n import i18n_patterns
    from django.test import override_settings
    from django.urls import include, path
    from django.utils import translation

    from pywebmcp.site.django import urls

    class Urls:
        urlpatterns = i18n_patterns(path("help/", include(urls(site))))

    with override_settings(ROOT_URLCONF=Urls), translation.override("ko"):
        assert action(site.form("search")) == "/ko/help/webmcp/form/search"
