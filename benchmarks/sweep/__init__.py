"""Seeded random jobs that nobody tuned to: `python -m benchmarks.sweep`."""
