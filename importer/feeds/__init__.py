"""Records from outside systems to commands."""
