"""Step 4: the template, filled from each row, gives the commands."""
