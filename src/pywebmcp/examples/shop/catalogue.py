"""One `Filters` value gives the URL, the facets and the list, so the three cannot disagree."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.urls import reverse
from pydantic import BaseModel, Field, ValidationError

from pywebmcp.examples.shop.models import Product

Search = Annotated[str, Field(max_length=100)]
Category = Literal["bags", "mugs", "notebooks", "shirts"]
Colour = Literal["clay", "moss", "navy", "sand"]
Dollars = Annotated[int, Field(ge=0, le=100_000)]
Sort = Literal["name", "cheapest", "dearest"]

_FACETS = {"category": get_args(Category), "colour": get_args(Colour)}
_ORDER = {"name": "name", "cheapest": "price_cents", "dearest": "-price_cents"}


@dataclass
class Choice:
    value: str
    count: int
    selected: bool
    url: str
    """Where a click leads: it selects this value, or clears it."""


class Filters(BaseModel):
    search: Search = ""
    category: Category | None = None
    colour: Colour | None = None
    max_dollars: Dollars | None = None
    in_stock: bool = False
    sort: Sort = "name"

    @classmethod
    def from_query(cls, query: QueryDict) -> Filters:
        """An old or mistyped link keeps the filters that still make sense."""
        filters = cls()
        for name in cls.model_fields.keys() & query.keys():
            with suppress(ValidationError):
                filters = cls.model_validate(filters.model_dump() | {name: query[name]})
        return filters

    def but(self, **changes: Any) -> Filters:
        return self.model_copy(update=changes)

    def url(self) -> str:
        query = urlencode(self.model_dump(exclude_defaults=True))
        return reverse("catalogue") + (f"?{query}" if query else "")

    def products(self) -> QuerySet[Product]:
        found = Product.objects.filter(**self.model_dump(include=set(_FACETS), exclude_none=True))
        for word in self.search.split():
            found = found.filter(Q(name__icontains=word) | Q(summary__icontains=word))
        if self.max_dollars is not None:
            found = found.filter(price_cents__lte=self.max_dollars * 100)
        if self.in_stock:
            found = found.filter(options__stock__gt=0).distinct()
        return found.order_by(_ORDER[self.sort]).prefetch_related("options")

    def facets(self) -> dict[str, list[Choice]]:
        return {name: [self._choice(name, value) for value in values] for name, values in _FACETS.items()}

    def _choice(self, name: str, value: str) -> Choice:
        selected = getattr(self, name) == value
        count = self.but(**{name: value}).products().count()
        return Choice(value, count, selected, self.but(**{name: None if selected else value}).url())
