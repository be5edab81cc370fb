"""What cuts across the features: forgetting and erasure, reprocessing, keys, health and metrics."""
