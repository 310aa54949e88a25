"""What an agent can do. The tools are `public` because guests may shop; the session keeps carts apart."""

from __future__ import annotations

from typing import Annotated

from django.conf import settings
from django.urls import reverse
from pydantic import BaseModel, Field

from pywebmcp.examples.shop.cart import MINIMUM_CENTS, Cart
from pywebmcp.examples.shop.catalogue import Category, Colour, Dollars, Filters, Search, Sort
from pywebmcp.examples.shop.models import Product, dollars
from pywebmcp.site import Caller, Site, SqliteStore

site = Site(store=SqliteStore(settings.DATA / "keys.sqlite3"))


class Item(BaseModel):
    sku: str
    name: str
    price_cents: int
    stock_by_option: dict[str, int]

    @classmethod
    def of(cls, product: Product) -> Item:
        stock = {option.name: option.stock for option in product.options.all()}
        return cls(sku=product.sku, name=product.name, price_cents=product.price_cents, stock_by_option=stock)


class Listing(BaseModel):
    url: str
    facets: dict[str, dict[str, int]]
    products: list[Item]


class Line(BaseModel):
    sku: str
    option: str
    quantity: int
    total_cents: int


class Contents(BaseModel):
    lines: list[Line]
    total_cents: int
    before_checkout: list[str]

    @classmethod
    def of(cls, cart: Cart) -> Contents:
        lines = [
            Line(
                sku=line.option.product.sku,
                option=line.option.name,
                quantity=line.quantity,
                total_cents=line.total_cents,
            )
            for line in cart.lines()
        ]
        return cls(lines=lines, total_cents=cart.total_cents(), before_checkout=cart.obstacles())


@site.tool(public=True, read_only=True, pages="/", refresh=["filters", "products"])
def apply_filters(
    caller: Caller,
    search: Search = "",
    category: Category | None = None,
    colour: Colour | None = None,
    max_dollars: Dollars | None = None,
    in_stock: bool = False,
    sort: Sort = "name",
) -> Listing:
    """Filter the catalogue on the page, and get its products and facet counts. Omitted filters are cleared.

    Args:
        search: Words in a product's name or summary.
        max_dollars: The highest price, in whole US dollars.
        in_stock: Leave out what is sold out.
    """
    filters = Filters(
        search=search, category=category, colour=colour, max_dollars=max_dollars, in_stock=in_stock, sort=sort
    )
    caller.push_url(filters.url())
    facets = {name: {c.value: c.count for c in choices} for name, choices in filters.facets().items()}
    return Listing(url=filters.url(), facets=facets, products=[Item.of(each) for each in filters.products()])


@site.tool(public=True, read_only=True)
def find_product(search: Search) -> list[Item]:
    """Look products up by name, with their SKUs, prices and stock. Leaves the page as it is.

    Args:
        search: Words in a product's name or summary.
    """
    return [Item.of(each) for each in Filters(search=search).products()]


@site.tool(public=True, refresh=["badge", "cart"])
def add_to_cart(
    caller: Caller,
    sku: str,
    option: str,
    price_cents: Annotated[int, Field(ge=0, le=10_000_000)],
    quantity: Annotated[int, Field(ge=1, le=99)] = 1,
) -> Contents:
    """Add a product to the cart. Buys nothing. Fails if the option, the stock or the price is not as given.

    Args:
        sku: From apply_filters or find_product.
        option: A key of the product's stock_by_option.
        price_cents: The price of one, as you saw it, in US cents.
        quantity: How many to add, up to 99.
    """
    cart = Cart(caller.request)
    cart.add(sku, option, quantity, price_cents)
    return Contents.of(cart)


@site.tool(public=True, refresh=["badge", "cart"])
def set_quantity(
    caller: Caller, sku: str, option: str, quantity: Annotated[int, Field(ge=1, le=99)]
) -> Contents:
    """Change how many of an item the cart holds.

    Args:
        sku: From view_cart.
        option: That line's option.
        quantity: How many there should be, up to 99.
    """
    cart = Cart(caller.request)
    cart.set_quantity(sku, option, quantity)
    return Contents.of(cart)


@site.tool(public=True, refresh=["badge", "cart"])
def remove_from_cart(caller: Caller, sku: str, option: str) -> Contents:
    """Take a line out of the cart.

    Args:
        sku: From view_cart.
        option: That line's option.
    """
    cart = Cart(caller.request)
    cart.remove(sku, option)
    return Contents.of(cart)


@site.tool(public=True, read_only=True)
def view_cart(caller: Caller) -> Contents:
    """Get the cart, and what must change before checkout can start."""
    return Contents.of(Cart(caller.request))


@site.tool(
    public=True,
    read_only=True,
    description=(
        "Open the checkout page, where the person places the order. Buys nothing. Preconditions: the cart is "
        f"not empty, everything in it is still in stock, and it totals at least {dollars(MINIMUM_CENTS)}."
    ),
)
def start_checkout(caller: Caller) -> Contents:
    cart = Cart(caller.request)
    cart.check()
    caller.navigate(reverse("checkout"))
    return Contents.of(cart)
