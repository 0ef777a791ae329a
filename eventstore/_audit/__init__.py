"""Questions about the log: verify, replay, diff, blame and statistics."""
