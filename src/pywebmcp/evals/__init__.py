"""Eval files in the format of Google's webmcp-evals: reading, matching, running and reporting."""
