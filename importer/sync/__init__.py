"""Cycles, ownership and the guard."""
