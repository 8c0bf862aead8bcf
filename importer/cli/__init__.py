"""The command line: a thin edge over the Python API."""
