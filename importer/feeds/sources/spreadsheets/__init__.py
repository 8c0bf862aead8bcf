"""The `csv` and `excel` sources."""
