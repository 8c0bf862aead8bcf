"""A feed file, read and checked."""
