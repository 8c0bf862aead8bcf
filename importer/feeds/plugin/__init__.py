"""What a type of source implements."""
