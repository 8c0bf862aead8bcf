"""Changes that no command states, such as deleting, withdrawing, merging two assets and undoing a job."""
