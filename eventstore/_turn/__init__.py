"""Turns: their lifecycle, read sets, leases, calls, records and retries."""
