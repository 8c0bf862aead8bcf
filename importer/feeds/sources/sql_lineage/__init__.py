"""Lineage from SQL: the tables that a query reads, and the columns that each of its own is computed from."""
