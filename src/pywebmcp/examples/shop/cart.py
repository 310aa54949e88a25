"""The shop's rules, stated once for the tools and the views. A `ToolError` is a message for either."""

from __future__ import annotations

import secrets
from hashlib import sha256

from django.db import transaction
from django.http import HttpRequest

from pywebmcp.examples.shop.models import CartLine, Option, Order, Product, dollars
from pywebmcp.site import ToolError

MINIMUM_CENTS = 1500


class Cart:
    """The cart of this browser's session, which a person and their agent share."""

    def __init__(self, request: HttpRequest) -> None:
        self.id = request.session.setdefault("cart", secrets.token_hex(16))

    def lines(self) -> list[CartLine]:
        return list(CartLine.objects.filter(cart=self.id).select_related("option__product"))

    def count(self) -> int:
        return sum(line.quantity for line in self.lines())

    def total_cents(self) -> int:
        return sum(line.total_cents for line in self.lines())

    def total(self) -> str:
        return dollars(self.total_cents())

    def version(self) -> str:
        """Changes with any item, quantity or price."""
        lines = [(line.option.pk, line.quantity, line.total_cents) for line in self.lines()]
        return sha256(repr(sorted(lines)).encode()).hexdigest()

    @transaction.atomic
    def add(self, sku: str, option: str, quantity: int, price_cents: int) -> None:
        chosen = _find(sku, option)
        if price_cents != (price := chosen.product.price_cents):
            raise ToolError(
                f"{chosen.product.name} costs {dollars(price)}, not {dollars(price_cents)}. "
                "Nothing was added. Add it again only if that price is acceptable.",
                refused=True,
            )
        if not chosen.stock:
            others = ", ".join(each.name for each in chosen.product.options.all() if each.stock)
            raise ToolError(f"{chosen} is sold out. Options in stock: {others or 'none'}.", refused=True)
        line, _ = CartLine.objects.get_or_create(cart=self.id, option=chosen)
        if line.quantity + quantity > chosen.stock:
            raise ToolError(
                f"Only {chosen.stock} of {chosen} in stock, and the cart has {line.quantity}. "
                "Nothing was added.",
                refused=True,
            )
        line.quantity += quantity
        line.save()

    @transaction.atomic
    def set_quantity(self, sku: str, option: str, quantity: int) -> None:
        chosen = _find(sku, option)
        if quantity > chosen.stock:
            raise ToolError(f"Only {chosen.stock} of {chosen} in stock. Nothing was changed.", refused=True)
        if not CartLine.objects.filter(cart=self.id, option=chosen).update(quantity=quantity):
            raise ToolError(f"{chosen} is not in the cart. Add it first.", refused=True)

    def remove(self, sku: str, option: str) -> None:
        CartLine.objects.filter(cart=self.id, option=_find(sku, option)).delete()

    def obstacles(self) -> list[str]:
        """Each precondition of checkout that is not met, with its remedy."""
        if not (lines := self.lines()):
            return ["The cart is empty. Add something first."]
        found = [
            f"Only {line.option.stock} of {line.option} left. Lower its quantity, or remove it."
            for line in lines
            if line.quantity > line.option.stock
        ]
        if (short := MINIMUM_CENTS - self.total_cents()) > 0:
            found.append(f"The minimum order is {dollars(MINIMUM_CENTS)}. Add {dollars(short)} more.")
        return found

    def check(self) -> None:
        if obstacles := self.obstacles():
            raise ToolError(" ".join(["Checkout cannot start.", *obstacles]), refused=True)

    @transaction.atomic
    def order(self, version: str) -> Order:
        """`version` is that of the cart that the person saw. An agent or another tab may have changed it."""
        self.check()
        if version != self.version():
            raise ToolError(
                f"The cart has changed, and its total is {self.total()}. Check it, then order again.",
                refused=True,
            )
        total_cents = self.total_cents()
        lines = self.lines()
        for line in lines:
            line.option.stock -= line.quantity
            line.option.save()
            line.delete()
        contents = "\n".join(f"{line.quantity} of {line.option}" for line in lines)
        return Order.objects.create(cart=self.id, contents=contents, total_cents=total_cents)


def _find(sku: str, option: str) -> Option:
    if not (product := Product.objects.filter(sku=sku).first()):
        raise ToolError(f"No product has the SKU {sku!r}. The catalogue lists them.", refused=True)
    options = {each.name: each for each in product.options.all()}
    if option not in options:
        raise ToolError(
            f"{product.name} has no option {option!r}. Choose from: {', '.join(options)}.", refused=True
        )
    return options[option]
