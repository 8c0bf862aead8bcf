"""Bytes to raw commands that know their position."""
