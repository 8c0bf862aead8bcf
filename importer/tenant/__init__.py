"""The catalog as the working copy of one Collibra tenant: pull, push and status."""
