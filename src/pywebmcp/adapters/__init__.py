"""Adapters: files that add tools to a site that has none."""
