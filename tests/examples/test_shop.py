"""The shop, as an agent uses it."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import closing
from urllib.request import urlopen

import httpx2
import pytest
from support.browsers import eventually
from support.drivers import Chromium
from support.faces import outcome_of

from pywebmcp import sync
from pywebmcp.browser.input import press
from pywebmcp.core.keys import Chord

MUG = {"sku": "morning-mug", "option": "400 ml", "price_cents": 1800}
NOTEBOOK = {"sku": "field-notebook", "option": "Ruled", "price_cents": 900}
MESSAGE = {"email": "mina@example.com", "topic": "return", "message": "<b>머그</b> is chipped"}
TEXTS = "(selector) => [...document.querySelectorAll(selector)].map((each) => each.innerText.replace(/\\s+/g, ' '))"

both_modes = pytest.mark.webmcp(mode="both")


def look(page, function, *args):
    """The person's eyes and hands in the agent's tab."""

    async def evaluate():
        expression = f"({function})(...{json.dumps(args)})"
        options = {"expression": expression, "returnByValue": True, "awaitPromise": True}
        return await page._inner.tab.session.send("Runtime.evaluate", options)

    reply = asyncio.run_coroutine_threadsafe(evaluate(), sync._loop.get()).result()
    assert "exceptionDetails" not in reply
    return reply["result"].get("value")


def failure(page, name, input=None):
    outcome = outcome_of(page.call, name, input)
    assert outcome.status == "refused" and "effects" not in outcome.error
    return outcome.error


@both_modes
def test_the_url_the_facets_and_the_list_stay_in_step(webmcp_browser, shop):
    page = webmcp_browser.open(shop.url)

    def shown():
        return [look(page, TEXTS, each) for each in (".products strong", ".facet a", ".facet [aria-current]")]

    everything = shown()
    found = page.call("apply_filters", {"category": "mugs", "in_stock": True, "sort": "dearest"}).output
    assert page.url == shop.url + found["url"] == f"{shop.url}/?category=mugs&in_stock=True&sort=dearest"
    assert found["facets"]["colour"] == {"clay": 1, "moss": 1, "navy": 0, "sand": 0}
    names, facets, selected = filtered = shown()
    assert names == [each["name"] for each in found["products"]] == ["Garden mug", "Morning mug"]
    assert (facets[4:], selected) == (["Clay 1", "Moss 1", "Navy 0", "Sand 0"], ["Mugs 2"])
    assert look(page, "() => new FormData(document.forms[0]).get('sort')") == "dearest"
    look(page, "() => history.back()")
    eventually(lambda: shown() == everything)
    page.goto(shop.url + found["url"])
    assert shown() == filtered


@both_modes
def test_add_to_cart_checks_option_stock_and_price(webmcp_browser, shop):
    page = webmcp_browser.open(f"{shop.url}/cart/")
    assert "apply_filters" not in [tool.name for tool in page.tools()]
    for wrong, expected in [
        ({"sku": "teapot"}, "No product has the SKU 'teapot'"),
        ({"option": "1 l"}, "Choose from: 250 ml, 400 ml"),
        ({"price_cents": 1500}, "costs $18.00, not $15.00"),
        ({"quantity": 4}, "Only 3 of Morning mug (400 ml)"),
        ({"sku": "everyday-tee", "option": "M", "price_cents": 2800}, "Options in stock: S, L"),
    ]:
        assert expected in failure(page, "add_to_cart", MUG | wrong)
    assert shop.sql("select * from shop_cartline") == []
    for _ in range(2):
        added = page.call("add_to_cart", MUG | {"quantity": 2, "idempotency_key": "once"})
    assert added.output == page.call("view_cart").output
    assert look(page, TEXTS, ".badge, .total") == ["2", "Total $36.00"]
    assert "the cart has 2" in failure(page, "add_to_cart", MUG | {"quantity": 2})
    line = {"sku": "morning-mug", "option": "400 ml"}
    assert "Only 3" in failure(page, "set_quantity", line | {"quantity": 4})
    assert page.call("set_quantity", line | {"quantity": 1}).output["total_cents"] == 1800


@both_modes
def test_checkout_states_its_preconditions_and_leaves_the_order_to_the_person(webmcp_browser, shop):
    page = webmcp_browser.open(shop.url)
    assert "at least $15.00" in page.tool("start_checkout").description
    assert "The cart is empty" in failure(page, "start_checkout")
    page.call("add_to_cart", NOTEBOOK)
    assert "Add $6.00 more" in failure(page, "start_checkout")
    page.call("add_to_cart", MUG)
    shop.set_mug_stock(0)
    assert "Only 0 of Morning mug (400 ml) left" in failure(page, "start_checkout")
    page.call("remove_from_cart", {"sku": "morning-mug", "option": "400 ml"})
    [found] = page.call("find_product", {"search": "field notebook"}).output
    page.call("add_to_cart", NOTEBOOK | {"price_cents": found["price_cents"]})
    outcome = page.call("start_checkout")
    assert (outcome.output["total_cents"], outcome.url) == (1800, f"{shop.url}/checkout/")
    assert shop.sql("select * from shop_order") == []


@both_modes
def test_the_support_form_waits_for_the_person_and_says_who_filled_it(webmcp_browser, webmcp_person, shop):
    page = webmcp_browser.open(f"{shop.url}/support/")
    assert look(page, TEXTS, "#agent-note") == [""]
    waiting = page.call("contact_support", MESSAGE)
    assert waiting.status == "waiting"
    assert "An agent filled in this form. Check it" in look(page, TEXTS, "#agent-note")[0]
    outcome_of(page.resume, waiting.call_id, "cancel")
    eventually(lambda: look(page, TEXTS, "#agent-note") == ["The agent withdrew. Nothing was sent."])
    waiting = page.call("contact_support", MESSAGE | {"email": "only@browsers-accept-this"})
    look(page, "() => document.getElementById('send').focus()")
    sync.run(press(page._inner.tab, Chord("Enter")))  # a script's click is not the person's
    rejected = outcome_of(page.resume, waiting.call_id)
    assert rejected.status == "failed"
    assert "Enter a valid email address" in rejected.error
    waiting = page.call("contact_support", MESSAGE)
    assert shop.sql("select * from shop_ticket") == []
    assert look(page, TEXTS, ".errorlist") == []
    [answer] = webmcp_person.submit(page, waiting).output
    assert MESSAGE.items() <= webmcp_person.asked[0].input.items()
    assert shop.sql("select id, email, topic, message from shop_ticket") == [
        (answer["result"]["ticket"], *MESSAGE.values())
    ]


@both_modes
def test_tools_and_slots_share_a_product_page(webmcp_browser, shop):
    page = webmcp_browser.open(f"{shop.url}/products/morning-mug/")
    page.call("add_to_cart", MUG)
    badge, delivery, reviews = look(page, TEXTS, ".badge, #reviews, #delivery")
    assert (badge, reviews[:4], delivery[:13]) == ("1", "Mina", "Free delivery")


def test_slots_arrive_out_of_order(shop):
    with urlopen(f"{shop.url}/products/morning-mug/") as response:
        html = response.read().decode()
    places = [html.index(text) for text in ("Working out", "Loading reviews", "Well made", "Free delivery")]
    assert places == sorted(places)


def test_a_person_shops_by_clicking_with_scripts_off(shop):
    def texts(selector):
        return person.evaluate(TEXTS, selector)

    def click(selector):
        person._events.clear()
        person.evaluate("(selector) => document.querySelector(selector).click()", selector)
        while (person._events.pop(0) if person._events else person._receive())[
            "method"
        ] != "Page.loadEventFired":
            pass

    def fill(name, value):
        person.evaluate("(name, value) => document.getElementsByName(name)[0].value = value", name, value)

    with closing(Chromium()) as person:
        person.command("Emulation.setScriptExecutionDisabled", value=True)
        person.open(f"{shop.url}/?colour=pink&max_dollars=30")
        assert len(texts(".products li")) == 6
        click("a[href*='category=mugs']")
        fill("search", "stoneware")
        click("aside button")
        assert texts(".products strong, [aria-current]") == ["Mugs 1", "Morning mug"]
        click(".products a")
        fill("option", "400 ml")
        click("main button")
        click("#checkout")
        shop.sql("update shop_cartline set quantity = 2")
        click("#order")
        assert texts("[role=alert]") == [
            "The cart has changed, and its total is $36.00. Check it, then order again."
        ]
        click("#order")
        assert "is placed, for $36.00" in texts(".success")[0]
        assert texts(".badge") == ["0"]
    assert shop.sql("select contents from shop_order") == [("2 of Morning mug (400 ml)",)]
    assert shop.sql("select stock from shop_option where product_id = 'morning-mug' order by id") == [
        (12,),
        (1,),
    ]


def test_without_django_it_says_what_to_install():
    code = "import runpy, sys; sys.modules['django'] = None; runpy.run_module('pywebmcp.examples.shop', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "pip install django" in done.stderr) == (1, True)


def test_a_repeated_form_gets_the_message_of_the_first_once(shop):
    """Whether or not the browser took the first response, which has the message in a cookie."""
    with httpx2.Client(base_url=shop.url, trust_env=False) as client:
        path = "/products/morning-mug/"
        hidden = dict(re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', client.get(path).text))
        sent = hidden | {"option": "400 ml", "quantity": "4"}
        client.post(path, data=sent)
        shop.set_mug_stock(9)
        client.post(path, data=sent)
        assert client.get("/cart/").text.count("Only 3 of") == 1
        client.post(path, data=sent)
        assert client.get("/cart/").text.count("Only 3 of") == 1
    assert shop.sql("select * from shop_cartline") == []
