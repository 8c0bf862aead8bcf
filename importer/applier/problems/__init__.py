"""Which commands of a file fail, and the root cause of each."""
