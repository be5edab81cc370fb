"""Jobs that cut across the features: health, diagnosis, reprocessing."""
