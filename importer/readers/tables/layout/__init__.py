"""Step 2: which row is the header, and which rows are data."""
