"""Runs: the work under one key, and what has become of it."""
