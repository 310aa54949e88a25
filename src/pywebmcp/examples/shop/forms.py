"""Ordinary Django forms. The mixin makes the support form a tool too."""

from __future__ import annotations

from django import forms

from pywebmcp.examples.shop.models import Ticket
from pywebmcp.site.django import ToolFormMixin


class AddForm(forms.Form):
    option = forms.CharField()
    quantity = forms.IntegerField(min_value=1, max_value=99)
    price_cents = forms.IntegerField(min_value=0, max_value=10_000_000)


class QuantityForm(forms.Form):
    quantity = forms.IntegerField(min_value=1, max_value=99)


class SupportForm(ToolFormMixin, forms.ModelForm):  # type: ignore[type-arg]
    tool_name = "contact_support"
    tool_description = "Fill in a message to the shop's support team. The person reads it and sends it."

    class Meta:
        model = Ticket
        fields = ("email", "topic", "message")
        help_texts = {"email": "Where we should reply.", "message": "Give the order number, if there is one."}  # noqa: RUF012
