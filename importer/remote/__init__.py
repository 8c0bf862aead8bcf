"""Talking to other systems over HTTP: retries, limits, authentication, and secrets that stay secret."""
