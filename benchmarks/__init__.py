"""pywebmcp beside its peers, on one browser binary and one loopback page. Start with `benchmarks/run`."""
