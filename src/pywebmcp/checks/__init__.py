"""For those who build tools: lint rules, contracts, evals and the pytest plugin."""
