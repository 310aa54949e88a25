"""Finding, launching and driving a browser. The only package that knows the DevTools protocol."""
