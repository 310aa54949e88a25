"""Real MCP clients with scripted models. `scripts/test-clients` installs the clients and runs the tests."""
