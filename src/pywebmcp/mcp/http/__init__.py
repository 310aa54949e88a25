"""The MCP server on Streamable HTTP, for one caller or several."""
