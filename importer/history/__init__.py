"""Jobs, their changes, and undo."""
