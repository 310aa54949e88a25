"""Calls in a tab, from resolving a tool to its outcome."""
