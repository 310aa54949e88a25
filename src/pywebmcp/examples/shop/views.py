"""What a person can do, with scripts on or off."""

from __future__ import annotations

from typing import Any, get_args
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string

from pywebmcp.examples.shop import services
from pywebmcp.examples.shop.cart import Cart
from pywebmcp.examples.shop.catalogue import Filters, Sort
from pywebmcp.examples.shop.forms import AddForm, QuantityForm, SupportForm
from pywebmcp.examples.shop.models import Order, Product
from pywebmcp.examples.shop.tools import site
from pywebmcp.site import ToolError, form_key
from pywebmcp.site.django import submit_once
from pywebmcp.site.slots import Slots


def _context(request: HttpRequest, **more: Any) -> dict[str, Any]:
    return {"cart": Cart(request), "form_key": form_key, **more}


def _page(request: HttpRequest, name: str, status: int = 200, **context: Any) -> HttpResponse:
    response = render(request, f"shop/{name}.html", _context(request, **context), status=status)
    response["Cache-Control"] = "no-store"  # every page shows the cart, so Back must ask for it again
    return response


def _valid(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise ToolError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


def catalogue(request: HttpRequest) -> HttpResponse:
    filters = Filters.from_query(request.GET)
    return _page(request, "catalogue", filters=filters, products=filters.products(), sorts=get_args(Sort))


@submit_once(site)
def product(request: HttpRequest, sku: str) -> HttpResponseBase:
    product = get_object_or_404(Product, sku=sku)
    if request.method == "POST":
        try:
            Cart(request).add(sku, **_valid(AddForm(request.POST)))
        except ToolError as error:
            messages.error(request, str(error))
            chosen = {name: request.POST.get(name, "") for name in ("option", "quantity")}
            return redirect(f"{request.path}?{urlencode(chosen)}")
        return redirect("cart")
    if request.headers.get("Sec-Fetch-Dest") == "empty":
        # A tool is refreshing the page's regions, and should not wait for slots that it will not use.
        return _page(request, "product", product=product)
    slots = Slots(nonce=request.META["CSP_NONCE"])
    context = _context(
        request,
        product=product,
        reviews=slots.add(services.reviews, placeholder="Loading reviews…"),
        delivery=slots.add(services.delivery, placeholder="Working out delivery…"),
    )
    # Under WSGI, use slots.stream.
    return StreamingHttpResponse(slots.astream(render_to_string("shop/product.html", context, request)))


@submit_once(site)
def cart(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, "cart", ordering=False)
    line = request.POST.get("sku", ""), request.POST.get("option", "")
    try:
        if "remove" in request.POST:
            Cart(request).remove(*line)
        else:
            Cart(request).set_quantity(*line, **_valid(QuantityForm(request.POST)))
    except ToolError as error:
        messages.error(request, str(error))
    return redirect("cart")


@submit_once(site)
def checkout(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, "cart", ordering=True)
    try:
        return redirect("order", Cart(request).order(request.POST.get("version", "")).pk)
    except ToolError as error:
        messages.error(request, str(error))
        return redirect("checkout")


def order(request: HttpRequest, number: int) -> HttpResponse:
    return _page(request, "order", order=get_object_or_404(Order, pk=number, cart=Cart(request).id))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _page(request, "not_found", 404)


@submit_once(site)
def support(request: HttpRequest) -> HttpResponse:
    form = SupportForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        request.session["ticket"] = form.save().pk
        return redirect(f"{request.path}?sent")
    # Reading does not remove it, because a reload or a second click may drop this response.
    ticket = request.session.get("ticket") if "sent" in request.GET and not form.is_bound else None
    result = form.tool_result({"ticket": ticket}) if ticket else ""
    return _page(request, "support", form=form, ticket=ticket, tool_result=result)
