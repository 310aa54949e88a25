"""What `publish` does for every framework: an existing route as a tool."""
