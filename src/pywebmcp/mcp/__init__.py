"""The MCP face. It translates and presents, and decides nothing."""
