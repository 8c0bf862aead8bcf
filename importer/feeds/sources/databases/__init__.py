"""The `sql` and `schema` sources, and what they need from each kind of database. None of it can write."""
