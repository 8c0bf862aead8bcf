"""A pull: fetch from the tenant, merge three ways, and write the result as one job."""
