"""`memory-workers demo`: the real system, on scratch data."""
