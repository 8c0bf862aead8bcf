"""What the service remembers beside the catalog, clear of its write lock: keys, logins, uploads and jobs."""
