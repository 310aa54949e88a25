"""Turning a recording into an adapter's tool, with no browser."""
