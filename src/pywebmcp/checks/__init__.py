"""`webmcp check`: lint rules, probes and contracts."""
