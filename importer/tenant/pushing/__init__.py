"""A push: plan against what the tenant holds now, send, and read back."""
