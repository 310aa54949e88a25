"""A meeting-room site with a cookie login. `python -m pywebmcp.examples.rooms` keeps it running."""

from pywebmcp.examples.rooms.app import create_app

__all__ = ["create_app"]
