"""Where data comes from and where it goes, read from the catalog's relations."""
