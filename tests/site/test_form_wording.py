"""What a generated form says to a person, and the defaults of its nested models."""

import re
from enum import IntEnum
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from pywebmcp.site import Site

pytestmark = pytest.mark.parametrize("web", ["starlette"], indirect=True)


class Priority(IntEnum):
    LOW = 1
    VERY_HIGH = 3


class Alerts(BaseModel):
    address: str = ""
    by_email: bool = True


def make_site():
    site = Site()
    site.got = []

    @site.tool(public=True, read_only=True)
    def report(
        seats: Annotated[int, Field(ge=1)],
        priority: Priority = Priority.LOW,
        mine: Alerts = Alerts(),  # noqa: B008
        theirs: Alerts | None = None,
    ) -> None:
        """Report a fault."""
        site.got.append((mine.by_email, theirs and theirs.by_email))

    return site


def test_names_messages_and_a_nested_default_of_true(web):
    app = web.serve(site := make_site())

    def post(data):
        return app.request("POST", "/webmcp/form/report", headers={"Origin": app.origin}, data=data).text

    form = site.form("report")
    assert '<option value="3">Very high</option>' in form and "Default (Yes)" in form
    assert re.search(r'name="mine.by_email" value="true" checked', form)
    assert "x-labels" not in app.request("GET", "/webmcp/tools").text
    assert "Seats: Enter 1 or more." in post({"seats": "0"})
    assert "greater than or equal to 1" in app.call("report", {"seats": 0}).text

    post({"seats": "1", "mine.by_email": "true", "theirs.address": "", "theirs.by_email": ""})
    post({"seats": "1", "mine.address": "", "theirs.address": "a@b.example", "theirs.by_email": ""})
    post({"seats": "1", "theirs.by_email": "false"})
    assert site.got == [(True, None), (False, True), (False, False)]
