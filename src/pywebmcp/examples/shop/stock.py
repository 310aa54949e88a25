"""What the shop starts with."""

from __future__ import annotations

from pywebmcp.examples.shop.models import Option, Product

_SHELVES = [
    ("Morning mug", "mugs", "clay", 1800, {"250 ml": 12, "400 ml": 3}, "Stoneware with a wide handle."),
    ("Market tote", "bags", "moss", 3200, {"Regular": 8, "Large": 2}, "Heavy canvas with a flat base."),
    ("Everyday tee", "shirts", "navy", 2800, {"S": 5, "M": 0, "L": 7}, "Soft cotton with a straight cut."),
    ("Field notebook", "notebooks", "sand", 900, {"Dotted": 30, "Ruled": 25}, "96 pages that lie flat."),
    ("Weekend tee", "shirts", "moss", 3400, {"S": 2, "M": 6, "L": 4}, "Washed linen with a loose fit."),
    ("Harbour mug", "mugs", "navy", 2200, {"250 ml": 0, "400 ml": 0}, "Enamel on steel, for the outdoors."),
    (
        "Studio journal",
        "notebooks",
        "clay",
        2400,
        {"Plain": 9, "Dotted": 4},
        "Cloth bound, thick paper.",
    ),
    ("Beach tote", "bags", "sand", 4500, {"Regular": 5}, "Woven jute with a zipped pocket."),
    ("Garden mug", "mugs", "moss", 1950, {"250 ml": 6, "400 ml": 10}, "A matt glaze that keeps tea warm."),
]


def fill_shelves() -> None:
    for name, category, colour, cents, options, summary in _SHELVES:
        sku = name.lower().replace(" ", "-")
        product = Product.objects.create(
            sku=sku, name=name, summary=summary, category=category, colour=colour, price_cents=cents
        )
        Option.objects.bulk_create(Option(product=product, name=n, stock=left) for n, left in options.items())
