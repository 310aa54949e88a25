"""A small shop on Django. `python -m pywebmcp.examples.shop` keeps it running."""
