"""Edits of single things by id, as Collibra's Core API makes them: checked against the catalog, then applied."""
