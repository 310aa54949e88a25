"""Values and rules with no I/O: everything here is tested without a browser."""
