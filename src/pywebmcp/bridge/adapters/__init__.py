"""Running adapters in a browser."""
