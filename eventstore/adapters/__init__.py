"""Persistence for agent frameworks. Each adapter needs its own extra."""
