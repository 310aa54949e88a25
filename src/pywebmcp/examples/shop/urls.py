from django.urls import path

from pywebmcp.examples.shop import views
from pywebmcp.examples.shop.tools import site
from pywebmcp.site.django import urls

urlpatterns = [
    path("", views.catalogue, name="catalogue"),
    path("products/<slug:sku>/", views.product, name="product"),
    path("cart/", views.cart, name="cart"),
    path("checkout/", views.checkout, name="checkout"),
    path("orders/<int:number>/", views.order, name="order"),
    path("support/", views.support, name="support"),
    *urls(site),
]
handler404 = views.not_found
