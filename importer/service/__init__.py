"""The HTTP service: Collibra's REST API and web pages over a catalog. It needs the `service` extra."""
