"""Traffic under faults, and then a comparison of the stores with an independent model."""
