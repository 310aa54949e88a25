"""What a person can do, with scripts on or off."""

from __future__ import annotations

from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string

from pywebmcp.examples.shop import services
from pywebmcp.examples.shop.cart import Cart
from pywebmcp.examples.shop.catalogue import Filters, Sort
from pywebmcp.examples.shop.forms import AddForm, OrderForm, SupportForm
from pywebmcp.examples.shop.models import Product, dollars
from pywebmcp.site import ToolError
from pywebmcp.site.slots import Slots


def _page(request: HttpRequest, name: str, **context: Any) -> HttpResponse:
    return render(request, f"shop/{name}.html", {"cart": Cart(request), **context})


def _valid(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise ToolError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


def catalogue(request: HttpRequest) -> HttpResponse:
    filters = Filters.from_query(request.GET)
    return _page(request, "catalogue", filters=filters, products=filters.products(), sorts=get_args(Sort))


def product(request: HttpRequest, sku: str) -> HttpResponseBase:
    product = get_object_or_404(Product, sku=sku)
    if request.method == "POST":
        try:
            Cart(request).add(sku, **_valid(AddForm(request.POST)))
        except ToolError as error:
            messages.error(request, str(error))
            return redirect("product", sku)
        return redirect("cart")
    if request.headers.get("Sec-Fetch-Dest") == "empty":
        # A tool is refreshing the page's regions, and should not wait for slots that it will not use.
        return _page(request, "product", product=product)
    slots = Slots(nonce=request.META["CSP_NONCE"])
    context = {
        "cart": Cart(request),
        "product": product,
        "reviews": slots.add(services.reviews, placeholder="Loading reviews…"),
        "delivery": slots.add(services.delivery, placeholder="Working out delivery…"),
    }
    # Under WSGI, use slots.stream.
    return StreamingHttpResponse(slots.astream(render_to_string("shop/product.html", context, request)))


def cart(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, "cart", ordering=False)
    try:
        Cart(request).remove(request.POST.get("sku", ""), request.POST.get("option", ""))
    except ToolError as error:
        messages.error(request, str(error))
    return redirect("cart")


def checkout(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, "cart", ordering=True)
    try:
        order = Cart(request).order(**_valid(OrderForm(request.POST)))
    except ToolError as error:
        messages.error(request, str(error))
        return redirect("checkout")
    messages.success(request, f"Thank you. Order {order.pk} is placed, for {dollars(order.total_cents)}.")
    return redirect("catalogue")


def support(request: HttpRequest) -> HttpResponse:
    form = SupportForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        request.session["ticket"] = form.save().pk
        return redirect("support")
    ticket = request.session.pop("ticket", None)
    result = form.tool_result({"ticket": ticket}) if ticket else ""
    return _page(request, "support", form=form, ticket=ticket, tool_result=result)
