"""Typed, schema-checked commands."""
