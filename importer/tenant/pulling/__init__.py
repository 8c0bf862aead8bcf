"""A pull: survey the tenant, merge three ways, and write the result as one job."""
