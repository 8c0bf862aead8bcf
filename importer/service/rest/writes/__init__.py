"""The writes of Collibra's Core API. Each request becomes edits of one kind, and those one job."""
