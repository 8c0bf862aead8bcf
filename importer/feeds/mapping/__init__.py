"""Records to commands."""
