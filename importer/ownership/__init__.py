"""Who wrote what: each sync's state, and its claims on single values."""
