"""What lets a sync skip the commands that would change nothing."""
