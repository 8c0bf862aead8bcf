"""Step 1: a CSV file or a workbook, as numbered rows of text."""
