"""A feed's run: read to disk, confirm, and apply as one job."""
