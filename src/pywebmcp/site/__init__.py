"""The site SDK: one typed function becomes a page tool, a form and a server MCP tool.

Declare tools on a `Site`, then mount it with `pywebmcp.site.starlette`, `.flask` or `.django`.
"""

from pywebmcp.site._call import Caller, ToolError
from pywebmcp.site._forms import form_key
from pywebmcp.site._site import Site
from pywebmcp.site._stores import RedisStore, SqliteStore, Store

__all__ = ["Caller", "RedisStore", "Site", "SqliteStore", "Store", "ToolError", "form_key"]
