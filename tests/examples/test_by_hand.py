"""The examples as a person uses them: with double clicks, Back, two tabs and a phone."""

from contextlib import nullcontext
from datetime import date, datetime
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browsers import real_browser
from support.presses import GAPS_MS, centre, double_click

from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.rooms.bookings import Slot
from pywebmcp.examples.rooms.directory import USERS
from pywebmcp.examples.serving import serve

PHONE = {"width": 390, "height": 664}
slow = pytest.mark.slow


def double_clicks(default):
    """Every gap, on a stalled and on a quick server, with scripts on and off. At most one is in the default run."""
    cases = [
        (gap, stalled, scripts) for gap in GAPS_MS for stalled in (True, False) for scripts in (True, False)
    ]
    marked = [pytest.param(*each, marks=[] if each == default else slow) for each in cases]
    return pytest.mark.parametrize(("gap", "stalled", "scripts"), marked)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=real_browser(), ignore_default_args=["--disable-back-forward-cache"]
        )


@pytest.fixture
def scripts():
    return True


@pytest.fixture
def page(chromium, scripts):
    with chromium.new_context(java_script_enabled=scripts) as context:
        yield context.new_page()


@pytest.fixture
def rooms():
    """At 14:30 on Monday, 7 January 2030, until a test sets `now`."""
    site = SimpleNamespace(now=datetime(2030, 1, 7, 14, 30))
    app = create_app(now=lambda: site.now)
    site.bookings = app.state.bookings
    with serve(app) as site.url:
        yield site


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press_twice(page, name, gap, stall=None):
    button(page, name).scroll_into_view_if_needed()
    at, posts = centre(button(page, name)), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    # A busy machine stretches the gap, so the next page's guard must last until the second click has come.
    animations = page.context.new_cdp_session(page)
    animations.send("Animation.enable")
    animations.send("Animation.setPlaybackRate", {"playbackRate": 0})
    with stall or nullcontext():
        double_click(page, at, gap, counted=False)
        while stall and len(posts) < 2:
            page.wait_for_event("request")


def call(page, tool, **input):
    return page.evaluate(
        """async ([name, input]) => {
          await import("/webmcp/tools.js");
          const context = document.modelContext;
          for (;;) {
            const changed = new Promise((go) => context.addEventListener("toolchange", go, { once: true }));
            const tool = (await context.getTools()).find((each) => each.name === name);
            if (tool) return context.executeTool(tool, input);
            await changed;
          }
        }""",
        [tool, input],
    )


def add_mug(page, shop):
    page.goto(f"{shop.url}/products/morning-mug/", wait_until="commit")
    button(page, "Add to cart").click()
    expect(page.locator("h1")).to_have_text("Your cart")


def write_message(page, shop, email="mina@example.com", message="It is chipped."):
    page.goto(f"{shop.url}/support/")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Topic").select_option("return")
    page.get_by_label("Message").fill(message)


@double_clicks(default=(300, True, False))
def test_a_double_click_places_one_order_and_shows_its_number(page, shop, gap, stalled):
    add_mug(page, shop)
    page.goto(f"{shop.url}/checkout/")
    press_twice(page, "Place order", gap, stalled and shop.stalled())
    expect(page.locator("h1")).to_have_text("Thank you")
    [(number,)] = shop.sql("select id from shop_order")
    expect(page.get_by_role("status")).to_have_text(f"Order {number} is placed, for $18.00.")
    page.context.clear_cookies()
    assert page.reload().status == 404


@double_clicks(default=(60, True, True))
def test_a_double_click_adds_once(page, shop, gap, stalled):
    page.goto(f"{shop.url}/products/morning-mug/")
    press_twice(page, "Add to cart", gap, stalled and shop.stalled())
    expect(page.locator("h1")).to_have_text("Your cart")
    assert shop.sql("select quantity from shop_cartline") == [(1,)]


@double_clicks(default=None)
def test_a_double_click_sends_one_message(page, shop, gap, stalled):
    write_message(page, shop)
    press_twice(page, "Send", gap, stalled and shop.stalled())
    expect(page.locator(".success")).to_be_visible()
    [(number,)] = shop.sql("select id from shop_ticket")
    expect(page.locator(".success")).to_contain_text(f"number {number}.")
    # In another tab, since the second click's navigation may still be under way, and would abort a reload.
    (again := page.context.new_page()).goto(f"{shop.url}/support/?sent")
    expect(again.locator(".success")).to_contain_text(f"number {number}.")


@pytest.mark.parametrize("gap", [pytest.param(gap, marks=[] if gap == 450 else slow) for gap in GAPS_MS])
def test_a_double_click_on_go_to_checkout_orders_nothing(page, shop, gap):
    add_mug(page, shop)
    press_twice(page, "Go to checkout", gap)
    expect(button(page, "Place order")).to_have_css("pointer-events", "none")
    expect(button(page, "Place order")).to_have_css("animation-duration", "0.6s")
    assert shop.sql("select * from shop_order") == []


def test_an_item_swapped_in_another_tab_stops_the_order(page, shop):
    add_mug(page, shop)
    page.goto(f"{shop.url}/checkout/")
    other = page.context.new_page()
    other.goto(shop.url)
    call(other, "remove_from_cart", sku="morning-mug", option="250 ml")
    call(other, "add_to_cart", sku="morning-mug", option="400 ml", price_cents=1800)
    other.close()
    button(page, "Place order").click()
    expect(page.get_by_role("alert")).to_contain_text("The cart has changed")
    expect(page.locator(".line")).to_contain_text("400 ml")
    assert shop.sql("select * from shop_order") == []


def test_after_back_the_filters_and_the_badge_agree_with_the_page(page, shop):
    def back():
        page.evaluate("setTimeout(() => history.back())")

    page.goto(shop.url)
    call(page, "apply_filters", category="mugs")
    page.get_by_label("Search").fill("stoneware")
    button(page, "Apply").click()
    expect(page.locator(".products li")).to_have_count(1)
    call(page, "add_to_cart", sku="morning-mug", option="400 ml", price_cents=1800)
    back()
    expect(page.locator(".products li")).to_have_count(3)
    expect(page.get_by_label("Search")).to_have_value("")
    expect(page.locator(".badge")).to_have_text("1")
    page.evaluate("import('/webmcp/tools.js')")
    back()
    expect(page.locator(".products li")).to_have_count(9)
    expect(page.locator("[aria-current]")).to_have_count(0)


@slow
def test_adding_again_after_back_is_a_second_item(page, shop):
    add_mug(page, shop)
    page.go_back()
    button(page, "Add to cart").click()
    expect(page.locator(".line")).to_contain_text("$36.00")
    assert shop.sql("select quantity from shop_cartline") == [(2,)]


@slow
def test_a_stock_error_keeps_the_choice_and_the_cart_changes_a_quantity(page, shop):
    page.goto(f"{shop.url}/products/morning-mug/", wait_until="commit")
    page.get_by_label("Option").select_option("400 ml")
    page.get_by_label("Quantity").fill("4")
    button(page, "Add to cart").click()
    expect(page.get_by_role("alert")).to_contain_text("Only 3")
    expect(page.get_by_label("Option")).to_have_value("400 ml")
    expect(page.get_by_label("Quantity")).to_have_value("4")
    page.get_by_label("Quantity").fill("3")
    button(page, "Add to cart").click()
    page.get_by_label("Quantity of").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".badge")).to_have_text("2")
    assert shop.sql("select quantity from shop_cartline") == [(2,)]
    button(page, "Remove Morning mug (400 ml)").press("Enter")
    expect(page.locator(".badge")).to_have_text("0")


def test_the_shop_on_a_phone_and_its_404_page(page, shop):
    def bottom(selector):
        box = page.locator(selector).first.bounding_box()
        return box["y"] + box["height"]

    page.set_viewport_size(PHONE)
    assert page.goto(f"{shop.url}/products/teapot/").status == 404
    page.get_by_role("link", name="See all products").click()
    page.wait_for_url(f"{shop.url}/")
    assert bottom(".products li") < PHONE["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.goto(f"{shop.url}/products/morning-mug/")
    assert bottom(".price") < min(bottom("#reviews"), PHONE["height"])


def test_an_error_goes_when_its_field_is_edited_and_a_line_break_counts_once(page, shop):
    message = "123456789\n" * 199 + "1234567890"
    write_message(page, shop, "only@browsers-accept-this", message)
    button(page, "Send").press("Enter")
    expect(page.locator(".errorlist")).to_have_text(["Enter a valid email address."])
    page.wait_for_load_state()
    page.get_by_label("Email").fill("mina@example.com")
    expect(page.locator(".errorlist, [aria-invalid]")).to_have_count(0)
    button(page, "Send").press("Enter")
    expect(page.locator(".success")).to_be_visible()
    assert shop.sql("select message from shop_ticket") == [(message,)]


def test_rooms_offers_and_books_no_hour_that_has_started(page, rooms):
    page.goto(f"{rooms.url}/login?user=mina&capacity=4")
    expect(page.locator(".slots a")).to_have_text(["15:00", "16:00", "17:00"])
    assert "already past 14:00" in call(page, "book_room", room="한라실", day="2030-01-07", hour=14)
    page.get_by_label("Book 한라실 at 15:00").click()
    rooms.now = datetime(2030, 1, 7, 23, 50)
    button(page, "Book").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("already past 15:00")
    assert rooms.bookings.of(USERS["mina"]) == []
    page.goto(rooms.url)
    expect(page.get_by_label("Day")).to_have_value("2030-01-08")
    assert '"hours":[]' in call(page, "free_slots", room="한라실", day="2030-01-07")


def test_rooms_keeps_the_search_confirms_and_cancels_on_a_phone(page, rooms):
    def assert_search(capacity):
        expect(page.get_by_label("People")).to_have_value(capacity)
        expect(page.get_by_label("Day")).to_have_value("2030-01-09")

    page.set_viewport_size(PHONE)
    page.goto(f"{rooms.url}/login?user=mina&day=2030-01-09")
    assert page.get_by_label("Day").bounding_box()["width"] > 180
    call(page, "search_rooms", capacity=4)
    assert_search("4")
    assert '"day":"2030-01-09"' in call(page, "free_slots", room="한라실")
    assert_search("4")
    page.get_by_label("Book 한라실 at 10:00").click()
    button(page, "Book").press("Enter")
    expect(page.locator(".done")).to_have_text("Booked: 한라실 at 10:00 on 2030-01-09.")
    assert_search("4")
    assert rooms.bookings.of(USERS["mina"]) == [Slot("한라실", date(2030, 1, 9), 10)]
    page.get_by_label("Cancel 한라실 at 10:00").click()
    button(page, "Cancel booking").press("Enter")
    expect(page.locator(".done")).to_have_text("Cancelled: 한라실 at 10:00 on 2030-01-09.")
    assert_search("4")
    assert rooms.bookings.of(USERS["mina"]) == []

    rooms.bookings.take(juns := Slot("한라실", date(2030, 1, 9), 11), USERS["jun"])
    assert "no such booking" in call(page, "cancel_booking", room="한라실", day="2030-01-09", hour=11)
    assert rooms.bookings.of(USERS["jun"]) == [juns]


@double_clicks(default=None)
def test_a_double_click_books_once_and_confirms(page, rooms, gap, stalled):
    page.goto(f"{rooms.url}/login?user=mina&room=한라실&hour=16")
    press_twice(page, "Book", gap, stalled and rooms.bookings._lock)
    expect(page.locator(".done")).to_contain_text("Booked: 한라실 at 16:00")
    assert rooms.bookings.of(USERS["mina"]) == [Slot("한라실", date(2030, 1, 7), 16)]


@slow
def test_the_errors_of_a_generated_form_go_when_its_field_is_edited(page, rooms):
    page.goto(f"{rooms.url}/login?user=mina&room=한라실&hour=20")
    page.locator(".webmcp-form").evaluate("(form) => (form.noValidate = true)")
    button(page, "Book").press("Enter")
    errors = page.locator(".webmcp-alert, .webmcp-error, [aria-invalid]")
    expect(errors).to_have_count(3)
    page.wait_for_load_state()
    page.get_by_label("Hour", exact=True).fill("16")
    expect(errors).to_have_count(0)
