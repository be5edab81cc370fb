"""Benchmarks beside mem0 and Hindsight. Run `python -m benchmarks --help`."""
