"""An app with the default store. It is copied into release folders, and makes one call when it is run."""

import os
from pathlib import Path

from flask import Flask

from pywebmcp.site import Site
from pywebmcp.site.flask import mount

app, site = Flask(__name__), Site(lambda request: "mina")
mount(app, site)


@site.tool(consequential=True)
def pay(amount: int) -> str:
    """Charge the card."""
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        ledger.write("charge\n")
    return "paid"


print(app.test_client().post("/webmcp/call/pay", json={"amount": 5, "idempotency_key": "order-42"}).text)
