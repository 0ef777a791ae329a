"""Each scenario takes a `Bench`, checks what it measured, and reports figures."""
