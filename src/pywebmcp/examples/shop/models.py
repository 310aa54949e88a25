"""The shop's tables. Money is in US cents."""

from __future__ import annotations

from django.db import models


def dollars(cents: int) -> str:
    return f"${cents / 100:,.2f}"


class Product(models.Model):
    sku = models.SlugField(primary_key=True)
    name = models.CharField(max_length=80)
    summary = models.CharField(max_length=200)
    category = models.CharField(max_length=20)
    colour = models.CharField(max_length=20)
    price_cents = models.PositiveIntegerField()

    options: models.Manager[Option]

    @property
    def price(self) -> str:
        return dollars(self.price_cents)

    @property
    def in_stock(self) -> bool:
        return any(option.stock for option in self.options.all())


class Option(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="options")
    name = models.CharField(max_length=20)
    stock = models.PositiveIntegerField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.product.name} ({self.name})"


class CartLine(models.Model):
    cart = models.CharField(max_length=32)
    option = models.ForeignKey(Option, models.CASCADE)
    quantity = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ("pk",)
        unique_together = ("cart", "option")

    @property
    def total_cents(self) -> int:
        return int(self.quantity * self.option.product.price_cents)

    @property
    def total(self) -> str:
        return dollars(self.total_cents)


class Order(models.Model):
    cart = models.CharField(max_length=32)
    contents = models.TextField()
    total_cents = models.PositiveIntegerField()

    @property
    def total(self) -> str:
        return dollars(self.total_cents)


class Ticket(models.Model):
    email = models.EmailField()
    topic = models.CharField(
        max_length=20, choices=[("order", "An order"), ("return", "A return"), ("other", "Something else")]
    )
    message = models.TextField(max_length=2000)
