"""The Chrome DevTools Protocol (CDP): connections, transports and domains. Only `browser` imports it."""
