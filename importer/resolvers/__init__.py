"""An identifier to exactly one resource, a chunk at a time."""
