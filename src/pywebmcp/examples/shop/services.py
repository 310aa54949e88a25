"""Stand-ins for two slow services. Their answers are made up, and so are their delays."""

from __future__ import annotations

import asyncio
from datetime import date, timedelta

from django.template.loader import render_to_string
from django.utils.html import format_html

_REVIEWS = [
    ("Mina", "★★★★★", "Well made, and the colour is just as shown."),
    ("Jun", "★★★★☆", "Bought as a gift. It is in use every day."),
]


async def reviews() -> str:
    await asyncio.sleep(0.3)
    return render_to_string("shop/reviews.html", {"reviews": _REVIEWS})


async def delivery() -> str:
    await asyncio.sleep(0.8)
    day = date.today() + timedelta(days=3)
    return format_html("Free delivery by <strong>{}</strong>", f"{day:%A}, {day.day} {day:%B}")
