"""Forms as a person uses them: over HTTP on each framework, and in a browser with scripts off."""

import json
import logging
import re
from contextlib import closing
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from html import unescape
from typing import Annotated, Literal

import jinja2
import pytest
from pydantic import BaseModel, Field, SecretStr
from support.drivers import Chromium

from pywebmcp import CallError, ConfigError
from pywebmcp.site import Caller, Site, ToolError

NASTY = '"></script><b>민아 & co'


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Address(BaseModel):
    city: str
    floor: int = 1


def make_site(web, **options):
    site = Site(authenticate=web.authenticate, **options)
    site.orders = []

    @site.tool(allow=lambda caller: caller.user != "guest", consequential=True)
    def order(
        caller: Caller,
        name: Annotated[str, Field(min_length=2, description="Who it is for.")],
        seats: Annotated[int, Field(gt=0, le=20)] = 2,
        ratio: float = 0.5,
        price: Decimal = Decimal("1.50"),
        day: date | None = None,
        at: time | None = None,
        until: datetime | None = None,
        size: Size = Size.SMALL,
        level: Literal[1, 2] = 1,
        extras: list[Literal["tea", "cake"]] = ["tea"],  # noqa: B006
        guests: list[str] = [],  # noqa: B006
        quiet: bool = True,
        smoking: bool | None = None,
        action: Annotated[str, Field(pattern="[0-9]")] = "a1",
        note: Annotated[str, Field(max_length=2000)] = "none",
        pin: SecretStr | None = None,
        address: Address | None = None,
        meta: dict[str, int] | None = None,
    ) -> dict:
        """Order a table."""
        given = {key: value for key, value in locals().items() if key not in ("caller", "site")}
        if name == "nobody":
            raise ToolError("We know nobody of that name.")
        if name == "away":
            caller.navigate("?done=예")
        site.orders.append(given)
        return {"order_number": len(site.orders), "name": name}

    return site


def post(app, user="mina", headers=None, **data):
    own = {"Origin": app.origin, "Referer": f"{app.url}/tables?a=1"}
    return app.request("POST", "/webmcp/form/order", user, own | (headers or {}), data=data)


def linked(response):
    return json.loads(re.search(r'ld\+json">(.*?)</script>', response.text)[1])


def key_in(html):
    return re.search(r'name="idempotency_key" value="(.*?)"', html)[1]


def test_a_submission_on_each_framework(web, caplog):
    site = make_site(web)
    app = web.serve(site, root="/x")
    key = key_in(site.form("order"))
    with caplog.at_level(logging.INFO, "pywebmcp.site"):
        first, repeat = (post(app, name=NASTY, idempotency_key=key) for _ in range(2))
    assert linked(first)["result"] == linked(repeat)["result"] == {"order_number": 1, "name": NASTY}
    assert "<b>" not in first.text and 'href="/x/tables?a=1"' in first.text
    assert first.headers["cache-control"] == "no-store"
    assert {record.webmcp["via"] for record in caplog.records if hasattr(record, "webmcp")} == {"person"}

    changed = post(app, name="Jun", idempotency_key=key)
    assert "already sent" in changed.text and key_in(changed.text) != key
    wrong = post(app, name=NASTY, seats="0", pin="hunter2")
    assert wrong.status_code == 422 and 'action="/x/webmcp/form/order"' in wrong.text
    assert NASTY in unescape(wrong.text) and "<b>" not in wrong.text and "hunter2" not in wrong.text
    assert linked(post(app, name="nobody"))["error"] == "We know nobody of that name."

    for response, status in [
        (post(app, None, name="Jun"), 401),
        (post(app, "guest", name="Jun"), 403),
        (post(app, headers={"Origin": "https://other.example"}, name="Jun"), 403),
        (post(app, headers={"Sec-Fetch-Site": "same-site"}, name="Jun"), 403),
        (app.request("POST", "/webmcp/form/order", "mina", data={"name": "Jun"}), 403),
        (post(app, headers={"Content-Type": "text/plain"}, name="Jun"), 415),
        (app.request("GET", "/webmcp/form/order?name=Jun", "mina"), 405),
    ]:
        assert response.status_code == status and "<form" not in response.text
    assert len(site.orders) == 1
    assert post(app, name="away").headers["location"] == "/x/tables?done=%EC%98%88"
    assert 'href="/x/"' in post(app, name="Jun", **{"webmcp-page": "//other.example"}).text
    assert app.request("GET", "/webmcp/form.css").headers["content-type"].startswith("text/css")


@pytest.mark.parametrize("web", ["flask"], indirect=True)
class TestOnOneFramework:
    def test_every_type_makes_the_round_trip_with_scripts_off(self, web):
        site = make_site(web)
        values = {
            "name": NASTY,
            "seats": 20,
            "ratio": 1.25,
            "price": Decimal("12345.670"),
            "day": date(2030, 1, 2),
            "at": time(9, 30, 15),
            "until": datetime(2030, 1, 2, 10, 0),
            "size": Size.LARGE,
            "level": 2,
            "extras": [],
            "guests": ["민아", "Jun Lee"],
            "quiet": False,
            "smoking": False,
            "action": "x9y",
            "note": "\nfirst\n</textarea>",
            "address": Address(city="Seoul", floor=3),
            "meta": {"a": 2**64},
        }
        app = web.serve(site)
        app.page("/", lambda request: site.form("order", values))
        app.page("/least", lambda request: site.form("order", {"name": "Jun", "note": ""}))
        app.page(
            "/wrong", lambda request: site.form("order", {"name": "Jun", "meta": "oops"}, submit="Order")
        )

        with closing(Chromium()) as chromium:
            chromium.command("Emulation.setScriptExecutionDisabled", value=True)

            def submit(path):
                chromium.open(app.login_url("mina", path))
                assert chromium.evaluate("() => document.forms[0].checkValidity()")
                chromium.evaluate("() => document.querySelector('button').click()")
                while chromium._receive().get("method") != "Page.loadEventFired":
                    pass

            for path in "/", "/least", "/wrong":
                submit(path)
            shown = chromium.evaluate("""() => {
              const wrong = document.querySelector("[aria-invalid]");
              const fields = [...document.querySelectorAll("input:not([type=hidden]), select, textarea")];
              return {
                unlabelled: fields.filter((field) => !field.labels.length).length,
                wrong: wrong.name,
                why: wrong.ariaDescribedByElements.at(-1).textContent,
                linked: document.querySelector("[role=alert] a").hash === `#${wrong.id}`,
                kept: [wrong.value, fields[0].value, document.querySelector("button").textContent],
                seats: [fields[1].min, fields[1].max],
                scheme: getComputedStyle(document.documentElement).colorScheme,
              };
            }""")

        full, least = site.orders
        assert full == values | {"pin": None}
        assert least == dict.fromkeys(full) | {
            "name": "Jun",
            "seats": 2,
            "ratio": 0.5,
            "price": Decimal("1.50"),
            "size": Size.SMALL,
            "level": 1,
            "extras": ["tea"],
            "guests": [],
            "quiet": True,
            "action": "a1",
            "note": "",
        }
        assert shown == {
            "unlabelled": 0,
            "wrong": "meta",
            "why": "Enter this as JSON.",
            "linked": True,
            "kept": ['"oops"', "Jun", "Order"],
            "seats": ["1", "20"],
            "scheme": "light dark",
        }

    def test_a_fraction_and_a_time_zone_are_not_lost(self, web):
        site, moment = make_site(web), datetime(2030, 1, 2, 10, tzinfo=timezone(timedelta(hours=9)))
        app = web.serve(site)
        app.page("/", site.form("order", {"name": "Jun", "until": moment}))
        with closing(Chromium("--enable-blink-features=WebMCP")) as chromium:
            chromium.open(app.login_url("mina"))
            sent = chromium.evaluate("""async () => {
              const context = document.modelContext, [tool] = await context.getTools();
              const { inputSchema: schema } = tool, isText = typeof schema === "string";
              const { type } = (isText ? JSON.parse(schema) : schema).properties.ratio;
              const input = { name: "Jun", ratio: type === "number" ? 37.566535 : "37.566535" };
              context.executeTool(tool, isText ? JSON.stringify(input) : input);
              await new Promise((filled) => document.addEventListener("change", filled));
              await context.getTools();
              return Object.fromEntries(new FormData(document.forms[0]));
            }""")
        post(app, **sent)
        post(app, name="Jun", ratio="")
        assert [(each["ratio"], each["until"]) for each in site.orders] == [(37.566535, moment), (0.5, None)]

    def test_the_sites_own_layout(self, web):
        template = jinja2.Template("<nav>{{ request.path }}: {{ title }}</nav>{{ content }}", autoescape=True)
        site = make_site(
            web,
            layout=lambda request, title, content: template.render(
                request=request, title=title, content=content
            ),
        )
        app = web.serve(site)
        assert post(app, name="Jun").text.startswith("<nav>/webmcp/form/order: Order</nav><div")
        site.layout = lambda request, title, content: 1 / 0
        assert linked(post(app, name="Jun"))["result"]["order_number"] == 2

    def test_mistakes_are_named(self, web):
        site = make_site(web)
        assert "toolautosubmit" not in site.form(site.tools["order"].function)
        with pytest.raises(ConfigError, match="consequential"):
            site.form("order", autosubmit=True)
        with pytest.raises(ConfigError, match="It has: order"):
            site.form("odrer")
        with pytest.raises(ConfigError, match="no parameter 'nmae'"):
            site.form("order", {"nmae": "Jun"})


@pytest.mark.usefixtures("mode")
@pytest.mark.parametrize("web", ["django-wsgi"], indirect=True)
def test_an_existing_django_form(web, browser):
    from django import forms
    from django.template import Context, Template

    from pywebmcp.site.django import ToolFormMixin

    class Contact(ToolFormMixin, forms.Form):
        tool_name = "contact"
        tool_description = f"Write to {NASTY}"
        tool_autosubmit = True
        email = forms.EmailField(help_text="Where we <em>reply</em> &amp; nothing else.")
        secret = forms.CharField(widget=forms.HiddenInput, required=False, help_text="Ours.")

    def view(request):
        form = Contact(request.POST or None)
        html = (
            "<form method=post {{ form.tool_attrs }}>{{ form }}<button></button></form>{{ form.tool_errors }}"
        )
        return Template(html + "{{ ours }}").render(Context({"form": form, "ours": site.form("order")}))

    site = make_site(web)
    page = browser.open(web.serve(site, middleware=[]).page("/", view))
    tools = {tool.name: tool for tool in page.tools()}
    assert tools.keys() == {"contact", "order"} and tools["contact"].description == f"Write to {NASTY}"
    assert tools["contact"].input_schema["properties"] == {
        "email": {"type": "string", "description": "Where we reply & nothing else."}
    }
    with pytest.raises(CallError, match="Enter a valid email address"):
        page.call("contact", {"email": "a@b"})
    Contact.tool_consequential = True
    with pytest.raises(ConfigError, match="consequential"):
        _ = Contact().tool_attrs
