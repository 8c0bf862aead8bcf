"""`feed init`: a working feed, inferred from its source."""
