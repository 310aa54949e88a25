"""The soak: many calls under faults, judged by a server's ledger. `scripts/soak` runs it."""
