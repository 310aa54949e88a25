"""The language of the page that calls, on a Django site with `i18n_patterns`."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from django.conf import settings
from django.conf.urls.i18n import is_language_prefix_patterns_used
from django.utils import translation

from pywebmcp.site._http import SiteRequest
from pywebmcp.site._submit import calling_page

_AS_IT_IS = nullcontext()


def page_language(request: SiteRequest) -> AbstractContextManager[None]:
    """`LocaleMiddleware` sees only our own address, which may lack the page's language code."""
    native = request.native
    if not hasattr(native, "LANGUAGE_CODE"):
        return _AS_IT_IS
    prefixed, _ = is_language_prefix_patterns_used(getattr(native, "urlconf", settings.ROOT_URLCONF))
    if not prefixed or not (language := translation.get_language_from_path(calling_page(request))):
        return _AS_IT_IS
    native.LANGUAGE_CODE = language
    return translation.override(language)
