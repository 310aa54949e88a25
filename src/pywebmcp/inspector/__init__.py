"""`webmcp inspect`: a local web page that shows a browser's tools and calls."""
