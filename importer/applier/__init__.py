"""Commands to changes."""
