"""Stored rows as people and programs read them: commands, names and diffs."""
