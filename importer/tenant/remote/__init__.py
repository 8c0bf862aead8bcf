"""Reading a tenant through its REST API."""
