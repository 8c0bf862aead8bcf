"""Collibra's REST API, under /rest/2.0."""
