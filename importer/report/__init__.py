"""Problems, counts and diffs."""
