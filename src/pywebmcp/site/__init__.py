"""The site SDK: one typed function becomes a page tool, a form and a server MCP tool.

Declare tools on a `Site`, then mount it with `pywebmcp.site.starlette`, `.flask` or `.django`.
"""

from pywebmcp.site.caller import Caller, ToolError
from pywebmcp.site.idempotency_stores import RedisStore, SqliteStore, Store
from pywebmcp.site.site import Site

__all__ = ["Caller", "RedisStore", "Site", "SqliteStore", "Store", "ToolError"]
