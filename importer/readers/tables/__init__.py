"""CSV files and workbooks: rows, through a template, to raw commands."""
