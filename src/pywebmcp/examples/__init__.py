"""Small sites that publish WebMCP tools, for the demo and the tests."""
