"""Verifying, following, comparing, erasing and moving the log."""
