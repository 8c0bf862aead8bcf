"""The catalog exported as a table, and such a table imported again with its edits."""
