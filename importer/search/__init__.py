"""Finding resources by their names and descriptions."""
