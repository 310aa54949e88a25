"""The MCP server. It translates requests for a `Session`, and presents the results."""
